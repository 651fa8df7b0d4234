// Results that frameworks get wrong, in every instance.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>

#include "ops/segment.hpp"
#include "profiler/dtypes.hpp"
#include "test/support/segment_trial.hpp"

namespace ops::test {
namespace {

/// `want` has a value for each segment, or in the gradient for each id.
void expect_values(const std::string& what, ops_dtype dtype, const Values& input, const Values& ids,
                   const Values& want, ops_dtype id_dtype = OPS_I32) {
    if (!is_built(dtype)) return;
    SegmentTrial trial{
        {.name = "unsorted_segment_" + what, .shape = {std::ssize(ids)}, .dtype = dtype},
        ids,
        input};
    trial.call.segment = {
        .segments = std::ssize(trial.call.function().is_gradient() ? input : want),
        .id_dtype = id_dtype,
        .drop_out_of_range = true};
    for (const auto& [instance, got] : check_instances(trial)) {
        for (std::size_t i = 0; i < want.size(); ++i) {
            EXPECT_TRUE(got[i] == want[i] || (std::isnan(got[i]) && std::isnan(want[i])))
                << what << " " << dtype_name(dtype) << " " << instance << " [" << i
                << "] = " << got[i];
        }
    }
}

TEST(SegmentValues, AnEmptySegmentGetsTheIdentity) {
    for (const ops_dtype dtype : profiler::built_floats()) {
        expect_values("sum", dtype, {2, 4}, {1, 1}, {0, 6, 0});
        expect_values("mean", dtype, {2, 4}, {1, 1}, {0, 3, 0});
        expect_values("prod", dtype, {2, 4}, {1, 1}, {1, 8, 1});
        expect_values("max", dtype, {2, 4}, {1, 1}, {-inf, 4, -inf});
        expect_values("min", dtype, {2, 4}, {1, 1}, {inf, 2, inf});
        expect_values("logsumexp", dtype, {2, -inf}, {1, 1}, {-inf, 2, -inf});
    }
    expect_values("max", OPS_I32, {2}, {1}, {INT32_MIN, 2});
    expect_values("min", OPS_I32, {2}, {1}, {INT32_MAX, 2});
    expect_values("max", OPS_I64, {2}, {1}, {-0x1p63, 2});
}

TEST(SegmentValues, IdsOutOfRangeAreDroppedOnRequest) {
    const Values ids{0, -1, 2, INT32_MIN, 1, INT32_MAX, 0};
    expect_values("sum", OPS_F32, {1, nan, nan, nan, 2, nan, 4}, ids, {5, 2});
    expect_values("mean", OPS_F32, {1, nan, nan, nan, 2, nan, 4}, ids, {2.5, 2});
    expect_values("sum_backward", OPS_F32, {nan, 7}, ids, {nan, 0, 0, 0, 7, 0, nan});

    const Values wide{0x1p32, 0x1p32 + 1, 1, -0x1p32, -0x1p63};
    expect_values("sum", OPS_F32, {1, 2, 4, 8, 16}, wide, {0, 4}, OPS_I64);
    expect_values("sum_backward", OPS_F32, {3, 7}, wide, {0, 0, 7, 0, 0}, OPS_I64);
}

TEST(SegmentValues, NanAndInfinityStayInTheirSegment) {
    for (const char* what : {"sum", "mean", "prod", "max", "min", "logsumexp"}) {
        expect_values(what, OPS_F32, {1, nan, 3, inf, -inf, 5}, {0, 0, 0, 1, 2, 3},
                      {nan, inf, -inf, 5});
    }
    expect_values("logsumexp", OPS_F32, {1000, -1000, inf, inf}, {0, 0, 1, 1}, {1000, inf});
}

TEST(SegmentValues, NoPartialResultLeavesTheRange) {
    for (const std::size_t count : {128U, 9000U}) {
        const Values ids(count, 0);
        Values factors(count);
        for (std::size_t i = 0; i < count; ++i) factors[i] = static_cast<double>(i);
        expect_values("prod", OPS_F32, factors, ids, {0});
        for (std::size_t i = 0; i < count; ++i) factors[i] = i < count / 2 ? 0x1p100 : 0x1p-100;
        expect_values("prod", OPS_F32, factors, ids, {1});
        expect_values("mean", OPS_F32, Values(count, 0x1p127), ids, {0x1p127});
        expect_values("mean", OPS_BF16, Values(count, 0x1p127), ids, {0x1p127});
        expect_values("mean", OPS_F64, Values(count, -0x1p1023), ids, {-0x1p1023});
    }
}

TEST(SegmentValues, SixteenBitSumsDoNotStall) {
    for (const ops_dtype dtype : {OPS_F16, OPS_BF16}) {
        expect_values("sum", dtype, Values(4096, 1), Values(4096, 0), {4096});
    }
}

TEST(SegmentValues, IntegersWrap) {
    expect_values("sum", OPS_I32, {INT32_MAX, 1}, {0, 0}, {INT32_MIN});
    expect_values("prod", OPS_I32, {65'536, 65'536}, {0, 0}, {0});
    expect_values("sum", OPS_I64, {0x1p62, 0x1p62}, {0, 0}, {-0x1p63});
}

// A running f32 sum of these is off by percents.
TEST(SegmentValues, ALongSegmentKeepsTheBound) {
    const std::int64_t count = backend == Backend::host ? 1 << 19 : 1 << 28;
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
