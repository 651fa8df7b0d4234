// Long segments, empty calls and the count of dropped ids.
#include <cstddef>
#include <cstdint>
#include <vector>

#include "ops/segment.hpp"
#include "src/hardware.hpp"
#include "test/support/trial.hpp"

namespace ops::test {
namespace {

// The cuts of a long segment depend on where it starts and ends among the chunks, at each level.
TEST(SortedPasses, SegmentsOfEveryLengthAroundAChunk) {
    Values ids;
    std::int64_t id = 0;
    for (const int around : {3, 16, 32, 512, 544, 1024}) {
        for (int length = around - 3; length <= around + 18; length += around > 32 ? 3 : 1) {
            ids.insert(ids.end(), static_cast<std::size_t>(length), static_cast<double>(id++));
        }
    }
    Trial trial{{"unsorted_segment_sum", {ids.size()}}, {{"ids", ids}, {"data", {1}}}};
    trial.call.segment_count = id;
    const Values lengths = check_instances(trial).at("sorted").at("output");
    EXPECT_EQ(lengths.back(), 1042);
    read_flags(trial.call, "--assume-sorted");
    EXPECT_EQ(check_instances(trial).at("sorted").at("output"), lengths);
}

TEST(SegmentValues, WithNoSegmentsOrNoSources) {
    for (const Variant& variant : variants_in()) {
        if (variant.operation->find("drop_out_of_range") == nullptr) continue;
        Trial trial{variant.case_of(
            "--shape 5x8 --sources 2 --drop-out-of-range --allow-nondeterministic")};
        trial.call.segment_count = 0;
        check_instances(trial);
        trial.call.segment_count = 3;
        trial.call.source_count = 0;
        check_instances(trial);
    }
}

// A running f32 sum of these is off by percents.
TEST(SegmentValues, ALongSegmentKeepsTheBound) {
    const std::int64_t count = on_gpu ? 1 << 28 : 1 << 19;
    const DeviceBuffer<float> tenth(std::vector{0.1F});
    const DeviceBuffer<std::int32_t> id(std::vector{0});
    const DeviceBuffer<float> total(1);
    for (const char* instance : {"sorted", "bins"}) {
        throw_on_error(unsorted_segment_sum(
            TensorView{tenth.data(), {count}, {0}}, TensorView{id.data(), {count}, {0}},
            TensorView{total.data(), {1}}, {}, {.instance = instance}));
        EXPECT_NEAR(total.to_host()[0] / (double{0.1F} * static_cast<double>(count)), 1, 1e-5)
            << instance;
    }
}

// Only long blocks probe for collisions, and they give that up under skewed ids.
TEST(SegmentValues, ManyBinsAreProbedForCollisions) {
    for (const char* flags : {"--segments 250", "--segments 250 --ids zipf"}) {
        Trial trial{{"unsorted_segment_sum", {on_gpu ? 5'000'000 : 1'200'000, 2}}};
        read_flags(trial.call, flags);
        trial.instance = "bins";
        EXPECT_EQ(check_instances(trial).size(), 1U);
    }
}

TEST(SegmentValues, DroppedIdsAreCounted) {
    std::vector<std::int64_t> ids(5000);
    for (std::size_t i = 0; i < ids.size(); ++i) ids[i] = static_cast<std::int64_t>(i % 5) - 1;
    const DeviceBuffer<std::int64_t> on_device(ids);
    const DeviceBuffer<float> data(std::vector(5000, 1.0F));
    const DeviceBuffer<float> output(3);
    const auto count = [&](int rows, int width, int segments) {
        const GuardedTensor dropped(OPS_I64, {});
        throw_on_error(unsorted_segment_sum(
            TensorView{data.data(), {rows, width}}, TensorView{on_device.data(), {rows}},
            TensorView{output.data(), {segments, width}}, {.dropped = dropped.as<std::int64_t>()}));
        EXPECT_TRUE(dropped.surroundings_intact());
        return dropped.read()[0];
    };
    EXPECT_EQ(count(5000, 1, 3), 2000);
    EXPECT_EQ(output.to_host(), std::vector(3, 1000.0F));
    EXPECT_EQ(count(7, 1, 3), 3);
    EXPECT_EQ(count(0, 1, 3), 0);
    EXPECT_EQ(count(5000, 0, 3), 2000);
    EXPECT_EQ(count(5000, 1, 0), 5000);
}

}  // namespace
}  // namespace ops::test
