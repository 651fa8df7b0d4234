// The scans as device ops.
#pragma once

#include "ops/core/device_operation.hpp"
#include "ops/reduce/log_add_exp.hpp"
#include "ops/reduce/monoid.hpp"
#include "ops/scan/problem.hpp"

namespace ops {

namespace detail {

template <class T, class Functor>
struct Scan {
    static_assert(reduce::WritableWith<Functor, InMemoryDataOperationEnum::Set, T>,
                  "a scan sets its output: the functor must be compatible with Set");
    static_assert(sizeof(T) > 1, "scans do not take i8");

    using Problem = ScanProblem<2>;
    using Signature = void(const InputTensor& x, const OutputTensor& y, const ScanOptions&);

    static Described<Problem> describe(const InputTensor& x, const OutputTensor& y,
                                       const ScanOptions& options) {
        return describe_scan<2>({{"x", x}, {"y", y, Role::in_place}}, dtype_of<T>, options);
    }
};

template <class T, class Functor>
struct ScanWithIndex {
    static_assert(reduce::ExtremeFunctor<Functor, accumulator_t<T>>,
                  "an index needs a functor that picks one of its operands");
    static_assert(sizeof(T) > 1, "scans do not take i8");

    using Problem = ScanProblem<3>;
    using Signature = void(const InputTensor& x, const OutputTensor& values,
                           const OutputTensor& indices, const ScanOptions&);

    static Described<Problem> describe(const InputTensor& x, const OutputTensor& values,
                                       const OutputTensor& indices, const ScanOptions& options) {
        if (options.exclusive) {
            return {invalid("exclusive is set, but the first output would then have no index")};
        }
        return describe_scan<3>(
            {{"x", x}, {"values", values, Role::in_place}, {"indices", indices, Role::indices}},
            dtype_of<T>, options);
    }
};

template <class T>
struct LogCumSumExpBackward {
    using Problem = ScanProblem<3>;
    using Signature = void(const InputTensor& x, const InputTensor& dy, const OutputTensor& dx,
                           const ScanOptions&);

    static Described<Problem> describe(const InputTensor& x, const InputTensor& dy,
                                       const OutputTensor& dx, const ScanOptions& options) {
        return describe_scan<3>({{"x", x}, {"dy", dy}, {"dx", dx, Role::output}}, dtype_of<T>,
                                options);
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

}  // namespace ops
