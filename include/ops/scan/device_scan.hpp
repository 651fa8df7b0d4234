// The scans as device ops.
#pragma once

#include <type_traits>

#include "ops/core/device_operation.hpp"
#include "ops/reduce/log_add_exp.hpp"
#include "ops/reduce/monoid.hpp"
#include "ops/scan/problem.hpp"
#include "ops/scan/recurrence_problem.hpp"

namespace ops {

namespace detail {

/// The name of a scan or of its gradient, in the errors that its kernels report.
template <class Functor>
constexpr const char* scan_name(bool is_gradient) {
    if (std::is_same_v<Functor, reduce::Add>) return "cumsum";
    if (std::is_same_v<Functor, reduce::Mul>) return is_gradient ? "cumprod_backward" : "cumprod";
    if (std::is_same_v<Functor, reduce::Max>) return is_gradient ? "cummax_backward" : "cummax";
    if (std::is_same_v<Functor, reduce::Min>) return is_gradient ? "cummin_backward" : "cummin";
    if (!std::is_same_v<Functor, reduce::LogAddExp>) return "scan";
    return is_gradient ? "logcumsumexp_backward" : "logcumsumexp";
}

template <class T, class Functor>
struct Scan {
    static_assert(check_functor<Functor, accumulator_t<T>>());
    static_assert(sizeof(T) > 1, "scans do not take i8");

    using Problem = ScanProblem<2>;

    static Described<Problem> describe(const InputTensor& x, const OutputTensor& y,
                                       const ScanOptions& options) {
        return describe_scan<2>(
            {{"x", x}, {"y", y, Role::in_place}}, dtype_of<T>,
            ScanRequest::of(scan_name<Functor>(false), options, scan_state_words<T, Functor>,
                            saves_checkpoints<Functor>));
    }
};

template <class T, class Functor>
struct ScanWithIndex {
    static_assert(reduce::ExtremeFunctor<Functor, accumulator_t<T>>,
                  "an index needs a functor that picks one of its operands");
    static_assert(sizeof(T) > 1, "scans do not take i8");

    using Problem = ScanProblem<3>;

    static Described<Problem> describe(const InputTensor& x, const OutputTensor& values,
                                       const OutputTensor& indices, const ScanOptions& options) {
        if (options.exclusive) {
            return {invalid("exclusive is set, but the first output would then have no index")};
        }
        return describe_scan<3>(
            {{"x", x}, {"values", values, Role::in_place}, {"indices", indices, Role::indices}},
            dtype_of<T>, ScanRequest::of(scan_name<Functor>(false), options, 3));
    }
};

template <class T, class Functor>
struct ScanBackward {
    static constexpr bool is_extreme = is_any_of<Functor, reduce::Max, reduce::Min>;
    static_assert(is_extreme || is_any_of<Functor, reduce::Mul, reduce::LogAddExp>,
                  "the scan with this functor has no gradient that reads x");
    static_assert(!std::is_integral_v<T>, "a gradient needs floating-point tensors");
    using Problem = ScanProblem<3>;

    static Described<Problem> describe(const InputTensor& x, const InputTensor& dy,
                                       const OutputTensor& dx, const ScanOptions& options) {
        if (is_extreme && options.exclusive) {
            return {invalid("exclusive is set, but a running extreme has no such form")};
        }
        auto described = describe_scan<3>(
            {{"x", x}, {"dy", dy}, {"dx", dx, Role::output}}, dtype_of<T>,
            ScanRequest::of_gradient(scan_name<Functor>(true), options, is_extreme ? 3 : 0,
                                     saves_checkpoints<Functor>));
        described.problem.extremum = extremum_of<Functor>;
        return described;
    }
};

/// If it `Mixes`, f32 gates may have a `b` of 16-bit floats.
template <class T, bool Mixes = always_mixes>
struct LinearRecurrence {
    static_assert(!std::is_integral_v<T>, "a recurrence needs floating-point tensors");
    using Problem = RecurrenceProblem;

    static Described<Problem> describe(const InputTensor& a, const InputTensor& b,
                                       const OutputTensor& h, const ScanOptions& options) {
        return describe_recurrence(a, b, h, options, dtype_of<T>, Mixes);
    }
};

template <class T, bool Mixes = always_mixes>
struct LinearRecurrenceBackward {
    static_assert(!std::is_integral_v<T>, "a recurrence needs floating-point tensors");
    using Problem = RecurrenceGradientProblem;

    static Described<Problem> describe(const InputTensor& a, const InputTensor& h,
                                       const InputTensor& dh, const OutputTensor& da,
                                       const OutputTensor& db,
                                       const RecurrenceGradientOptions& options) {
        return describe_recurrence_gradient(a, h, dh, da, db, options, dtype_of<T>, Mixes);
    }
};

/// Whether a recurrence with gates of `T` and inputs of `B` mixes.
template <class T, class B>
constexpr bool mixes_gates() {
    static_assert(
        dtype_of<B> == dtype_of<T> || (dtype_of<T> == OPS_F32 && is_float16<element_t<B>>),
        "b has the dtype of the gates, or 16 bits beside f32 gates");
    return always_mixes || dtype_of<B> != dtype_of<T>;
}

}  // namespace detail

/// The scan of elements of `T` with `Functor`, as a device op: `MakeArgumentPointer(x, y, options)`
/// takes what `ops::scan` takes.
template <class T, class Functor>
using DeviceScan = detail::DeviceOperation<detail::Scan<detail::element_t<T>, Functor>>;

/// `ops::scan_with_index` as a device op: `MakeArgumentPointer(x, values, indices, options)`.
template <class T, class Functor>
using DeviceScanWithIndex =
    detail::DeviceOperation<detail::ScanWithIndex<detail::element_t<T>, Functor>>;

/// `ops::logcumsumexp` as a device op.
template <class T>
using DeviceLogCumSumExp = DeviceScan<T, reduce::LogAddExp>;

/// The gradient of the scan with `Mul`, `Max`, `Min` or `LogAddExp` as a device op:
/// `MakeArgumentPointer(x, dy, dx, options)`.
template <class T, class Functor>
using DeviceScanBackward =
    detail::DeviceOperation<detail::ScanBackward<detail::element_t<T>, Functor>>;

/// `ops::logcumsumexp_backward` as a device op.
template <class T>
using DeviceLogCumSumExpBackward = DeviceScanBackward<T, reduce::LogAddExp>;

/// `ops::linear_recurrence` as a device op, where b has elements of `B`:
/// `MakeArgumentPointer(a, b, h, options)`.
template <class T, class B = T>
using DeviceLinearRecurrence = detail::DeviceOperation<
    detail::LinearRecurrence<detail::element_t<T>, detail::mixes_gates<T, B>()>>;

/// `ops::linear_recurrence_backward` as a device op:
/// `MakeArgumentPointer(a, h, dh, da, db, options)`.
template <class T, class B = T>
using DeviceLinearRecurrenceBackward = detail::DeviceOperation<
    detail::LinearRecurrenceBackward<detail::element_t<T>, detail::mixes_gates<T, B>()>>;

}  // namespace ops
