// The losses as device ops.
#pragma once

#include <type_traits>

#include "ops/core/device_operation.hpp"
#include "ops/loss/problem.hpp"
#include "ops/loss/term.hpp"

namespace ops {

namespace detail {

template <class T, class Term>
struct Loss {
    static_assert(std::is_floating_point_v<accumulator_t<T>>,
                  "a loss needs floating-point tensors");
    static_assert(LossTerm<Term, accumulator_t<T>>,
                  "the term of a loss is trivially copyable, and is called with (x, target)");

    using Problem = LossProblem<Term>;

    static Described<Problem> describe(const InputTensor& x, const InputTensor& target,
                                       const OutputTensor& y, const Term& term,
                                       const LossOptions& options) {
        return describe_loss(x, target, y, term, options, dtype_of<T>);
    }
};

template <class T, class Term>
struct LossBackward {
    static_assert(std::is_floating_point_v<accumulator_t<T>>,
                  "a loss needs floating-point tensors");
    static_assert(DifferentiableLossTerm<Term, accumulator_t<T>>,
                  "the backward pass needs a term with gradient(x, target)");

    using Problem = LossGradientProblem<Term>;

    static Described<Problem> describe(const InputTensor& x, const InputTensor& target,
                                       const InputTensor& dy, const OutputTensor& dx,
                                       const Term& term, const LossOptions& options) {
        return describe_loss_gradient(x, target, dy, dx, term, options, dtype_of<T>);
    }
};

}  // namespace detail

/// The loss of a `LossTerm` on elements of `T`, as a device op: `MakeArgumentPointer(x, target, y,
/// term, options)` takes what `ops::loss` takes.
template <class T, class Term = SoftMargin>
using DeviceLoss = detail::DeviceOperation<detail::Loss<detail::element_t<T>, Term>>;

/// `ops::loss_backward` as a device op: `MakeArgumentPointer(x, target, dy, dx, term, options)`.
template <class T, class Term = SoftMargin>
using DeviceLossBackward =
    detail::DeviceOperation<detail::LossBackward<detail::element_t<T>, Term>>;

}  // namespace ops
