// The scans as device ops.
#pragma once

#include <type_traits>

#include "ops/core/device_operation.hpp"
#include "ops/reduce/log_add_exp.hpp"
#include "ops/reduce/monoid.hpp"
#include "ops/scan/problem.hpp"

namespace ops {

namespace detail {

template <class T, class Functor>
struct Scan {
    static_assert(check_functor<Functor, accumulator_t<T>>());
    static_assert(sizeof(T) > 1, "scans do not take i8");

    using Problem = ScanProblem<2>;

    static Described<Problem> describe(const InputTensor& x, const OutputTensor& y,
                                       const ScanOptions& options) {
        return describe_scan<2>({{"x", x}, {"y", y, Role::in_place}}, dtype_of<T>,
                                ScanRequest::of(options, scan_state_words<T, Functor>));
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
            dtype_of<T>, ScanRequest::of(options, 3));
    }
};

template <class T>
struct LogCumSumExpBackward {
    using Problem = ScanProblem<3>;

    static Described<Problem> describe(const InputTensor& x, const InputTensor& dy,
                                       const OutputTensor& dx, const ScanOptions& options) {
        if (options.initial || options.final) {
            return {invalid(options.initial ? "initial" : "final",
                            " is set, but this gradient takes no state")};
        }
        return describe_scan<3>({{"x", x}, {"dy", dy}, {"dx", dx, Role::output}}, dtype_of<T>,
                                ScanRequest::of(options));
    }
};

template <class T>
struct LinearRecurrence {
    using Problem = ScanProblem<3>;

    static Described<Problem> describe(const InputTensor& a, const InputTensor& b,
                                       const OutputTensor& h, const ScanOptions& options) {
        static_assert(!std::is_integral_v<T>, "a recurrence needs floating-point tensors");
        if (options.exclusive) {
            return {invalid("exclusive is set, but a recurrence has no such form")};
        }
        return describe_scan<3>({{"a", a}, {"b", b}, {"h", h, Role::in_place}}, dtype_of<T>,
                                ScanRequest::of(options));
    }
};

template <class T>
struct LinearRecurrenceBackward {
    using Problem = ScanProblem<5>;

    static Described<Problem> describe(const InputTensor& a, const InputTensor& h,
                                       const InputTensor& dh, const OutputTensor& da,
                                       const OutputTensor& db,
                                       const RecurrenceGradientOptions& options) {
        static_assert(!std::is_integral_v<T>, "a recurrence needs floating-point tensors");
        return describe_scan<5>(
            {{"a", a}, {"h", h}, {"dh", dh}, {"da", da, Role::output}, {"db", db, Role::output}},
            dtype_of<T>, ScanRequest::of(options));
    }
};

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

/// `ops::logcumsumexp_backward` as a device op: `MakeArgumentPointer(x, dy, dx, options)`.
template <class T>
using DeviceLogCumSumExpBackward =
    detail::DeviceOperation<detail::LogCumSumExpBackward<detail::element_t<T>>>;

/// `ops::linear_recurrence` as a device op: `MakeArgumentPointer(a, b, h, options)`.
template <class T>
using DeviceLinearRecurrence =
    detail::DeviceOperation<detail::LinearRecurrence<detail::element_t<T>>>;

/// `ops::linear_recurrence_backward` as a device op:
/// `MakeArgumentPointer(a, h, dh, da, db, options)`.
template <class T>
using DeviceLinearRecurrenceBackward =
    detail::DeviceOperation<detail::LinearRecurrenceBackward<detail::element_t<T>>>;

}  // namespace ops
