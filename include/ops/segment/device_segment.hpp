// The segment operations as device ops.
#pragma once

#include <cstdint>
#include <type_traits>

#include "ops/core/device_operation.hpp"
#include "ops/reduce/functors.hpp"
#include "ops/reduce/log_add_exp.hpp"
#include "ops/reduce/monoid.hpp"
#include "ops/segment/edge_problem.hpp"
#include "ops/segment/problem.hpp"
#include "ops/segment/softmax_problem.hpp"

namespace ops {

namespace detail {

/// Stands for the mean where a functor would. It is none, because its identity is no value.
struct Averaging {};

template <class T>
constexpr ops_dtype float_dtype_of() {
    static_assert(!std::is_integral_v<T>, "this operation needs floating-point tensors");
    return dtype_of<T>;
}

/// The function that reduces segments with `Functor`.
template <class Functor>
constexpr const char* segment_function_name() {
    return std::is_same_v<Functor, reduce::Add>         ? "unsorted_segment_sum"
           : std::is_same_v<Functor, Averaging>         ? "unsorted_segment_mean"
           : std::is_same_v<Functor, reduce::Mul>       ? "unsorted_segment_prod"
           : std::is_same_v<Functor, reduce::Max>       ? "unsorted_segment_max"
           : std::is_same_v<Functor, reduce::Min>       ? "unsorted_segment_min"
           : std::is_same_v<Functor, reduce::LogAddExp> ? "unsorted_segment_logsumexp"
                                                        : "segment_reduce";
}

template <class T, class Functor>
struct SegmentReduce {
    using Problem = SegmentProblem;

    static Described<Problem> describe(const InputTensor& data, const InputTensor& ids,
                                       const OutputTensor& output, const SegmentOptions& options) {
        static_assert(sizeof(T) > 1, "segment reductions do not take i8");
        if constexpr (std::is_same_v<Functor, Averaging>) {
            static_assert(!std::is_integral_v<T>, "integers have no mean");
        } else {
            static_assert(check_functor<Functor, accumulator_t<T>>());
        }
        return describe_segment_reduction({segment_function_name<Functor>()}, data, ids,
                                          {"output", output, Role::output}, options, dtype_of<T>);
    }
};

template <class T>
struct SegmentSumBackward {
    using Problem = SegmentProblem;

    static Described<Problem> describe(const InputTensor& dy, const InputTensor& ids,
                                       const OutputTensor& dx,
                                       const SegmentGradientOptions& options = {}) {
        static_assert(sizeof(T) > 1, "segment reductions do not take i8");
        return describe_segment_gather(dy, ids, dx, options, dtype_of<T>);
    }
};

template <class T, class Functor>
struct SegmentReduceBackward {
    static_assert(is_any_of<Functor, reduce::Mul, reduce::Max, reduce::Min, reduce::LogAddExp>,
                  "the segment reduction with this functor has no gradient that reads the data");
    using Problem = SegmentGradientProblem;

    static Described<Problem> describe(const InputTensor& data, const InputTensor& dy,
                                       const InputTensor& ids, const OutputTensor& dx,
                                       const SegmentOptions& options) {
        constexpr const char* name =
            std::is_same_v<Functor, reduce::Mul>   ? "unsorted_segment_prod_backward"
            : std::is_same_v<Functor, reduce::Max> ? "unsorted_segment_max_backward"
            : std::is_same_v<Functor, reduce::Min> ? "unsorted_segment_min_backward"
                                                   : "unsorted_segment_logsumexp_backward";
        const Operand rows[] = {{"data", data}, {"dx", dx, Role::output}};
        auto described =
            describe_segment_gradient({name}, rows, dy, ids, options, float_dtype_of<T>());
        described.problem.extremum = extremum_of<Functor>;
        return described;
    }
};

template <class T>
struct SegmentMeanBackward {
    using Problem = SegmentGradientProblem;

    static Described<Problem> describe(const InputTensor& dy, const InputTensor& ids,
                                       const OutputTensor& dx, const SegmentOptions& options) {
        const Operand rows[] = {{"dx", dx, Role::output}};
        return describe_segment_gradient({"unsorted_segment_mean_backward"}, rows, dy, ids, options,
                                         float_dtype_of<T>());
    }
};

template <class T>
struct SegmentSoftmax {
    using Problem = SoftmaxProblem;

    static Described<Problem> describe(const InputTensor& data, const InputTensor& ids,
                                       std::int64_t segments, const OutputTensor& output,
                                       const SegmentOptions& options) {
        const Operand tensors[] = {{"data", data}, {"output", output, Role::output}};
        return describe_softmax({"segment_softmax"}, tensors, ids, segments, options,
                                float_dtype_of<T>());
    }
};

template <class T>
struct SegmentSoftmaxBackward {
    using Problem = SoftmaxProblem;

