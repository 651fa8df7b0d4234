// The scans as one call each. Every call checks its arguments, puts its work on the stream and
// returns; on an error nothing is written.
#pragma once

#include <type_traits>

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

// `Way` is `Call` or `Query`.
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

template <class Way>
struct RecurrenceFunction {
    template <class A, class B, class H>
    [[nodiscard]] auto operator()(const TensorView<A>& a, const TensorView<B>& b,
                                  const TensorView<H>& h, const ScanOptions& options = {},
                                  const Execution& execution = {}) const {
        using Operation = LinearRecurrence<common_element_t<A, B, H>>;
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
        using Operation = LinearRecurrenceBackward<common_element_t<A, H, Dh, Da, Db>>;
        return Way::template of<Operation>(execution, a, h, dh, da, db, options);
    }
};

}  // namespace detail

/// y_j = x_0 ∘ x_1 ∘ … ∘ x_j along `options.dim`, where ∘ is any associative `reduce::Functor`.
/// `y` has the shape and dtype of `x`, and may be `x` itself.
template <class Functor, class X, class Y>
[[nodiscard]] Status scan(const TensorView<X>& x, const TensorView<Y>& y,
                          const ScanOptions& options = {}, const Execution& execution = {}) {
    return detail::ScanFunction<detail::Call, Functor>{}(x, y, options, execution);
}

/// The workspace that `scan` needs for the same arguments. The data pointers may be null.
template <class Functor, class X, class Y>
WorkspaceSize scan_workspace_size(const TensorView<X>& x, const TensorView<Y>& y,
                                  const ScanOptions& options = {},
                                  const Execution& execution = {}) {
    return detail::ScanFunction<detail::Query, Functor>{}(x, y, options, execution);
}

/// `cumsum(x, y, options, execution)` is `scan<reduce::Add>`. Integers wrap.
inline constexpr detail::ScanFunction<detail::Call, reduce::Add> cumsum{};
inline constexpr detail::ScanFunction<detail::Query, reduce::Add> cumsum_workspace_size{};

/// `cumprod(x, y, options, execution)` is `scan<reduce::Mul>`. Integers wrap.
inline constexpr detail::ScanFunction<detail::Call, reduce::Mul> cumprod{};
inline constexpr detail::ScanFunction<detail::Query, reduce::Mul> cumprod_workspace_size{};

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
inline constexpr detail::ScanWithIndexFunction<detail::Call, reduce::Max> cummax{};
inline constexpr detail::ScanWithIndexFunction<detail::Query, reduce::Max> cummax_workspace_size{};

/// `cummin(x, values, indices, options, execution)` is `scan_with_index<reduce::Min>`.
inline constexpr detail::ScanWithIndexFunction<detail::Call, reduce::Min> cummin{};
inline constexpr detail::ScanWithIndexFunction<detail::Query, reduce::Min> cummin_workspace_size{};

/// y_j = ln Σ_{i≤j} exp(x_i) along `options.dim`, at any length and without overflow. `y` has the
/// shape and floating-point dtype of `x`, and may be `x` itself.
template <class X, class Y>
[[nodiscard]] Status logcumsumexp(const TensorView<X>& x, const TensorView<Y>& y,
                                  const ScanOptions& options = {},
                                  const Execution& execution = {}) {
    return ops::scan<reduce::LogAddExp>(x, y, options, execution);
}

/// The workspace that `logcumsumexp` needs for the same arguments. The data pointers may be null.
template <class X, class Y>
WorkspaceSize logcumsumexp_workspace_size(const TensorView<X>& x, const TensorView<Y>& y,
                                          const ScanOptions& options = {},
                                          const Execution& execution = {}) {
    return ops::scan_workspace_size<reduce::LogAddExp>(x, y, options, execution);
}

/// The gradient of `logcumsumexp`: dx_i = Σ_{j≥i} dy_j · exp(x_i - y_j), with the forward call's
/// options. It works from `x`, because a saved `y` has lost digits that it needs. `dx` is 0 where
/// `x` is -inf, and may overlap neither input. It takes no state.
template <class X, class Dy, class Dx>
[[nodiscard]] Status logcumsumexp_backward(const TensorView<X>& x, const TensorView<Dy>& dy,
                                           const TensorView<Dx>& dx,
                                           const ScanOptions& options = {},
                                           const Execution& execution = {}) {
    using Operation = detail::LogCumSumExpBackward<detail::common_element_t<X, Dy, Dx>>;
    return detail::Call::of<Operation>(execution, x, dy, dx, options);
}

/// The workspace that `logcumsumexp_backward` needs for the same arguments. The data pointers may
/// be null.
template <class X, class Dy, class Dx>
WorkspaceSize logcumsumexp_backward_workspace_size(const TensorView<X>& x, const TensorView<Dy>& dy,
                                                   const TensorView<Dx>& dx,
                                                   const ScanOptions& options = {},
                                                   const Execution& execution = {}) {
    using Operation = detail::LogCumSumExpBackward<detail::common_element_t<X, Dy, Dx>>;
    return detail::Query::of<Operation>(execution, x, dy, dx, options);
}

/// `linear_recurrence(a, b, h, options, execution)` writes h_t = a_t · h_{t-1} + b_t along
/// `options.dim`, from `options.initial` or else from 0. The tensors have one shape and one
/// floating-point dtype, and `h` may be `a` or `b` itself. It cannot be `exclusive`.
inline constexpr detail::RecurrenceFunction<detail::Call> linear_recurrence{};
inline constexpr detail::RecurrenceFunction<detail::Query> linear_recurrence_workspace_size{};

/// `linear_recurrence_backward(a, h, dh, da, db, options, execution)` writes the gradients of a
/// recurrence, from its `a`, its result `h` and that result's gradient, in one pass.
inline constexpr detail::RecurrenceBackwardFunction<detail::Call> linear_recurrence_backward{};
inline constexpr detail::RecurrenceBackwardFunction<detail::Query>
    linear_recurrence_backward_workspace_size{};

}  // namespace ops
