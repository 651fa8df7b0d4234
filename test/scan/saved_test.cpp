// The checkpoints that logcumsumexp saves, and the gradient that starts from them.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

#include "ops/scan.hpp"
#include "test/support/arguments.hpp"
#include "test/support/scan_trial.hpp"

namespace ops::test {
namespace {

static_assert(scan_saved_length(0) == 0 && scan_saved_length(128) == 0);
static_assert(scan_saved_length(129) == 2 && scan_saved_length(257) == 4);

/// The reference checks what a forward call saves.
class Checkpointed : public testing::TestWithParam<Kernel> {
  protected:
    /// Some instances take lines of any length, at any strides.
    static void check(const Dims& shape, const std::string& flags, const Values& x = {}) {
        const bool is_taken =
            GetParam().check(shape, (flags.empty() ? "" : flags + " ") + "--saved", x).has_value();
        EXPECT_TRUE(is_taken ||
                    (GetParam().instance != "strided" && GetParam().instance != "split_rows"));
    }
};

TEST_P(Checkpointed, AtLengthsAroundTheCheckpointsAndTheTiles) {
    for (const std::int64_t length : {1, 128, 129, 256, 257, 2049, 8192, 8193}) {
        check({2, length}, length % 2 == 0 ? "--reverse" : "--exclusive");
    }
}

// A peel moves the checkpoints into a thread's items, by another distance in each line.
TEST_P(Checkpointed, InLinesOffAlignment) {
    check({9, 301}, "");
    check({8, 8203}, "--misalign 1");
    check({3, 16'389}, "--reverse --exclusive");
}

// Three interleaved lines do not divide a block's threads.
TEST_P(Checkpointed, InColumns) {
    check({2900, 3}, "--dim 0");
    check({2, 700, 24}, "--dim 1 --reverse");
    check({400, 40}, "--dim 0 --exclusive --strides-of saved=1,7");
    check({5, 2, 600}, "--strides 1,5,10");
}

TEST_P(Checkpointed, WithStatesOrOffsets) {
    check({2, 9001}, "--carry --exclusive");
    check({500, 20}, "--dim 0 --carry --reverse");
    check({2, 5000}, "--offsets --segments 3");
}

// Each line has a run of the value that ends just before a checkpoint, on it, or after it.
TEST_P(Checkpointed, BesideSpecialValues) {
    constexpr std::size_t length = 4500;
    for (const double special : {-inf, inf, nan, 6e4}) {
        Values x = random_values(5 * length, 3);
        std::fill_n(x.begin(), 4096, special);
        x[length + 4095] = x[2 * length + 4096] = x[3 * length + 127] = x.back() = special;
        check({5, length}, "", x);
        check({5, length}, "--exclusive", x);
    }
}

TEST_P(Checkpointed, OnRamps) {
    for (const double slope : {0.8, -0.8, 1e-5}) {
        Values x(20'000);
        for (std::size_t i = 0; i < x.size(); ++i) x[i] = slope * static_cast<double>(i) - 10;
        check({x.size()}, "", x);
    }
}

INSTANTIATE_TEST_SUITE_P(Scan, Checkpointed, testing::ValuesIn(all_kernels()),
                         testing::PrintToStringParamName());

class SavedArguments : public ArgumentsTest {
  protected:
    const TensorView<float> x{in, {2, 300}};
    const TensorView<float> y{out, {2, 300}};
    const TensorView<float> saved{out + 600, {2, 4}};
};

TEST_F(SavedArguments, AreChecked) {
    expect(logcumsumexp(x, y, {.dim = 0, .saved = saved}),
           "saved has shape [2, 4] but what is saved of x of shape [2, 300] along dim 0 has shape "
           "[0, 300]");
    expect(logcumsumexp_backward(x, x, y, {.dim = 1, .saved = TensorView{out + 600, {2, 2}}}),
           "has shape [2, 4]");
    const TensorView wide{reinterpret_cast<double*>(out + 600), {2, 4}};
    expect(logcumsumexp(x, y, {.dim = 1, .saved = wide}), "saved has dtype f64");
    expect(logcumsumexp(x, y, {.dim = 1, .saved = TensorView{out, {2, 4}}}), "overlaps");
    expect(logcumsumexp_backward(x, x, y, {.dim = 1, .saved = TensorView{out, {2, 4}}}),
           "overlaps");
    expect(logcumsumexp(x, y, {.dim = 1, .saved = TensorView<float>{nullptr, {2, 4}}}), "null");
}

TEST_F(SavedArguments, AreRefusedByTheOtherScans) {
    expect(cumsum(x, y, {.dim = 1, .saved = saved}), "nothing to save");
    expect(cummax_backward(x, x, y, {.dim = 1, .saved = saved}), "nothing to save");
    expect(linear_recurrence(x, x, y, {.dim = 1, .saved = saved}), "nothing to save");
}

// Checkpoints that say the line has held far more leave nothing for the steps after its first tile.
TEST(Checkpoints, ReplaceTheUpsweep) {
    constexpr std::int64_t length = 8200;
    const GuardedTensor x(OPS_F32, {length});
    const GuardedTensor dy(OPS_F32, {length});
    const GuardedTensor saved(OPS_F32, {scan_saved_length(length)});
    x.write(Values(x.size(), 0));
    dy.write(Values(dy.size(), 1));
    saved.write(Values(saved.size(), 1000));
    for (const char* instance :
         {"strided", "long_rows", "split_rows", "long_columns", "invariant"}) {
        const GuardedTensor dx(OPS_F32, {length});
        throw_on_error(logcumsumexp_backward(x.as<const float>(), dy.as<const float>(),
                                             dx.as<float>(), {.saved = saved.as<float>()},
                                             {.instance = instance}));
        EXPECT_EQ(dx.read().back(), 0) << instance;
    }
}

}  // namespace
}  // namespace ops::test
