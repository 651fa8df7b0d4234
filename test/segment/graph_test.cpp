// The segment softmax, the sum of gathered rows, and their gradients.
#include <cstdint>
#include <vector>

#include "ops/segment.hpp"
#include "test/support/arguments.hpp"

namespace ops::test {
namespace {

TEST(GatherSegmentSum, ItsWorkspaceIsASmallPartOfTheMessages) {
    constexpr std::int64_t edges = 114'615'892;
    constexpr std::int64_t nodes = 232'965;
    const TensorView<float> x{nullptr, {nodes, 602}};
    const TensorView<std::int32_t> ends{nullptr, {edges}};
    const TensorView<std::int64_t> plan{nullptr, {segment_plan_length(edges, nodes)}};
    const auto [status, bytes] =
        gather_segment_sum_workspace_size(x, ends, ends, x, {.plan = plan});
    ASSERT_TRUE(status.ok()) << status.message();
    EXPECT_LE(bytes, edges * 602 * sizeof(float) / 120);
}

using GraphArguments = ArgumentsTest;

TEST_F(GraphArguments, AreChecked) {
    const DeviceBuffer<std::int32_t> memory(std::vector<std::int32_t>(6));
    const TensorView ids{memory.data(), {6}};
    const TensorView x{in, {6, 4}};
    const TensorView y{out, {6, 4}};
    expect(segment_softmax(x, ids, -1, y), "segments is -1");
    expect(segment_softmax(x, ids, 2, TensorView{out, {2, 4}}), "output has shape [2, 4]");
    expect(segment_softmax(y, ids, 2, y), "overlaps data");
    expect(segment_softmax(x, ids, std::int64_t{1} << 37, y), "overflows");
    expect(segment_softmax_backward(x, ids, ids, 2, y), "dy has dtype i32");
    expect(gather_segment_sum(x, x, ids, y), "sources has dtype f32");
    expect(gather_segment_sum(x, TensorView{memory.data(), {5}}, ids, y), "vectors of one length");
    expect(gather_segment_sum(TensorView{in, {}}, ids, ids, y), "x has rank 0");
    expect(gather_segment_sum(x, ids, ids, TensorView{out, {6, 3}}), "output has shape [6, 3]");
    expect(gather_segment_sum(x, ids, ids, y, {.weight = TensorView{in, {4}}}),
           "weight has shape [4]");
    expect(gather_segment_sum(y, ids, ids, y), "overlaps x");
    expect(gather_segment_sum_backward(x, x, ids, ids, TensorView{out, {6, 1, 1}}),
           "dweight has shape [6, 1, 1]");
}

}  // namespace
}  // namespace ops::test
