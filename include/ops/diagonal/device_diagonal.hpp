// The diagonal functions as device ops.
#pragma once

#include "ops/core/device_operation.hpp"
#include "ops/diagonal/problem.hpp"

namespace ops {

namespace detail {

template <int ElementSize, bool Forward>
struct Diagonal {
    using Problem = DiagonalProblem;

    static Described<Problem> describe(DiagonalFunction function, const InputTensor& input,
                                       const OutputTensor& output, const DiagonalOptions& options) {
        const Operand read{Forward ? "x" : "dy", input};
        const Operand written{Forward ? "y" : "dx", output, Role::output};
        return describe_diagonal(function, Forward ? read : written, Forward ? written : read,
                                 options, ElementSize);
    }
};

}  // namespace detail

/// The diagonal functions on elements of `T`, as a device op: `MakeArgumentPointer(function, x, y,
/// options)`. All dtypes of one size share it.
template <class T>
using DeviceDiagonal = detail::DeviceOperation<detail::Diagonal<dtype_size(dtype_of<T>), true>>;

/// Their gradients: `MakeArgumentPointer(function, dy, dx, options)`.
template <class T>
using DeviceDiagonalBackward =
    detail::DeviceOperation<detail::Diagonal<dtype_size(dtype_of<T>), false>>;

}  // namespace ops
