// The error bounds hold at any length, on the inputs that pile error up.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "test/support/scan_trial.hpp"

namespace ops::test {
namespace {

/// The bytes that an instance asks for, unless it refuses the problem.
std::optional<std::size_t> workspace_of(const Kernel& kernel, const Dims& shape) {
    Case call(kernel.backward ? "logcumsumexp_backward" : "logcumsumexp", shape, "--dim 1");
    call.dtype = kernel.dtype;
    std::optional<std::size_t> bytes;
    call.variant().describe(call_of(call, slots_of(call)), [&](const table::Problem& problem) {
        const table::Pick picked = problem.pick({.instance = kernel.instance});
        if (picked.status.ok()) bytes = picked.workspace_bytes;
    });
    return bytes;
}

/// The instances that carry state from tile to tile, in the dtypes whose rounding hides nothing.
std::vector<Kernel> carrying_kernels() {
    std::vector<Kernel> kernels = all_kernels();
    std::erase_if(kernels, [](const Kernel& kernel) {
        return dtype_size(kernel.dtype) == 2 || !workspace_of(kernel, {1, 1 << 16});
    });
    return kernels;
}

class LongLine : public testing::TestWithParam<Kernel> {
  protected:
    static bool check_ramp(std::size_t length, double start, double slope) {
        Values x(length);
        for (std::size_t i = 0; i < length; ++i) x[i] = start + slope * static_cast<double>(i);
        return GetParam().check({length}, "", x, {1}).has_value();
    }
};

// One maximum shared by a tile would underflow its early prefixes.
TEST_P(LongLine, SteepRamp) {
    EXPECT_TRUE(check_ramp(65536, 0, 0.8));
    EXPECT_TRUE(check_ramp(65536, 0, -0.8));
}

// Some threads rise too far to keep one maximum, and their neighbours just do not.
TEST_P(LongLine, RampsAtTheLimitOfAFixedMaximum) {
    for (const double slope : {0.25, 0.5}) EXPECT_TRUE(check_ramp(20'000, 0.1, slope));
}

// Every step rescales the sum by almost 1. It ends near y = 0, where the bound is tightest.
TEST_P(LongLine, GentleRamp) { EXPECT_TRUE(check_ramp(131'072, -13, 1e-5)); }

TEST_P(LongLine, Constant) { EXPECT_TRUE(check_ramp(131'072, 0.1, 0)); }

TEST_P(LongLine, SeveralAtOnce) {
    EXPECT_TRUE(GetParam().check({40'000, 9}, "--dim 0 --exclusive") ||
                GetParam().instance == "invariant");
    EXPECT_TRUE(GetParam().check({3, 100'001}, "--reverse"));
}

INSTANTIATE_TEST_SUITE_P(Scan, LongLine, testing::ValuesIn(carrying_kernels()),
                         testing::PrintToStringParamName());

// More than 32 × 32 tiles, which takes three levels of the widest tree.
TEST(LongLines, DeepTree) {
    EXPECT_TRUE((Kernel{OPS_F32, false, "split_rows"}).check({1030 * 8192 + 5}, ""));
    EXPECT_TRUE((Kernel{OPS_F32, true, "split_rows"}).check({1030 * 8192 + 5}, ""));
}

// Over 24 MiB, a block reduces each tile of a sum ahead of the one that scans it.
TEST(LongLines, LookAhead) {
    for (const ops_dtype dtype : {OPS_F32, OPS_BF16}) {
        if (!is_built(dtype)) continue;
        const std::int64_t length = (13 << 20) / static_cast<std::int64_t>(dtype_size(dtype)) + 8;
        const char* flags = dtype == OPS_F32 ? "--dim 1 --reverse" : "--dim 1 --exclusive";
        Trial trial{
            .call = {"cumsum", {2, length}, flags}, .instance = "split_rows", .in_place = true};
        trial.call.dtype = dtype;
        trial.call.carries = true;
        EXPECT_EQ(check_instances(trial).size(), 1U);
    }
}

TEST(LongLines, LookAheadKeepsTheBits) {
    const auto sums = [](std::size_t length) {
        const Trial trial{
            .call = {"cumsum", {length}}, .values = {{"x", {0.1}}}, .instance = "invariant"};
        Values y = check_instances(trial).at("invariant").at("y");
        y.resize(1 << 20);
        return y;
    };
    EXPECT_TRUE(sums(7 << 20) == sums(1 << 20));
}

// The peel pushes the end of the line into one more tile, or leaves that empty.
TEST(LongLines, ALoneLineOfWholeTilesAtAnyAddress) {
    const ops_dtype dtype = is_built(OPS_BF16) ? OPS_BF16 : OPS_F32;
    for (const char* operation : {"cumsum", "logcumsumexp"}) {
        for (const char* flags : {"", "--misalign 3", "--misalign 5 --reverse --exclusive"}) {
            Trial trial{.call = {operation, {32768}, flags}, .instance = "split_rows"};
            trial.call.dtype = dtype;
            trial.call.carries = true;
            EXPECT_EQ(check_instances(trial).size(), 1U);
        }
    }
}

// With 32 tiles across the columns, every eighth node holds a whole prefix.
TEST(LongLines, FlatTree) {
    const Case calls[] = {{"linear_recurrence", {4400, 1000}, "--dim 0"},
                          {"cumsum", {4400, 1000}, "--dim 0 --offsets --segments 2"},
                          {"logcumsumexp_backward", {2300, 1000}, "--dim 0"}};
    for (const Case& call : calls) {
        EXPECT_EQ(check_instances({.call = call, .instance = "strided"}).size(), 1U);
    }
}

TEST(Workspace, IsAtMostASixteenthOfTheInputAnd256Bytes) {
    const std::vector<std::int64_t> sizes{1, 2, 3, 17, 33, 65, 129, 257, 4097, 100'000, 1 << 22};
    for (const Kernel& kernel : all_kernels()) {
        for (const std::int64_t length : sizes) {
            for (const std::int64_t inner : sizes) {
                for (const std::int64_t outer :
                     {std::int64_t{2}, (1 << 30) / (length * inner) + 1}) {
                    const std::int64_t elements = outer * length * inner;
                    if (elements > std::int64_t{1} << 37) continue;
                    const auto bytes = workspace_of(kernel, {outer, length, inner});
                    EXPECT_TRUE(bytes || kernel.instance != "strided");
                    EXPECT_LE(bytes.value_or(0), elements * dtype_size(kernel.dtype) / 16 + 256)
                        << kernel << Dims{outer, length, inner};
                }
            }
        }
    }
}

}  // namespace
}  // namespace ops::test
