// Values that implementations of logcumsumexp get wrong, through every instance.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>
#include <string>

#include "ops/profile/error.h"
#include "test/support/scan_trial.hpp"

namespace ops::test {
namespace {

constexpr double ln2 = std::numbers::ln2;

Values reversed(Values values) {
    std::ranges::reverse(values);
    return values;
}

std::string flags_for(bool exclusive, bool reverse, int dim = -1) {
    return "--dim " + std::to_string(dim) + (exclusive ? " --exclusive" : "") +
           (reverse ? " --reverse" : "");
}

class Example : public testing::TestWithParam<Kernel> {
  protected:
    /// Expects `want` to the bound of its own size, and the mirror image with `reverse`.
    static void expect(const Values& x, const Values& want, bool exclusive = false,
                       Values dy = {}) {
        dy.resize(x.size(), 1);
        for (const bool reverse : {false, true}) {
            const auto order = [&](const Values& values) {
                return reverse ? reversed(values) : values;
            };
            const std::string flags = flags_for(exclusive, reverse);
            const Values got =
                order(GetParam().check({x.size()}, flags, order(x), order(dy)).value_or(Values{}));
            ASSERT_EQ(got.size(), want.size());
            Values scale = want;
            for (double& value : scale) value = std::abs(value);
            EXPECT_LE(ops_reference_error(GetParam().dtype, std::ssize(x), got.data(), want.data(),
                                          scale.data(), 1),
                      ops_reference_bound(GetParam().dtype))
                << testing::PrintToString(got) << (reverse ? " in reverse" : "");
        }
    }

