// Every instance against the reference, where its indexing could go wrong.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "test/support/scan_trial.hpp"

namespace ops::test {
namespace {

/// One below, at and one above the size of each vector, run, wave of runs and tile.
std::vector<std::int64_t> boundary_lengths() {
    std::vector<std::int64_t> lengths{1, 2};
    for (const std::int64_t size :
         {4, 8, 16, 24, 32, 64, 128, 256, 512, 768, 1024, 2048, 3072, 4096, 8192, 16384}) {
        lengths.insert(lengths.end(), {size - 1, size, size + 1});
    }
    return lengths;
}

class EveryInstance : public testing::TestWithParam<Kernel> {
  protected:
    /// Checks a layout at each boundary, in both directions, with `exclusive` alternating.
    static void check_boundaries(Trial (*layout)(std::int64_t lines, std::int64_t length)) {
        int taken = 0;
        bool exclusive = false;
        for (const std::int64_t length : boundary_lengths()) {
            Trial trial = layout(2 + 2500 / (length + 8), length);
            for (const bool reverse : {false, true}) {
                trial.options.reverse = reverse;
                trial.options.exclusive = exclusive != reverse;
                taken += check(GetParam(), trial) ? 1 : 0;
                if (HasFailure()) return;
            }
            exclusive = !exclusive;
        }
        EXPECT_GE(taken, 40);
    }
};

TEST_P(EveryInstance, DenseRows) {
    check_boundaries(
        [](std::int64_t lines, std::int64_t length) { return Trial{{lines, length}}; });
}

TEST_P(EveryInstance, RowsPaddedToVectors) {
    check_boundaries([](std::int64_t lines, std::int64_t length) {
        const Placement padded{{length / 8 * 8 + 8, 1}};
        return Trial{.lengths = {lines, length}, .x = padded, .output = padded};
    });
}

TEST_P(EveryInstance, UnalignedRows) {
    check_boundaries([](std::int64_t lines, std::int64_t length) {
        return Trial{.lengths = {lines, length},
                     .x = {.misalign = 1},
                     .dy = {.misalign = 1},
                     .output = {.misalign = length % 3 == 0 ? 1 : 2}};
    });
}

// A packed tile then reads parts of its neighbours' lines, which must not reach its own.
TEST_P(EveryInstance, OddRowsOverSeveralTilesBetweenRowsOfNan) {
    for (const std::int64_t length : {9, 101, 1025}) {
        const std::int64_t lines = 9000 / length;
        Values x = random_values(static_cast<std::size_t>(lines * length), 1);
        for (std::int64_t line = 0; line < lines; line += 2) {
            std::fill_n(x.begin() + line * length, length, NAN);
        }
        for (const int misalign : {0, 3}) {
            const Placement place{.misalign = misalign, .guard = 0};
            check(GetParam(), {{lines, length}, {1, misalign == 0}, place, place, place, x});
        }
    }
}

TEST_P(EveryInstance, Columns) {
    check_boundaries([](std::int64_t lines, std::int64_t length) {
        return Trial{{length, length % 2 == 0 && length <= 2048 ? lines / 8 * 8 + 8 : lines},
                     {.dim = 0}};
    });
}

TEST_P(EveryInstance, TransposedInputOrOutput) {
    int taken = 0;
    for (const std::int64_t lines : {31, 32, 33, 136, 257}) {
        for (const std::int64_t length : {5, 64, 300}) {
            const Placement transposed{{1, lines}};
            const ScanOptions options{
                .dim = 1, .exclusive = lines % 2 == 0, .reverse = length == 64};
            taken +=
                check(GetParam(), {.lengths = {lines, length}, .options = options, .x = transposed})
                    ? 1
                    : 0;
            taken += check(GetParam(), {.lengths = {lines, length},
                                        .options = options,
                                        .dy = transposed,
                                        .output = transposed})
                         ? 1
                         : 0;
        }
    }
    EXPECT_GE(taken, 20);
}

TEST_P(EveryInstance, ManyShortLines) {
    for (const std::int64_t lines : {1023, 1024, 1025, 3073}) {
        for (const bool reverse : {false, true}) {
            EXPECT_TRUE(check(GetParam(), {{lines, 3}, {.dim = 1, .reverse = reverse}}));
            EXPECT_TRUE(check(GetParam(), {{3, lines}, {.dim = 0, .reverse = reverse}}));
        }
    }
}

TEST_P(EveryInstance, MiddleAxis) {
    for (const std::int64_t inner : {2, 3, 8, 40, 72}) {
        EXPECT_TRUE(check(GetParam(), {{5, 70, inner}, {.dim = 1}}));
        check(GetParam(), {{2, 1100, inner}, {.dim = 1, .exclusive = true, .reverse = true}});
    }
}

TEST_P(EveryInstance, BroadcastInputs) {
    EXPECT_TRUE(check(GetParam(), {.lengths = {9, 100}, .x = {{0, 1}}, .dy = {{0, 0}}}));
    EXPECT_TRUE(check(GetParam(), {.lengths = {9, 100}, .x = {{1, 0}}, .dy = {{0, 1}}}));
}

TEST_P(EveryInstance, GivesTheSameBitsEachRun) {
    for (const Dims& lengths : {Dims{40, 100}, Dims{2, 70001}}) {
        const auto first = run(GetParam(), {lengths});
        for (int again = 0; again < 3; ++again) EXPECT_EQ(run(GetParam(), {lengths}), first);
    }
}

INSTANTIATE_TEST_SUITE_P(Scan, EveryInstance, testing::ValuesIn(all_kernels()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace ops::test
