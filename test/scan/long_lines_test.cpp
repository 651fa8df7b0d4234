// The error bounds hold at any length, on the inputs that pile error up.
#include <algorithm>
#include <cstddef>
#include <vector>

#include "test/support/scan_trial.hpp"

namespace ops::test {
namespace {

/// The instances that carry state from tile to tile, in the dtypes whose rounding hides nothing.
std::vector<Kernel> carrying_kernels() {
    std::vector<Kernel> kernels = all_kernels();
    std::erase_if(kernels, [](const Kernel& kernel) {
        return dtype_size(kernel.dtype) == 2 ||
               !workspace_size(kernel, {1 << 16}, {1}, {1}, {1}, {}).status.ok();
    });
    return kernels;
}

class LongLine : public testing::TestWithParam<Kernel> {
  protected:
    static bool check_ramp(std::size_t length, double start, double slope) {
        Trial trial{
            .lengths = {length}, .x_values = Values(length), .dy_values = Values(length, 1)};
        for (std::size_t i = 0; i < length; ++i) {
            trial.x_values[i] = start + slope * static_cast<double>(i);
        }
        return check(GetParam(), trial);
    }
};

// One maximum shared by a tile would underflow its early prefixes.
TEST_P(LongLine, SteepRamp) {
    EXPECT_TRUE(check_ramp(65536, 0, 0.8));
    EXPECT_TRUE(check_ramp(65536, 0, -0.8));
}

// Every step rescales the sum by almost 1. It ends near y = 0, where the bound is tightest.
TEST_P(LongLine, GentleRamp) { EXPECT_TRUE(check_ramp(131'072, -13, 1e-5)); }

TEST_P(LongLine, Constant) { EXPECT_TRUE(check_ramp(131'072, 0.1, 0)); }

TEST_P(LongLine, SeveralAtOnce) {
    EXPECT_TRUE(check(GetParam(), {{40'000, 9}, {.dim = 0, .exclusive = true}}));
    EXPECT_TRUE(check(GetParam(), {{3, 100'001}, {.dim = 1, .reverse = true}}));
}

INSTANTIATE_TEST_SUITE_P(Scan, LongLine, testing::ValuesIn(carrying_kernels()),
                         testing::PrintToStringParamName());

// More than 32 × 32 tiles, which takes three levels of the widest tree.
TEST(LongLines, DeepTree) {
    if (!is_built(OPS_F32)) GTEST_SKIP() << "needs f32";
    EXPECT_TRUE(check({OPS_F32, false, "split_rows"}, {{1030 * 8192 + 5}}));
    EXPECT_TRUE(check({OPS_F32, true, "split_rows"}, {{1030 * 4096 + 5}}));
}

}  // namespace
}  // namespace ops::test
