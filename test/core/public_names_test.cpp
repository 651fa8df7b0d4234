// A template that nothing instantiates may not compile, so every `Device*` alias and workspace
// query is used here or in another test. PublicNames.cmake lists those that no test names.
#include <cstdint>

#include <gtest/gtest.h>

#include "ops/ops.hpp"

namespace ops::test {
namespace {

const TensorView<float> values{nullptr, {1, 1}};
const TensorView<float> line{nullptr, {1}};
const TensorView<std::int64_t> indices{nullptr, {1, 1}};
const TensorView<std::int64_t> ids{nullptr, {1}};

/// Asks a query that takes floating-point tensors alone, however many.
WorkspaceSize ask(const auto& query, const auto&... tensors) {
    if constexpr (requires { query(tensors...); }) {
        return query(tensors...);
    } else {
        static_assert(sizeof...(tensors) < 8, "this query needs a line of its own below");
        return ask(query, tensors..., values);
    }
}

template <class DeviceOp>
bool has_instances() {
    return !DeviceOperationInstanceFactory<DeviceOp>::GetInstances().empty();
}

#define EXPECT_ANSWER(...) EXPECT_EQ((__VA_ARGS__).status.message(), "")

TEST(PublicNames, ThoseThatNeedOnlyADtype) {
#include "public_names.inc"
}

TEST(PublicNames, DeviceOpsWithAFunctor) {
    EXPECT_TRUE((has_instances<DeviceReduceWithIndex<float, reduce::Max>>()));
    EXPECT_TRUE((has_instances<DeviceScanWithIndex<float, reduce::Max>>()));
    EXPECT_TRUE((has_instances<DeviceReduceBackward<float, reduce::Max>>()));
    EXPECT_TRUE((has_instances<DeviceScanBackward<float, reduce::Mul>>()));
    EXPECT_TRUE((has_instances<DeviceSegmentReduceBackward<float, reduce::Max>>()));
}

TEST(PublicNames, QueriesOfReductionsAndScans) {
    EXPECT_ANSWER(argmin_workspace_size(values, indices));
    EXPECT_ANSWER(reduction_workspace_size<reduce::Add>(values, values));
    EXPECT_ANSWER(reduce_with_index_workspace_size<reduce::Max>(values, values, indices));
    EXPECT_ANSWER(reduce_with_index_backward_workspace_size(values, indices, values));
    EXPECT_ANSWER(cummax_workspace_size(values, values, indices));
    EXPECT_ANSWER(cummin_workspace_size(values, values, indices));
    EXPECT_ANSWER(scan_workspace_size<reduce::Add>(values, values));
    EXPECT_ANSWER(scan_with_index_workspace_size<reduce::Max>(values, values, indices));
    EXPECT_ANSWER(logcumsumexp_backward_workspace_size(values, values, values));
}

TEST(PublicNames, QueriesOfSegmentOperations) {
    const TensorView<std::int64_t> plan{nullptr, {segment_plan_length(1, 1)}};
    EXPECT_ANSWER(plan_segments_workspace_size(ids, 1, plan));
    EXPECT_ANSWER(segment_reduce_workspace_size<reduce::Add>(values, ids, values));
    EXPECT_ANSWER(unsorted_segment_max_workspace_size(values, ids, values));
    EXPECT_ANSWER(unsorted_segment_mean_workspace_size(values, ids, values));
    EXPECT_ANSWER(unsorted_segment_logsumexp_workspace_size(values, ids, values));
    EXPECT_ANSWER(unsorted_segment_min_workspace_size(values, ids, values));
    EXPECT_ANSWER(unsorted_segment_prod_workspace_size(values, ids, values));
    EXPECT_ANSWER(unsorted_segment_sum_backward_workspace_size(values, ids, values));
    EXPECT_ANSWER(unsorted_segment_mean_backward_workspace_size(values, ids, values));
    EXPECT_ANSWER(unsorted_segment_prod_backward_workspace_size(values, values, ids, values));
    EXPECT_ANSWER(unsorted_segment_max_backward_workspace_size(values, values, ids, values));
    EXPECT_ANSWER(unsorted_segment_min_backward_workspace_size(values, values, ids, values));
    EXPECT_ANSWER(unsorted_segment_logsumexp_backward_workspace_size(values, values, ids, values));
    EXPECT_ANSWER(segment_argmax_workspace_size(values, ids, indices));
    EXPECT_ANSWER(segment_argmin_workspace_size(values, ids, indices));
    EXPECT_ANSWER(segment_var_workspace_size(values, ids, values));
    EXPECT_ANSWER(segment_std_workspace_size(values, ids, values));
    EXPECT_ANSWER(segment_var_backward_workspace_size(values, values, ids, values));
    EXPECT_ANSWER(segment_std_backward_workspace_size(values, values, ids, values));
    EXPECT_ANSWER(segment_softmax_workspace_size(values, ids, 1, values));
    EXPECT_ANSWER(segment_softmax_backward_workspace_size(values, values, ids, 1, values));
    EXPECT_ANSWER(gather_segment_sum_backward_workspace_size(values, values, ids, ids, line));
}

TEST(PublicNames, QueriesOfLossesAndDiagonals) {
    const LossOptions none{.reduction = LossReduction::none};
    EXPECT_ANSWER(loss_workspace_size(values, values, line, SoftMargin{}, none));
    EXPECT_ANSWER(loss_backward_workspace_size(values, values, line, values, SoftMargin{}, none));
    EXPECT_ANSWER(diag_workspace_size(line, values));
    EXPECT_ANSWER(diag_backward_workspace_size(values, line));
    EXPECT_ANSWER(diag_embed_workspace_size(line, values));
    EXPECT_ANSWER(diag_embed_backward_workspace_size(values, line));
    EXPECT_ANSWER(diagonal_workspace_size(values, line));
    EXPECT_ANSWER(diagonal_backward_workspace_size(line, values));
}

}  // namespace
}  // namespace ops::test
