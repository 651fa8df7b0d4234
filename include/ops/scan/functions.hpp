// The scans as one call each.
#pragma once

#include "ops/scan/device_scan.hpp"

namespace ops {

namespace detail {

template <class First, class... Others>
constexpr auto common_element() {
    static_assert(((dtype_of<First> == dtype_of<Others>) && ...),
                  "the tensors of a scan must have one dtype");
    return element_t<First>{};
}

template <class... Ts>
using common_element_t = decltype(common_element<Ts...>());

template <class Way, class Functor>
struct ScanFunction {
    template <class X, class Y>
    [[nodiscard]] auto operator()(const TensorView<X>& x, const TensorView<Y>& y,
                                  const ScanOptions& options = {},
                                  const Execution& execution = {}) const {
        return Way::template of<Scan<common_element_t<X, Y>, Functor>>(execution, x, y, options);
    }
};

template <class Way, class Functor>
struct ScanWithIndexFunction {
    template <class X, class Y, class Index>
    [[nodiscard]] auto operator()(const TensorView<X>& x, const TensorView<Y>& values,
                                  const TensorView<Index>& indices, const ScanOptions& options = {},
                                  const Execution& execution = {}) const {
        static_assert(dtype_of<Index> == OPS_I64, "indices are 64-bit integers");
        using Operation = ScanWithIndex<common_element_t<X, Y>, Functor>;
        return Way::template of<Operation>(execution, x, values, indices, options);
    }
};

template <class Way, class Functor>
struct ScanBackwardFunction {
    template <class X, class Dy, class Dx>
    [[nodiscard]] auto operator()(const TensorView<X>& x, const TensorView<Dy>& dy,
                                  const TensorView<Dx>& dx, const ScanOptions& options = {},
                                  const Execution& execution = {}) const {
        using Operation = ScanBackward<common_element_t<X, Dy, Dx>, Functor>;
        return Way::template of<Operation>(execution, x, dy, dx, options);
    }
};

template <class Way>
struct RecurrenceFunction {
    template <class A, class B, class H>
    [[nodiscard]] auto operator()(const TensorView<A>& a, const TensorView<B>& b,
                                  const TensorView<H>& h, const ScanOptions& options = {},
                                  const Execution& execution = {}) const {
        using Operation = LinearRecurrence<common_element_t<A, H>, mixes_gates<A, B>()>;
        return Way::template of<Operation>(execution, a, b, h, options);
    }
};

template <class Way>
struct RecurrenceBackwardFunction {
    template <class A, class H, class Dh, class Da, class Db>
    [[nodiscard]] auto operator()(const TensorView<A>& a, const TensorView<H>& h,
                                  const TensorView<Dh>& dh, const TensorView<Da>& da,
                                  const TensorView<Db>& db,
                                  const RecurrenceGradientOptions& options = {},
                                  const Execution& execution = {}) const {
        using Operation =
            LinearRecurrenceBackward<common_element_t<A, H, Dh, Da>, mixes_gates<A, Db>()>;
        return Way::template of<Operation>(execution, a, h, dh, da, db, options);
    }
};

}  // namespace detail

/// `scan<Functor>(x, y, options, execution)` writes y_j = x_0 ∘ … ∘ x_j along `options.dim`, where
/// ∘ is any associative `reduce::Functor`. `y` has the shape and dtype of `x`, and may be `x`
/// itself.
template <class Functor>
inline constexpr detail::ScanFunction<detail::Call, Functor> scan{};
template <class Functor>
inline constexpr detail::ScanFunction<detail::Query, Functor> scan_workspace_size{};

/// `cumsum(x, y, options, execution)` is `scan<reduce::Add>`. Integers wrap.
OPS_ONE_CALL(cumsum, ScanFunction, reduce::Add);

/// `cumprod(x, y, options, execution)` is `scan<reduce::Mul>`. Integers wrap.
OPS_ONE_CALL(cumprod, ScanFunction, reduce::Mul);

/// `scan_with_index<Functor>(x, values, indices, options, execution)` writes the running extreme
/// and its position along `options.dim`: that of the last NaN visited, or else of the last tie.
/// `values` may be `x` itself. It is an error to set `options.exclusive`. Its state is always of
/// `scan_state_t`, with a last dim of 3: the extreme, its index, and the index of the next step.
template <class Functor>
inline constexpr detail::ScanWithIndexFunction<detail::Call, Functor> scan_with_index{};
template <class Functor>
inline constexpr detail::ScanWithIndexFunction<detail::Query, Functor>
    scan_with_index_workspace_size{};

/// `cummax(x, values, indices, options, execution)` is `scan_with_index<reduce::Max>`.
OPS_ONE_CALL(cummax, ScanWithIndexFunction, reduce::Max);

/// `cummin(x, values, indices, options, execution)` is `scan_with_index<reduce::Min>`.
OPS_ONE_CALL(cummin, ScanWithIndexFunction, reduce::Min);

/// `logcumsumexp(x, y, options, execution)` is `scan<reduce::LogAddExp>`: y_j = ln Σ_{i≤j}
/// exp(x_i), for floating-point tensors, at any length and without overflow.
OPS_ONE_CALL(logcumsumexp, ScanFunction, reduce::LogAddExp);

/// `logcumsumexp_backward(x, dy, dx, options, execution)` writes dx_i = Σ_{j≥i} dy_j · exp(x_i -
/// y_j), with the forward call's options. It works from `x`, because a saved `y` has lost digits
/// that it needs. `dx` is 0 where `x` is -inf, and may overlap neither input. Given the
/// `options.saved` that the forward call wrote, it reads long lines once.
OPS_ONE_CALL(logcumsumexp_backward, ScanBackwardFunction, reduce::LogAddExp);

/// `cumprod_backward(x, dy, dx, options, execution)` sums, over the outputs that hold x_i, dy times
/// their other factors. A dy of 0 adds nothing, even if those are not finite.
OPS_ONE_CALL(cumprod_backward, ScanBackwardFunction, reduce::Mul);

/// `cummax_backward(x, dy, dx, options, execution)` and `cummin_backward` add each dy at the index
/// that the forward call returns, which they find again from `x`.
OPS_ONE_CALL(cummax_backward, ScanBackwardFunction, reduce::Max);
OPS_ONE_CALL(cummin_backward, ScanBackwardFunction, reduce::Min);

/// `linear_recurrence(a, b, h, options, execution)` writes h_t = a_t · h_{t-1} + b_t along
/// `options.dim`, from `options.initial` or else from 0. The tensors have one shape and one
/// floating-point dtype, but `b` may have 16 bits beside f32. `h` may be `a` or `b` itself. It
/// cannot be `exclusive`.
OPS_ONE_CALL(linear_recurrence, RecurrenceFunction);

/// `linear_recurrence_backward(a, h, dh, da, db, options, execution)` writes the gradients of a
/// recurrence, from its `a`, its result `h` and that result's gradient, in one pass. `db` has the
/// dtype of b. Where `da` has strides of 0, as a broadcast `a` has, a second pass sums it.
OPS_ONE_CALL(linear_recurrence_backward, RecurrenceBackwardFunction);

}  // namespace ops