    /// Lines of random values with runs of `special` at their starts, in their middles and
    /// throughout.
    static void check_masked_lines(double special, double dy_there) {
        for (const std::size_t length : {7U, 100U, 1001U, 20000U}) {
            Values x = random_values(5 * length, 3);
            Values dy = random_values(5 * length, 4);
            std::fill_n(&x[length], length * 2 / 3, special);
            std::fill_n(&dy[length], length * 2 / 3, dy_there);
            std::fill_n(&x[2 * length + length / 4], length / 2, special);
            std::fill_n(&x[3 * length], length, special);
            for (const int options : {0, 1, 2, 3}) {
                const auto taken =
                    GetParam().check({5, length}, flags_for(options % 2 == 1, options >= 2), x, dy);
                EXPECT_TRUE(taken || length > 100);
            }
        }
    }
};

class Forward : public Example {};
class Backward : public Example {};

TEST_P(Forward, Zeros) {
    expect({0, 0, 0}, {0, ln2, std::log(3)});
    expect({0, 0, 0}, {-inf, 0, ln2}, true);
}

TEST_P(Forward, FarApartValuesDoNotOverflow) { expect({-1000, 0, 1000}, {-1000, 0, 1000}); }

TEST_P(Forward, MinusInfinityAddsNothing) {
    expect({3, -inf, -inf, 3}, {3, 3, 3, 3 + ln2});
    expect({-inf, -inf, 0, 0}, {-inf, -inf, 0, ln2});
    check_masked_lines(-inf, 1);
}

TEST_P(Forward, InfinityAndNanStick) {
    expect({0, inf, inf, 1}, {0, inf, inf, inf});
    expect({0, nan, inf, 1}, {0, nan, nan, nan});
    check_masked_lines(inf, 1);
    check_masked_lines(nan, 1);
}

TEST_P(Forward, SmallTailsSurvive) {
    expect({0, -30}, {0, std::log1p(std::exp(-30))});
    expect({-30, 0}, {-30, std::log1p(std::exp(-30))});
    for (int gap = 1; gap < 40; ++gap) {
        expect({0, -gap / 2.0}, {0, std::log1p(std::exp(-gap / 2.0))});
    }
    Values x(100, -30);
    Values y(100, 0);
    x[0] = 0;
    for (std::size_t i = 1; i < y.size(); ++i) {
        y[i] = std::log1p(static_cast<double>(i) * std::exp(-30));
    }
    expect(x, y);
}

// A thread may keep the maximum of its prefix, or its own, for all its items. Here that of the
// prefix is exceeded by less and less, and the result then lies near 0, where the bound is
// tightest.
TEST_P(Forward, ALateMaximumKeepsItsDigits) {
    for (const double rise : {1000.0, 100.0, 20.0, 8.0, 7.5, 2.0}) {
        Values x(100, -rise - 12);
        x[3] = -rise;
        x[80] = 0;
        for (const bool exclusive : {false, true}) {
            EXPECT_TRUE(GetParam().check({x.size()}, flags_for(exclusive, false), x));
        }
    }
}

TEST_P(Forward, RunsInPlace) {
    for (const Dims& lengths : {Dims{30, 100}, Dims{3, 1001}, Dims{2, 20001}, Dims{700, 40}}) {
        for (const int dim : {0, 1}) {
            const auto taken =
                GetParam().check(lengths, flags_for(true, dim == 0, dim), {}, {}, true);
            EXPECT_TRUE(taken || lengths[dim] > 100 ||
                        (dim == 0 && GetParam().instance == "invariant"));
        }
    }
}

TEST_P(Backward, Zeros) {
    expect({0, 0, 0}, {11.0 / 6, 5.0 / 6, 1.0 / 3});
    expect({0, 0, 0}, {1.5, 0.5, 0}, true);
}

TEST_P(Backward, FarApartValuesDoNotOverflow) { expect({-1000, 0, 1000}, {1, 1, 1}); }

TEST_P(Backward, PaddingGetsZero) {
    expect({-inf, -inf, 0, 0}, {0, 0, 1.5, 0.5});
    expect({-inf, -inf, 0, 0}, {0, 0, 1, 0}, true);
    expect({-inf, 0, -inf, 0}, {0, nan, 0, nan}, false, {nan, 1, 1, nan});
    check_masked_lines(-inf, nan);
}

TEST_P(Backward, AFiniteMaskIsAnOrdinaryValue) {
    const ops_dtype dtype = GetParam().dtype;
    const double lowest = dtype == OPS_F64   ? std::numeric_limits<double>::lowest()
                          : dtype == OPS_F32 ? std::numeric_limits<float>::lowest()
                                             : -0x1p15;
    expect({lowest, lowest, 0}, {1.5, 0.5, 1});
    check_masked_lines(lowest, 1);
}

TEST_P(Backward, LargeValuesKeepTheirDigits) {
    const double large = GetParam().dtype == OPS_F16 ? 6e4 : 1e8;
    expect({large, large, large, large}, {25.0 / 12, 13.0 / 12, 7.0 / 12, 0.25});
}

TEST_P(Backward, NanInDyReachesOnlyEarlierSteps) {
    expect({0, 0, 0}, {nan, nan, 1.0 / 3}, false, {1, nan, 1});
    check_masked_lines(0, nan);
}

TEST_P(Backward, AFiniteElementGetsNothingFromAnInfiniteOutput) {
    expect({0, inf, inf, 1}, {1, nan, nan, 0});
    expect({0, 0, inf, 1}, {1.5, 0.5, nan, 0}, true);
    expect({0, inf}, {1, 0}, true);
    check_masked_lines(inf, 1);
}

TEST_P(Backward, NanInXReachesEveryElementOfAnOutputThatHoldsIt) {
    expect({0, -inf, nan, 1}, {nan, 0, nan, nan});
    expect({0, nan}, {1, 0}, true);
    check_masked_lines(nan, 1);
}

TEST_P(Backward, AnInfiniteDyReachesOnlyEarlierSteps) {
    expect({0, 0, 0}, {inf, inf, 1.0 / 3}, false, {1, inf, 1});
}

TEST_P(Backward, ABadLineLeavesTheOthersAlone) {
    constexpr std::size_t lines = 90;
    for (const std::size_t length : {7U, 100U}) {
        Values x = random_values(lines * length, 5);
        Values dy = random_values(lines * length, 6);
        const Values clean = GetParam().check({lines, length}, "", x, dy).value_or(Values{});
        for (std::size_t line = 1; line < lines; line += 2) {
            (line % 3 == 0 ? dy : x)[line * length + line % length] = line % 3 == 1 ? nan : inf;
        }
        const Values got = GetParam().check({lines, length}, "", x, dy).value_or(Values{});
        ASSERT_EQ(got.size(), lines * length);
        for (std::size_t i = 0; i < got.size(); ++i) {
            if (i / length % 2 == 0) {
                ASSERT_EQ(got[i], clean[i]) << i;
            }
        }
    }
}

// A packed tile then reads parts of its neighbours' lines, which must not reach its own.
TEST_P(Example, OddRowsOverSeveralTilesBetweenRowsOfNan) {
    for (const std::int64_t length : {9, 101, 1025}) {
        const std::int64_t lines = 9000 / length;
        Values x = random_values(static_cast<std::size_t>(lines * length), 1);
        for (std::int64_t line = 0; line < lines; line += 2) {
            std::fill_n(x.begin() + line * length, length, NAN);
        }
        for (const char* flags : {"--exclusive", "--misalign 3"}) {
            EXPECT_TRUE(GetParam().check({lines, length}, flags, x) || length > 101);
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Scan, Example, testing::ValuesIn(all_kernels()),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Scan, Forward, testing::ValuesIn(all_kernels(false)),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Scan, Backward, testing::ValuesIn(all_kernels(true)),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace ops::test