    static Described<Problem> describe(const InputTensor& y, const InputTensor& dy,
                                       const InputTensor& ids, std::int64_t segments,
                                       const OutputTensor& dx, const SegmentOptions& options) {
        const Operand tensors[] = {{"y", y}, {"dy", dy}, {"dx", dx, Role::output}};
        return describe_softmax({"segment_softmax_backward"}, tensors, ids, segments, options,
                                float_dtype_of<T>());
    }
};

template <class T>
struct GatherSegmentSum {
    using Problem = EdgeSumProblem;

    static Described<Problem> describe(const InputTensor& x, const InputTensor& sources,
                                       const InputTensor& ids, const OutputTensor& output,
                                       const GatherOptions& options) {
        if (options.fill) return {invalid("fill is set, but the sum of no edges is always 0")};
        return describe_edge_sum(x, sources, ids, output, options, float_dtype_of<T>());
    }
};

template <class T>
struct GatherSegmentSumBackward {
    using Problem = EdgeDotProblem;

    static Described<Problem> describe(const InputTensor& x, const InputTensor& dy,
                                       const InputTensor& sources, const InputTensor& ids,
                                       const OutputTensor& dweight,
                                       const SegmentGradientOptions& options = {}) {
        return describe_edge_dot(x, dy, sources, ids, dweight, options, float_dtype_of<T>());
    }
};

/// A template, so that only the files that make plans compile the sort.
template <class Word>
struct SegmentPlan {
    using Problem = SegmentPlanProblem;

    static Described<Problem> describe(const InputTensor& ids, std::int64_t segments,
                                       const OutputTensor& plan) {
        return describe_segment_plan(ids, segments, plan);
    }
};

#if defined(OPS_PRECOMPILED)
// The project's own build compiles the sort once, not for each dtype.
extern template Instances<SegmentPlan<std::int64_t>> instances<SegmentPlan<std::int64_t>>();
#endif

}  // namespace detail

/// `ops::segment_reduce<Functor>` on elements of `T` as a device op:
/// `MakeArgumentPointer(data, ids, output, options)`.
template <class T, class Functor>
using DeviceSegmentReduce =
    detail::DeviceOperation<detail::SegmentReduce<detail::element_t<T>, Functor>>;

/// `ops::unsorted_segment_mean` as a device op.
template <class T>
using DeviceSegmentMean = DeviceSegmentReduce<T, detail::Averaging>;

/// `ops::unsorted_segment_sum_backward` as a device op: `MakeArgumentPointer(dy, ids, dx,
/// options)`, where the options may be left out.
template <class T>
using DeviceSegmentSumBackward =
    detail::DeviceOperation<detail::SegmentSumBackward<detail::element_t<T>>>;

/// `ops::unsorted_segment_mean_backward` as a device op: `MakeArgumentPointer(dy, ids, dx,
/// options)`.
template <class T>
using DeviceSegmentMeanBackward =
    detail::DeviceOperation<detail::SegmentMeanBackward<detail::element_t<T>>>;

/// The gradient of the segment reduction with `Mul`, `Max`, `Min` or `LogAddExp` as a device op:
/// `MakeArgumentPointer(data, dy, ids, dx, options)`.
template <class T, class Functor>
using DeviceSegmentReduceBackward =
    detail::DeviceOperation<detail::SegmentReduceBackward<detail::element_t<T>, Functor>>;

/// `ops::segment_softmax` as a device op: `MakeArgumentPointer(data, ids, segments, output,
/// options)`.
template <class T>
using DeviceSegmentSoftmax = detail::DeviceOperation<detail::SegmentSoftmax<detail::element_t<T>>>;

/// `ops::segment_softmax_backward` as a device op:
/// `MakeArgumentPointer(y, dy, ids, segments, dx, options)`.
template <class T>
using DeviceSegmentSoftmaxBackward =
    detail::DeviceOperation<detail::SegmentSoftmaxBackward<detail::element_t<T>>>;

/// `ops::gather_segment_sum` as a device op: `MakeArgumentPointer(x, sources, ids, output,
/// options)`.
template <class T>
using DeviceGatherSegmentSum =
    detail::DeviceOperation<detail::GatherSegmentSum<detail::element_t<T>>>;

/// `ops::gather_segment_sum_backward` as a device op:
/// `MakeArgumentPointer(x, dy, sources, ids, dweight, options)`, where the options may be left out.
template <class T>
using DeviceGatherSegmentSumBackward =
    detail::DeviceOperation<detail::GatherSegmentSumBackward<detail::element_t<T>>>;

}  // namespace ops
