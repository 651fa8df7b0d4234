// The binary cross-entropy of logits: the soft margin loss without a dim of classes, and with a
// weight for the positive term.
#pragma once

#include <optional>

#include "ops/loss/device_loss.hpp"
#include "ops/loss/schemas.hpp"

namespace ops {

/// `weight` multiplies the loss of each element, and `pos_weight` its term t · softplus(−x). Both
/// broadcast to the shape of x, and have the dtype of the losses. `mean` is over all elements, and
/// `none` keeps each.
struct BinaryCrossEntropyOptions {
    std::optional<InputTensor> weight{};
    std::optional<InputTensor> pos_weight{};
    LossReduction reduction = LossReduction::mean;
};

namespace detail {

inline LossArguments by_element(const InputTensor& x, const InputTensor& target,
                                const Operand& losses, const BinaryCrossEntropyOptions& options) {
    return {x, target, losses, {options.weight, options.reduction}, options.pos_weight, false};
}

/// With an `output` it is a map of the inputs, and else their sum.
struct BinaryCrossEntropyProblem : LossProblem<SoftMargin> {
    std::optional<Traversal> output;
};

template <class T, bool Mixes = always_mixes>
struct BinaryCrossEntropy : Loss<T, SoftMargin, Mixes> {
    using Problem = BinaryCrossEntropyProblem;

    static Described<Problem> describe(const InputTensor& x, const InputTensor& target,
                                       const OutputTensor& y,
                                       const BinaryCrossEntropyOptions& options = {}) {
        const LossArguments arguments = by_element(x, target, {"y", y, Role::output}, options);
        Described<Problem> described{arguments.check(dtype_of<T>, Mixes)};
        described.empty = is_empty(y.lengths);
        if (!described.layouts.ok() || described.empty) return described;

        if (arguments.keeps_rows()) {
            const DimOrder order(y);
            described.problem.inputs = arguments.inputs(order, SoftMargin{});
            described.problem.output = order.traverse(y);
        } else {
            fold_loss(arguments, SoftMargin{}, described.problem);
        }
        check_operands(described, arguments.tensors());
        return described;
    }
};

template <class T, bool Mixes = always_mixes>
struct BinaryCrossEntropyBackward : LossBackward<T, SoftMargin, Mixes> {
    static Described<LossGradientProblem<SoftMargin>> describe(
        const InputTensor& x, const InputTensor& target, const InputTensor& dy,
        const OutputTensor& dx, const BinaryCrossEntropyOptions& options = {}) {
        return describe_loss_gradient(by_element(x, target, {"dy", dy}, options), dx, SoftMargin{},
                                      dtype_of<T>, Mixes);
    }
};

template <class Way>
struct BinaryCrossEntropyFunction {
    template <class X, class T, class Y>
    [[nodiscard]] auto operator()(const TensorView<X>& x, const TensorView<T>& target,
                                  const TensorView<Y>& y,
                                  const BinaryCrossEntropyOptions& options = {},
                                  const Execution& execution = {}) const {
        using Operation = BinaryCrossEntropy<element_t<X>, mixes_loss<X, T, Y>()>;
        return Way::template of<Operation>(execution, x, target, y, options);
    }
};

template <class Way>
struct BinaryCrossEntropyBackwardFunction {
    template <class X, class T, class Y, class G>
    [[nodiscard]] auto operator()(const TensorView<X>& x, const TensorView<T>& target,
                                  const TensorView<Y>& dy, const TensorView<G>& dx,
                                  const BinaryCrossEntropyOptions& options = {},
                                  const Execution& execution = {}) const {
        static_assert(dtype_of<G> == dtype_of<X>, "x and dx must have one dtype");
        using Operation = BinaryCrossEntropyBackward<element_t<X>, mixes_loss<X, T, Y>()>;
        return Way::template of<Operation>(execution, x, target, dy, dx, options);
    }
};

}  // namespace detail

/// `binary_cross_entropy_with_logits(x, target, y, options, execution)` gives each element the loss
/// weight · (pos_weight · t · softplus(−x) + (1 − t) · softplus(x)). `y` is a scalar, or under
/// `LossReduction::none` has the shape of `x`. It has the dtype of `x` or of its accumulator, and
/// `target` may have any.
OPS_ONE_CALL(binary_cross_entropy_with_logits, BinaryCrossEntropyFunction);

/// `binary_cross_entropy_with_logits_backward(x, target, dy, dx, options, execution)` is its
/// gradient by x. `dy` has the shape of y.
OPS_ONE_CALL(binary_cross_entropy_with_logits_backward, BinaryCrossEntropyBackwardFunction);

/// The loss on elements of `T`, as a device op: `MakeArgumentPointer(x, target, y, options)`.
template <class T, class Target = T, class Y = T>
using DeviceBinaryCrossEntropyWithLogits = detail::DeviceOperation<
    detail::BinaryCrossEntropy<detail::element_t<T>, detail::mixes_loss<T, Target, Y>()>>;

/// Its gradient as a device op: `MakeArgumentPointer(x, target, dy, dx, options)`.
template <class T, class Target = T, class Y = T>
using DeviceBinaryCrossEntropyWithLogitsBackward = detail::DeviceOperation<
    detail::BinaryCrossEntropyBackward<detail::element_t<T>, detail::mixes_loss<T, Target, Y>()>>;

namespace schema {

inline constexpr Parameter element_weight =
    option<&BinaryCrossEntropyOptions::weight>("weight", Shape::broadcast, Content::results);
inline constexpr Parameter pos_weight =
    option<&BinaryCrossEntropyOptions::pos_weight>("pos_weight", Shape::broadcast, Content::results)
        .with_flag("pos-weight",
                   "Weigh the positive terms; by class with --strides-of pos_weight=0,1");
inline constexpr Parameter element_reduction =
    reduction_of_losses<&BinaryCrossEntropyOptions::reduction>();

inline constexpr Schema binary_cross_entropy_with_logits{
    "The binary cross-entropy of each logit",
    {"ops_binary_cross_entropy_options",
     {input("x"), target, output("y", Shape::terms, Content::results), element_weight, pos_weight,
      element_reduction}}};

inline constexpr Schema binary_cross_entropy_with_logits_backward{
    "",
    {"ops_binary_cross_entropy_options",
     {input("x"), target, input("dy", Shape::terms, Content::results), output("dx"), element_weight,
      pos_weight, element_reduction}},
    gradient_of("binary_cross_entropy_with_logits")};

}  // namespace schema
}  // namespace ops
