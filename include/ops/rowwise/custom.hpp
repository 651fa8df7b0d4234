// A user's own row-wise operation: its contract, its function and its device op.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "ops/core/assignable.hpp"
#include "ops/core/device_operation.hpp"
#include "ops/reduce/contract.hpp"
#include "ops/rowwise/problem.hpp"

namespace ops {

/// What `rowwise` runs, in the accumulator type `T`. Each row is reduced by the commutative
/// `Op::Functor`. `op.finish(total, length)` makes any value of that, and `op(x, value)` is the
/// result for an element. With `op.before(x)`, that is reduced in place of x. It may hold data,
/// which is copied to the device.
template <class Op, class T>
concept RowwiseOperation =
    std::is_trivially_copyable_v<Op> && reduce::Functor<typename Op::Functor, T> &&
    requires(const Op op, T x, std::int64_t length) {
        { op(x, op.finish(x, length)) } -> std::convertible_to<T>;
    };

namespace detail {

template <class Op>
struct RowwiseProblem : RowProblem {
    Assignable<Op> op;
};

template <class T, class Op>
struct Rowwise {
    static_assert(RowwiseOperation<Op, accumulator_t<T>>,
                  "a row-wise operation is trivially copyable, and has a Functor, "
                  "finish(total, length) and operator()(x, finished)");
    static_assert(check_functor<typename Op::Functor, accumulator_t<T>>());

    using Problem = RowwiseProblem<Op>;

    static Described<Problem> describe(const InputTensor& x, const OutputTensor& y, const Op& op,
                                       const RowwiseOptions& options) {
        RowArguments arguments({"x", x}, row_dtype<T>(), options.dim);
        arguments.write(of_y, "y", y);
        return arguments.describe(Problem{{}, op});
    }
};

template <class Way>
struct RowwiseFunction {
    template <class X, class Y, class Op>
    [[nodiscard]] auto operator()(const TensorView<X>& x, const TensorView<Y>& y, const Op& op,
                                  const RowwiseOptions& options = {},
                                  const Execution& execution = {}) const {
        static_assert(dtype_of<X> == dtype_of<Y>, "x and y must have one dtype");
        return Way::template of<Rowwise<element_t<X>, Op>>(execution, x, y, op, options);
    }
};

}  // namespace detail

/// `rowwise(x, y, op, options, execution)` runs a `RowwiseOperation` on the kernels of `softmax`.
OPS_ONE_CALL(rowwise, RowwiseFunction);

/// The same as a device op: `MakeArgumentPointer(x, y, op, options)`.
template <class T, class Op>
using DeviceRowwise = detail::DeviceOperation<detail::Rowwise<detail::element_t<T>, Op>>;

}  // namespace ops
