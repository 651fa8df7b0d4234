// The segment oracles, on values worked out by hand.
#include "reference/segment.h"

#include <array>
#include <cstdint>

#include <gtest/gtest.h>

namespace ops::test {
namespace {

constexpr std::array<std::int64_t, 6> ids{2, -1, 0, 2, 3, 2};

TEST(SegmentReference, GroupsAndReduces) {
    std::array<std::int64_t, 5> starts{};
    std::array<std::int64_t, 6> rows{};
    ops_reference_group(6, ids.data(), 3, starts.data(), rows.data());
    EXPECT_EQ(starts, (std::array<std::int64_t, 5>{0, 1, 1, 4, 4}));
    EXPECT_EQ(rows, (std::array<std::int64_t, 6>{2, 0, 3, 5, 0, 0}));

    const std::array<double, 6> x{1, 100, 7, -4, 100, 9};
    std::array<double, 6> scratch{};
    std::array<ops_folded, 3> y{};
    ops_reference_segment_reduce(OPS_FOLD_MEAN, 3, starts.data(), rows.data(), x.data(),
                                 scratch.data(), y.data());
    EXPECT_EQ(y[0].value, 7);
    EXPECT_EQ(y[1].value, 0);
    EXPECT_EQ(y[2].value, 2);
    EXPECT_DOUBLE_EQ(y[2].scale, 14.0 / 3);
}

TEST(SegmentReference, GathersTheGradient) {
    const std::array<double, 3> dy{10, 20, 30};
    std::array<double, 6> dx{1, 1, 1, 1, 1, 1};
    ops_reference_segment_sum_backward(6, ids.data(), 3, dy.data(), dx.data());
    EXPECT_EQ(dx, (std::array<double, 6>{30, 0, 10, 30, 0, 30}));
}

}  // namespace
}  // namespace ops::test
