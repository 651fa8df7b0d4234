// What is particular to the instances that add in fixed point.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <random>

#include "src/hardware.hpp"
#include "test/support/trial.hpp"

namespace ops::test {
namespace {

constexpr const char* fixed_point_instances[] = {"output_tiles", "buckets"};

Values sums_by(const char* instance, const Values& data, const Values& ids, int segments) {
    Trial trial{{"unsorted_segment_sum", {ids.size(), data.size() / ids.size()}},
                {{"data", data}, {"ids", ids}}};
    trial.call.segment_count = segments;
    trial.instance = instance;
    return check_instances(trial).at(instance).at("output");
}

// The ids alternate here, since a thread would add a run of equal ones in floating point.
TEST(FixedPointSums, GiveEachOutputItsOwnScale) {
    const Values data{0x1p126, 0x1p-149, 0x1p-100, -3, 0x1p126, 0x1p-148, 0x1p-120, 0x1p-20};
    for (const char* instance : fixed_point_instances) {
        EXPECT_EQ(sums_by(instance, data, {0, 1, 0, 1}, 2),
                  (Values{0x1p127, 0x3p-149, 0x1p-100 + 0x1p-120, -3 + 0x1p-20}));
    }
}

TEST(FixedPointSums, TellTheInfinitiesApart) {
    constexpr double inf = std::numeric_limits<double>::infinity();
    const Values data{inf, -inf, inf, inf, inf, 3e38, -inf, std::nan(""), -3e38, -inf, 1, 1};
    for (const char* instance : fixed_point_instances) {
        const Values sums = sums_by(instance, data, {0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3}, 4);
        EXPECT_EQ(sums[0], inf);
        EXPECT_EQ(sums[1], -inf);
        EXPECT_TRUE(std::isnan(sums[2]) && std::isnan(sums[3]));
    }
}

TEST(FixedPointSums, OfOutputTilesDoNotDependOnTheOrderOfTheRows) {
    std::mt19937 random(1);
    std::normal_distribution<float> normal;
    Values data(3000);
    std::ranges::generate(
        data, [&] { return std::ldexp(normal(random), static_cast<int>(random() % 30)); });
    const Values ids(data.size(), 2);
    const Values sums = sums_by("output_tiles", data, ids, 5);
    std::ranges::shuffle(data, random);
    EXPECT_EQ(sums_by("output_tiles", data, ids, 5), sums);
}

// One bucket gets more terms than a round takes.
TEST(FixedPointSums, OfABucketGoOnThroughSeveralRounds) {
    const std::size_t rows = (on_gpu ? 1 << 24 : 1 << 21) + 9000;
    Values ids(rows);
    Values data(rows, 1.5);
    for (std::size_t row = 0; row < rows; row += 2) ids[row] = 1;
    for (std::size_t row = 0; row < rows; row += 3) data[row] = 0x1p-30;
    for (const char* operation : {"unsorted_segment_sum", "segment_softmax"}) {
        Trial trial{{operation, {rows}}, {{"ids", ids}, {"data", data}}};
        trial.call.segment_count = 2;
        trial.instance = "buckets";
        EXPECT_EQ(check_instances(trial).size(), 1U);
    }
}

}  // namespace
}  // namespace ops::test
