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

}  // namespace detail

/// y_j = x_0 ∘ x_1 ∘ … ∘ x_j along `options.dim`, where ∘ is any associative `reduce::Functor`.
/// `y` has the shape and dtype of `x`, and may be `x` itself.
template <class Functor, class X, class Y>
[[nodiscard]] Status scan(const TensorView<X>& x, const TensorView<Y>& y,
                          const ScanOptions& options = {}, const Execution& execution = {}) {
    using Operation = detail::Scan<detail::common_element_t<X, Y>, Functor>;
    return detail::call<Operation>(execution, x, y, options);
}

/// The workspace that `scan` needs for the same arguments. The data pointers may be null.
template <class Functor, class X, class Y>
WorkspaceSize scan_workspace_size(const TensorView<X>& x, const TensorView<Y>& y,
                                  const ScanOptions& options = {},
                                  const Execution& execution = {}) {
    using Operation = detail::Scan<detail::common_element_t<X, Y>, Functor>;
    return detail::query_workspace<Operation>(execution, x, y, options);
}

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
/// `x` is -inf, and may overlap neither input.
template <class X, class Dy, class Dx>
[[nodiscard]] Status logcumsumexp_backward(const TensorView<X>& x, const TensorView<Dy>& dy,
                                           const TensorView<Dx>& dx,
                                           const ScanOptions& options = {},
                                           const Execution& execution = {}) {
    using Operation = detail::LogCumSumExpBackward<detail::common_element_t<X, Dy, Dx>>;
    return detail::call<Operation>(execution, x, dy, dx, options);
}

/// The workspace that `logcumsumexp_backward` needs for the same arguments. The data pointers may
/// be null.
template <class X, class Dy, class Dx>
WorkspaceSize logcumsumexp_backward_workspace_size(const TensorView<X>& x, const TensorView<Dy>& dy,
                                                   const TensorView<Dx>& dx,
                                                   const ScanOptions& options = {},
                                                   const Execution& execution = {}) {
    using Operation = detail::LogCumSumExpBackward<detail::common_element_t<X, Dy, Dx>>;
    return detail::query_workspace<Operation>(execution, x, dy, dx, options);
}

}  // namespace ops
