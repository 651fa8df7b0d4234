// The operations whose instances this build holds, for the C API and the profiler.
//
// Each `for_each_<family>(visit)` calls `visit(Listed<Operation>{...})` once for each function and
// dtype, or never if the build leaves the family out.
#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

#include "ops/ops.hpp"

namespace ops::detail {

template <class Operation>
struct Listed {
    std::string_view name;
    ops_dtype dtype;
    ops_dtype accumulator = dtype;  // which a reduction can write too
};

/// Calls `action` with a value of each element type whose instances this build holds.
template <class Action>
void for_each_built_element([[maybe_unused]] const Action& action) {
#if defined(OPS_WITH_F32)
    action(float{});
#endif
#if defined(OPS_WITH_F16)
    action(half{});
#endif
#if defined(OPS_WITH_BF16)
    action(bfloat16{});
#endif
#if defined(OPS_WITH_F64)
    action(double{});
#endif
#if defined(OPS_WITH_I8)
    action(std::int8_t{});
#endif
#if defined(OPS_WITH_I32)
    action(std::int32_t{});
#endif
#if defined(OPS_WITH_I64)
    action(std::int64_t{});
#endif
}

/// An entry for elements of `T` that are combined as `Value`.
template <class Operation, class T, class Value = accumulator_t<T>>
Listed<Operation> listed(std::string_view name) {
    return {name, dtype_of<T>, dtype_of<Value>};
}

template <class Functor, class T, class Value = accumulator_t<T>, bool Averages = false>
auto listed_reduction(std::string_view name) {
    return listed<Reduce<T, Value, Functor, Averages>, T, Value>(name);
}

void for_each_reduction([[maybe_unused]] const auto& visit) {
#if defined(OPS_WITH_REDUCE)
    for_each_built_element([&]<class T>(T /*element*/) {
        visit(listed_reduction<reduce::Add, T>("sum"));
        visit(listed_reduction<reduce::Mul, T>("prod"));
        visit(listed_reduction<reduce::Max, T>("amax"));
        visit(listed_reduction<reduce::Min, T>("amin"));
        visit(listed_reduction<reduce::AMax, T>("abs_max"));
        visit(listed_reduction<reduce::AbsAdd, T>("norm1"));
        visit(listed<ReduceWithIndex<T, reduce::Max>, T>("argmax"));
        visit(listed<ReduceWithIndex<T, reduce::Min>, T>("argmin"));
        visit(listed<ReduceWithIndex<T, reduce::Max>, T>("max_with_index"));
        visit(listed<ReduceWithIndex<T, reduce::Min>, T>("min_with_index"));
        if constexpr (!std::is_integral_v<T>) {
            visit(listed_reduction<reduce::Add, T, accumulator_t<T>, true>("mean"));
            visit(listed_reduction<reduce::Hypot, T>("norm2"));
            visit(listed_reduction<reduce::LogAddExp, T>("logsumexp"));
        } else if constexpr (sizeof(T) < 8) {
            visit(listed_reduction<reduce::Add, T, std::int64_t>("sum"));
            visit(listed_reduction<reduce::Mul, T, std::int64_t>("prod"));
        }
        if constexpr (std::is_same_v<T, float>) {
            visit(listed_reduction<reduce::Add, T, double>("sum"));
            visit(listed_reduction<reduce::Add, T, double, true>("mean"));
        }
    });
#endif
}

void for_each_scan([[maybe_unused]] const auto& visit) {
#if defined(OPS_WITH_SCAN)
    for_each_built_element([&]<class T>(T /*element*/) {
        if constexpr (sizeof(T) > 1) {
            visit(listed<Scan<T, reduce::Add>, T>("cumsum"));
            visit(listed<Scan<T, reduce::Mul>, T>("cumprod"));
            visit(listed<ScanWithIndex<T, reduce::Max>, T>("cummax"));
            visit(listed<ScanWithIndex<T, reduce::Min>, T>("cummin"));
        }
        if constexpr (!std::is_integral_v<T>) {
            visit(listed<Scan<T, reduce::LogAddExp>, T>("logcumsumexp"));
            visit(listed<LogCumSumExpBackward<T>, T>("logcumsumexp_backward"));
            visit(listed<LinearRecurrence<T>, T>("linear_recurrence"));
            visit(listed<LinearRecurrenceBackward<T>, T>("linear_recurrence_backward"));
        }
    });
#endif
}

void for_each_segment_operation([[maybe_unused]] const auto& visit) {
#if defined(OPS_WITH_SEGMENT)
    for_each_built_element([&]<class T>(T /*element*/) {
        if constexpr (sizeof(T) > 1) {
            visit(listed<SegmentReduce<T, reduce::Add>, T>("unsorted_segment_sum"));
            visit(listed<SegmentReduce<T, reduce::Mul>, T>("unsorted_segment_prod"));
            visit(listed<SegmentReduce<T, reduce::Max>, T>("unsorted_segment_max"));
            visit(listed<SegmentReduce<T, reduce::Min>, T>("unsorted_segment_min"));
            visit(listed<SegmentSumBackward<T>, T>("unsorted_segment_sum_backward"));
        }
        if constexpr (!std::is_integral_v<T>) {
            visit(listed<SegmentReduce<T, Averaging>, T>("unsorted_segment_mean"));
            visit(listed<SegmentReduce<T, reduce::LogAddExp>, T>("unsorted_segment_logsumexp"));
            visit(listed<SegmentSoftmax<T>, T>("segment_softmax"));
            visit(listed<SegmentSoftmaxBackward<T>, T>("segment_softmax_backward"));
            visit(listed<GatherSegmentSum<T>, T>("gather_segment_sum"));
            visit(listed<GatherSegmentSumBackward<T>, T>("gather_segment_sum_backward"));
        }
    });
    for (const ops_dtype ids : {OPS_I32, OPS_I64}) {
        visit(Listed<SegmentPlan<std::int64_t>>{"plan_segments", ids});
    }
#endif
}

void for_each_loss([[maybe_unused]] const auto& visit) {
#if defined(OPS_WITH_LOSS)
    for_each_built_element([&]<class T>(T /*element*/) {
        if constexpr (!std::is_integral_v<T>) {
            visit(listed<Loss<T, SoftMargin>, T, T>("multilabel_soft_margin_loss"));
            visit(
                listed<LossBackward<T, SoftMargin>, T, T>("multilabel_soft_margin_loss_backward"));
        }
    });
#endif
}

void for_each_diagonal([[maybe_unused]] const auto& visit) {
#if defined(OPS_WITH_DIAGONAL)
    for_each_built_element([&]<class T>(T /*element*/) {
        for (const char* name : {"diag", "diagonal", "diag_embed", "diagflat"}) {
            visit(listed<Diagonal<sizeof(T), true>, T, T>(name));
        }
        for (const char* name :
             {"diag_backward", "diagonal_backward", "diag_embed_backward", "diagflat_backward"}) {
            visit(listed<Diagonal<sizeof(T), false>, T, T>(name));
        }
    });
#endif
}

void for_each_operation(const auto& visit) {
    for_each_reduction(visit);
    for_each_scan(visit);
    for_each_segment_operation(visit);
    for_each_loss(visit);
    for_each_diagonal(visit);
}

}  // namespace ops::detail
