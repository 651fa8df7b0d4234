// Every way to make a plan gives that of a stable sort.
#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <random>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "ops/ops.hpp"
#include "test/generic/job.hpp"

namespace ops::test {
namespace {

using Words = std::vector<std::int64_t>;

Words expected_plan(const Words& ids, std::int64_t segments) {
    const auto row_bits = std::bit_width(ids.size() - 1);
    Words words;
    for (const std::int64_t id : ids) {
        words.push_back((id >= 0 && id < segments ? id : segments) << row_bits | std::ssize(words));
    }
    std::ranges::sort(words);
    Words plan;
    for (std::int64_t segment = 0; segment <= segments; ++segment) {
        plan.push_back(std::ranges::lower_bound(words, segment << row_bits) - words.begin());
    }
    plan.insert(plan.end(), words.begin(), words.end());
    return plan;
}

/// The starts and the words.
Words plan_by(const char* instance, const Words& ids, std::int64_t segments,
              bool captures = false) {
    const DeviceBuffer<std::int64_t> given(ids);
    const std::int64_t length = segment_plan_length(std::ssize(ids), segments);
    const DeviceBuffer<std::int64_t> plan(Words(static_cast<std::size_t>(length), -1));
    const OwnStream stream;
    const auto enqueue = [&] {
        EXPECT_TRUE(plan_segments(TensorView{given.data(), {ids.size()}}, segments,
                                  TensorView{plan.data(), {length}},
                                  {.stream = stream.handle, .instance = instance})
                        .ok());
    };
    detail::Graph graph;
    if (captures) {
        throw_on_error(graph.capture(stream.handle, enqueue));
        throw_on_error(graph.replay(stream.handle));
    } else {
        enqueue();
    }
    throw_on_error(synchronize(stream.handle));
    const Words all = plan.to_host();
    return {all.end() - (segments + 1 + std::ssize(ids)), all.end()};
}

TEST(SegmentPlanInstances, AgreeWithAStableSort) {
    constexpr std::pair<std::size_t, std::int64_t> sizes[] = {
        {1, 0}, {1, 1}, {33, 31}, {1024, 32}, {1025, 100}, {9000, 3}, {300, 4096}, {2500, 4400}};
    std::mt19937 random(1);
    for (const auto& [rows, segments] : sizes) {
        Words ids(rows);
        std::uniform_int_distribution<std::int64_t> draw(-1, segments + 1);
        std::ranges::generate(ids, [&] { return draw(random); });
        ids.front() = std::int64_t{1} << 32;  // whose low word would name a segment
        for (const char* instance : {"sort", "count", "wide_radix"}) {
            EXPECT_EQ(plan_by(instance, ids, segments), expected_plan(ids, segments))
                << instance << ": " << rows << " ids into " << segments;
        }
    }
}

// The first has three passes, and in the second a block's share has several tiles.
TEST(SegmentPlanInstances, SortByWideDigits) {
    constexpr std::pair<std::size_t, std::int64_t> sizes[] = {{3000, 1 << 20}, {2'620'000, 700}};
    std::mt19937 random(3);
    for (const auto& [rows, segments] : sizes) {
        Words ids(rows);
        std::uniform_int_distribution<std::int64_t> draw(-1, segments);
        std::ranges::generate(ids, [&] { return draw(random); });
        EXPECT_TRUE(plan_by("wide_radix", ids, segments) == expected_plan(ids, segments)) << rows;
    }
}

// rocPRIM sorts in one block, by merging and by onesweep, which it must not use in a capture.
TEST(SegmentPlanInstances, SortByEachOfThePlatformsAlgorithms) {
    constexpr std::int64_t segments = 1000;
    std::mt19937 random(2);
    for (const std::size_t rows : {200U, 20'000U, 300'000U, (1U << 20) + 77}) {
        Words ids(rows);
        std::uniform_int_distribution<std::int64_t> draw(0, segments);
        std::ranges::generate(ids, [&] { return draw(random); });
        const Words expected = expected_plan(ids, segments);
        EXPECT_TRUE(plan_by("sort", ids, segments) == expected) << rows << " ids";
        if (rows > 1 << 20) {
            EXPECT_TRUE(plan_by("sort", ids, segments, true) == expected);
        }
    }
}

}  // namespace
}  // namespace ops::test
