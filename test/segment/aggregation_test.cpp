// What is particular to the indices, the variances, and the mean and extremes of gathered rows.
#include <cmath>
#include <cstdint>
#include <vector>

#include "ops/segment.hpp"
#include "test/support/arguments.hpp"

namespace ops::test {
namespace {

TEST(GatherSegmentReduce, TheWorkspaceOfAGradientIsASmallPartOfTheMessages) {
    constexpr std::int64_t edges = 114'615'892;
    constexpr std::int64_t nodes = 232'965;
    const TensorView<float> x{nullptr, {nodes, 602}};
    const TensorView<float> weight{nullptr, {edges}};
    const TensorView<std::int32_t> ends{nullptr, {edges}};
    const TensorView<std::int64_t> plan{nullptr, {segment_plan_length(edges, nodes)}};
    const GatherGradientOptions options{
        .weight = weight, .plan = plan, .source_plan = plan, .dweight = weight};
    for (const auto& [status, bytes] :
         {gather_segment_mean_backward_workspace_size(x, x, ends, ends, x, options),
          gather_segment_max_backward_workspace_size(x, x, ends, ends, x, options),
          gather_segment_min_backward_workspace_size(x, x, ends, ends, x, options),
          gather_segment_mean_workspace_size(x, ends, ends, x, {.plan = plan}),
          gather_segment_max_workspace_size(x, ends, ends, x, {.plan = plan}),
          gather_segment_min_workspace_size(x, ends, ends, x, {.plan = plan})}) {
        ASSERT_TRUE(status.ok()) << status.message();
        EXPECT_LE(bytes, edges * 602 * sizeof(float) / 60);
    }
}

using AggregationArguments = ArgumentsTest;

TEST_F(AggregationArguments, AreChecked) {
    const DeviceBuffer<std::int64_t> memory(std::vector<std::int64_t>(30));
    const TensorView ids{memory.data(), {6}};
    const TensorView indices{memory.data() + 6, {6, 4}};
    const TensorView x{in, {6, 4}};
    const TensorView y{out, {6, 4}};
    expect(segment_argmax(x, ids, TensorView{memory.data() + 6, {6, 3}}),
           "indices has shape [6, 3]");
    expect(segment_argmin(x, ids, TensorView{memory.data(), {6, 4}}), "overlaps ids");
    expect(segment_argmax(x, ids, indices, {.fill = 0}), "an index takes none");
    expect(segment_var(x, ids, y, {.correction = NAN}), "correction is NaN");
    expect(segment_std_backward(x, x, ids, y, {.correction = NAN}), "correction is NaN");
    expect(segment_var_backward(x, TensorView{in, {6, 3}}, ids, y), "dy has shape [6, 3]");
    expect(gather_segment_max(x, ids, ids, TensorView{out, {6, 3}}), "output has shape [6, 3]");

    const auto gradient = [&](const GatherGradientOptions& options) {
        return gather_segment_max_backward(x, x, ids, ids, y, options);
    };
    expect(gather_segment_mean_backward(x, x, ids, ids, TensorView{out, {5, 4}}),
           "dx has shape [5, 4]");
    expect(gradient({.source_plan = ids}), "source_plan has shape [6]");
    expect(gradient({.dweight = y}), "dweight is given, but no weight");
    expect(gradient({.weight = x, .dweight = TensorView{out, {6}}}), "but weight has shape [6, 4]");
    expect(gradient({.weight = x, .dweight = y}), "overlaps dx");
}

}  // namespace
}  // namespace ops::test
