// The segment operations as one call each. Every call checks its arguments, puts its work on the
// stream and returns; on an error nothing is written. Each `_workspace_size` twin takes the same
// arguments, whose data pointers may then be null.
#pragma once

#include <cstdint>

#include "ops/reduce/log_add_exp.hpp"
#include "ops/segment/device_segment.hpp"

namespace ops {

namespace detail {

template <class From, class Id, class To>
constexpr auto segment_element() {
    static_assert(dtype_of<From> == dtype_of<To>, "the data and the output must have one dtype");
    static_assert(dtype_of<Id> == OPS_I32 || dtype_of<Id> == OPS_I64,
                  "ids are 32- or 64-bit integers");
    return element_t<From>{};
}

// `Way` is `Call` or `Query`.
template <class Way, class Functor>
struct SegmentFunction {
    template <class X, class Id, class Y>
    [[nodiscard]] auto operator()(const TensorView<X>& data, const TensorView<Id>& ids,
                                  const TensorView<Y>& output, const SegmentOptions& options = {},
                                  const Execution& execution = {}) const {
        using Operation = SegmentReduce<decltype(segment_element<X, Id, Y>()), Functor>;
        return Way::template of<Operation>(execution, data, ids, output, options);
    }
};

template <class Way>
struct SegmentBackwardFunction {
    template <class Y, class Id, class X>
    [[nodiscard]] auto operator()(const TensorView<Y>& dy, const TensorView<Id>& ids,
                                  const TensorView<X>& dx, const Execution& execution = {}) const {
        using Operation = SegmentSumBackward<decltype(segment_element<Y, Id, X>())>;
        return Way::template of<Operation>(execution, dy, ids, dx);
    }
};

template <class Way>
struct SegmentPlanFunction {
    template <class Id, class Word>
    [[nodiscard]] auto operator()(const TensorView<Id>& ids, std::int64_t segments,
                                  const TensorView<Word>& plan,
                                  const Execution& execution = {}) const {
        static_assert(dtype_of<Word> == OPS_I64, "a plan holds 64-bit integers");
        using Operation = SegmentPlan<decltype(segment_element<Word, Id, Word>())>;
        return Way::template of<Operation>(execution, ids, segments, plan);
    }
};

}  // namespace detail

/// `segment_reduce<Functor>(data, ids, output, options, execution)` reduces into `output[s]` every
/// `data[i]` whose `ids[i]` is s, with any associative and commutative `reduce::Functor`. The shape
/// of `ids` is the start of that of `data`, and `output` has the number of segments and then the
/// rest. An id that names no segment is dropped, and an empty segment gets the identity.
template <class Functor>
inline constexpr detail::SegmentFunction<detail::Call, Functor> segment_reduce{};
template <class Functor>
inline constexpr detail::SegmentFunction<detail::Query, Functor> segment_reduce_workspace_size{};

/// `plan_segments(ids, segments, plan, execution)` sorts the ids once, for any number of calls with
/// `{.plan = plan}`. `plan` is a dense i64 vector of `segment_plan_length`. What it holds may
/// differ between releases, so it is not for storing.
inline constexpr detail::SegmentPlanFunction<detail::Call> plan_segments{};
inline constexpr detail::SegmentPlanFunction<detail::Query> plan_segments_workspace_size{};

/// `unsorted_segment_sum_backward(dy, ids, dx, execution)` sets `dx[i]` to `dy[ids[i]]`, bit for
/// bit, or to 0 if that id is dropped.
inline constexpr detail::SegmentBackwardFunction<detail::Call> unsorted_segment_sum_backward{};
inline constexpr detail::SegmentBackwardFunction<detail::Query>
    unsorted_segment_sum_backward_workspace_size{};

// The rest are called as `segment_reduce` is.

/// The sum of each segment. Integers wrap.
inline constexpr auto unsorted_segment_sum = segment_reduce<reduce::Add>;
inline constexpr auto unsorted_segment_sum_workspace_size =
    segment_reduce_workspace_size<reduce::Add>;

/// The mean of each segment, for floating-point tensors. That of an empty one is 0.
inline constexpr auto unsorted_segment_mean = segment_reduce<detail::Averaging>;
inline constexpr auto unsorted_segment_mean_workspace_size =
    segment_reduce_workspace_size<detail::Averaging>;

/// The product of each segment. Integers wrap.
inline constexpr auto unsorted_segment_prod = segment_reduce<reduce::Mul>;
inline constexpr auto unsorted_segment_prod_workspace_size =
    segment_reduce_workspace_size<reduce::Mul>;

/// The largest of each segment. That of an empty one is -inf, or the lowest integer.
inline constexpr auto unsorted_segment_max = segment_reduce<reduce::Max>;
inline constexpr auto unsorted_segment_max_workspace_size =
    segment_reduce_workspace_size<reduce::Max>;

/// The smallest of each segment. That of an empty one is +inf, or the highest integer.
inline constexpr auto unsorted_segment_min = segment_reduce<reduce::Min>;
inline constexpr auto unsorted_segment_min_workspace_size =
    segment_reduce_workspace_size<reduce::Min>;

/// ln Σ exp(x) over each segment, for floating-point tensors, without overflow.
inline constexpr auto unsorted_segment_logsumexp = segment_reduce<reduce::LogAddExp>;
inline constexpr auto unsorted_segment_logsumexp_workspace_size =
    segment_reduce_workspace_size<reduce::LogAddExp>;

}  // namespace ops
