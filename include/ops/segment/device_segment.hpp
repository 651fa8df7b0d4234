// The segment operations as device ops.
#pragma once

#include <cstdint>
#include <type_traits>

#include "ops/core/device_operation.hpp"
#include "ops/reduce/monoid.hpp"
#include "ops/segment/problem.hpp"

namespace ops {

namespace detail {

/// Stands for the mean where a functor would. It is none, because its identity is no value.
struct Averaging {};

template <class T, class Functor>
struct SegmentReduce {
    using Problem = SegmentProblem;
    using Signature = void(const InputTensor& data, const InputTensor& ids,
                           const OutputTensor& output, const SegmentOptions&);

    static Described<Problem> describe(const InputTensor& data, const InputTensor& ids,
                                       const OutputTensor& output, const SegmentOptions& options) {
        static_assert(sizeof(T) > 1, "segment reductions do not take i8");
        if constexpr (std::is_same_v<Functor, Averaging>) {
            static_assert(!std::is_integral_v<T>, "integers have no mean");
        } else {
            static_assert(reduce::WritableWith<Functor, InMemoryDataOperationEnum::Set, T>,
                          "a reduction sets its output: the functor must be compatible with Set");
        }
        return describe_segment_reduction(data, ids, output, options, dtype_of<T>);
    }
};

template <class T>
struct SegmentSumBackward {
    using Problem = SegmentLayout;
    using Signature = void(const InputTensor& dy, const InputTensor& ids, const OutputTensor& dx);

    static Described<Problem> describe(const InputTensor& dy, const InputTensor& ids,
                                       const OutputTensor& dx) {
        static_assert(sizeof(T) > 1, "segment reductions do not take i8");
        return describe_segment_gather(dy, ids, dx, dtype_of<T>);
    }
};

/// A template, so that only the files that make plans compile the sort.
template <class Word>
struct SegmentPlan {
    using Problem = SegmentPlanProblem;
    using Signature = void(const InputTensor& ids, std::int64_t segments, const OutputTensor& plan);

    static Described<Problem> describe(const InputTensor& ids, std::int64_t segments,
                                       const OutputTensor& plan) {
        return describe_segment_plan(ids, segments, plan);
    }
};

}  // namespace detail

/// `ops::segment_reduce<Functor>` on elements of `T` as a device op:
/// `MakeArgumentPointer(data, ids, output, options)`.
template <class T, class Functor>
using DeviceSegmentReduce =
    detail::DeviceOperation<detail::SegmentReduce<detail::element_t<T>, Functor>>;

/// `ops::unsorted_segment_mean` as a device op.
template <class T>
using DeviceSegmentMean = DeviceSegmentReduce<T, detail::Averaging>;

/// `ops::unsorted_segment_sum_backward` as a device op: `MakeArgumentPointer(dy, ids, dx)`.
template <class T>
using DeviceSegmentSumBackward =
    detail::DeviceOperation<detail::SegmentSumBackward<detail::element_t<T>>>;

}  // namespace ops
