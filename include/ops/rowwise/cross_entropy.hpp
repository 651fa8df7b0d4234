// Cross-entropy, the log-probabilities of tokens and their gradients: the checks, the functions and
// the schemas.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

#include "ops/core/device_operation.hpp"
#include "ops/core/fault.hpp"
#include "ops/core/loss_reduction.hpp"
#include "ops/rowwise/problem.hpp"

namespace ops {

/// The classes run along `dim`, and `weight` has one element for each. A row whose target is
/// `ignore_index` counts for nothing. `label_smoothing`, from 0 to 1, is the share of each target
/// that is spread evenly over the classes.
///
/// `saved` and `divisor` receive what the gradient needs, in the dtype of the accumulator: 3 words
/// for each row, which are not for storing, and the scalar that a mean divides by, or else 1.
struct CrossEntropyOptions {
    int dim = -1;
    std::optional<InputTensor> weight{};
    LossReduction reduction = LossReduction::mean;
    std::int64_t ignore_index = -100;
    double label_smoothing = 0;
    std::optional<OutputTensor> saved{};
    std::optional<OutputTensor> divisor{};
};

/// The logits run along `dim`, and are divided by `temperature`, which is positive. `entropy`
/// receives that of each row, and `saved` 3 words for its gradient. The gradient takes `dentropy`,
/// and neither of those.
struct TokenLogProbsOptions {
    int dim = -1;
    double temperature = 1;
    std::optional<OutputTensor> entropy{};
    std::optional<OutputTensor> saved{};
    std::optional<InputTensor> dentropy{};
};

namespace detail {

inline constexpr int logit_words = 3;

/// That of any operation here.
struct LogitsProblem : RowProblem {
    LossReduction reduction = LossReduction::none;
    std::optional<std::int64_t> ignore_index{};
    double smoothing = 0;
    double temperature = 1;
};

/// A forward call that checks its class indices.
struct ClassesProblem : LogitsProblem {
    ErrorSource errors{};
};

class LogitsArguments : public RowArguments {
  public:
    LogitsArguments(const InputTensor& x, ops_dtype dtype, const InputTensor& target, bool is_soft,
                    const CrossEntropyOptions& options)
        : RowArguments({"x", x}, dtype, options.dim) {
        settings_.reduction = options.reduction;
        settings_.ignore_index = options.ignore_index;
        settings_.smoothing = options.label_smoothing;
        read_target(target, is_soft);
        read(of_weight, "weight", options.weight, Extent::along, Precision::may_be_wide);
        require(check_loss_reduction(options.reduction));
        if (!is_within(options.label_smoothing, 0, 1)) {
            require(invalid("label_smoothing ", options.label_smoothing,
                            " is out of range: expected 0 to 1"));
        }
        if (is_soft && options.ignore_index != CrossEntropyOptions{}.ignore_index) {
            require(
                invalid("ignore_index is ", options.ignore_index, ", but the targets are soft"));
        }
    }

    LogitsArguments(const InputTensor& x, ops_dtype dtype, const InputTensor& target,
                    const TokenLogProbsOptions& options)
        : RowArguments({"x", x}, dtype, options.dim) {
        settings_.temperature = options.temperature;
        read_target(target, false);
        if (!is_within(options.temperature, 1e-30, 1e30)) {
            require(invalid("temperature ", options.temperature,
                            " is out of range: expected 1e-30 to 1e30"));
        }
    }

    Extent of_losses() const {
        return settings_.reduction == LossReduction::none ? Extent::per_row : Extent::scalar;
    }

    void refuse(bool is_set, std::string_view name) {
        if (is_set) require(invalid(name, " is set, but is not an option of this pass"));
    }

    Described<LogitsProblem> describe_gradient(const OutputTensor& dx) {
        write(of_dx, "dx", dx);
        return describe(settings_);
    }

    Described<ClassesProblem> describe_forward(const char* name) {
        return describe(ClassesProblem{settings_, {name}});
    }

  private:
    void read_target(const InputTensor& target, bool is_soft) {
        if (is_soft) return read(of_labels, "target", target, Extent::full, Precision::may_be_wide);
        read(of_class, "target", target, Extent::per_row, Precision::index);
        require_classes();
    }

    LogitsProblem settings_{};
};

template <class T, bool IsSoft>
struct AnyCrossEntropy {
    using Problem = ClassesProblem;

    static Described<Problem> describe(const InputTensor& x, const InputTensor& target,
                                       const OutputTensor& y, const CrossEntropyOptions& options) {
        LogitsArguments all(x, row_dtype<T>(), target, IsSoft, options);
        all.write(of_loss, "y", y, all.of_losses(), Precision::may_be_wide);
        all.write(of_saved, "saved", options.saved, Extent::per_row, Precision::wide, logit_words);
        all.write(of_divisor, "divisor", options.divisor, Extent::scalar, Precision::wide);
        return all.describe_forward("cross_entropy");
    }
};

template <class T, bool IsSoft>
struct AnyCrossEntropyBackward {
    using Problem = LogitsProblem;

    static Described<Problem> describe(const InputTensor& x, const InputTensor& target,
                                       const InputTensor& saved, const InputTensor& divisor,
                                       const InputTensor& dy, const OutputTensor& dx,
                                       const CrossEntropyOptions& options) {
        LogitsArguments all(x, row_dtype<T>(), target, IsSoft, options);
        all.refuse(options.saved.has_value(), "options.saved");
        all.refuse(options.divisor.has_value(), "options.divisor");
        all.read(of_saved, "saved", saved, Extent::per_row, Precision::wide, logit_words);
        all.read(of_divisor, "divisor", divisor, Extent::scalar, Precision::wide);
        all.read(of_loss, "dy", dy, all.of_losses(), Precision::may_be_wide);
        return all.describe_gradient(dx);
    }
};

template <class T>
using CrossEntropy = AnyCrossEntropy<T, false>;
template <class T>
using SoftCrossEntropy = AnyCrossEntropy<T, true>;
template <class T>
using CrossEntropyBackward = AnyCrossEntropyBackward<T, false>;
template <class T>
using SoftCrossEntropyBackward = AnyCrossEntropyBackward<T, true>;

template <class T>
struct TokenLogProbs {
    using Problem = ClassesProblem;

    static Described<Problem> describe(const InputTensor& x, const InputTensor& target,
                                       const OutputTensor& y, const TokenLogProbsOptions& options) {
        LogitsArguments all(x, row_dtype<T>(), target, options);
        all.refuse(options.dentropy.has_value(), "dentropy");
        all.write(of_loss, "y", y, Extent::per_row, Precision::may_be_wide);
        all.write(of_entropy, "entropy", options.entropy, Extent::per_row, Precision::may_be_wide);
        all.write(of_saved, "saved", options.saved, Extent::per_row, Precision::wide, logit_words);
        return all.describe_forward("token_log_probs");
    }
};

template <class T>
struct TokenLogProbsBackward {
    using Problem = LogitsProblem;

    static Described<Problem> describe(const InputTensor& x, const InputTensor& target,
                                       const InputTensor& saved, const InputTensor& dy,
                                       const OutputTensor& dx,
                                       const TokenLogProbsOptions& options) {
        LogitsArguments all(x, row_dtype<T>(), target, options);
        all.refuse(options.entropy.has_value(), "entropy");
        all.refuse(options.saved.has_value(), "options.saved");
        all.read(of_saved, "saved", saved, Extent::per_row, Precision::wide, logit_words);
        all.read(of_loss, "dy", dy, Extent::per_row, Precision::may_be_wide);
        all.read(of_entropy, "dentropy", options.dentropy, Extent::per_row, Precision::may_be_wide);
        return all.describe_gradient(dx);
    }
};

}  // namespace detail

/// `cross_entropy(x, target, y, options, execution)` gives each row of logits −weight[t] ·
/// log_softmax(x)[t], for its i32 or i64 target t. A mean divides by the sum of those weights. `y`
/// and the weight have the dtype of `x` or of its accumulator.
OPS_ONE_CALL(cross_entropy, RowFunction, detail::CrossEntropy);

/// `soft_cross_entropy(x, target, y, options, execution)` takes a probability for each logit, in
/// either of those dtypes: −Σ weight · target · log_softmax(x). A mean divides by the rows.
OPS_ONE_CALL(soft_cross_entropy, RowFunction, detail::SoftCrossEntropy);

/// `cross_entropy_backward(x, target, saved, divisor, dy, dx, options, execution)` is the gradient
/// by x, from what the forward call left in those two options.
OPS_ONE_CALL(cross_entropy_backward, RowFunction, detail::CrossEntropyBackward);

/// The same for soft targets.
OPS_ONE_CALL(soft_cross_entropy_backward, RowFunction, detail::SoftCrossEntropyBackward);

/// `token_log_probs(x, target, y, options, execution)` is log_softmax(x / temperature)[target].
OPS_ONE_CALL(token_log_probs, RowFunction, detail::TokenLogProbs);

/// `token_log_probs_backward(x, target, saved, dy, dx, options, execution)` is its gradient.
OPS_ONE_CALL(token_log_probs_backward, RowFunction, detail::TokenLogProbsBackward);

/// Those six as device ops, whose `MakeArgumentPointer` takes the same arguments.
template <class T>
using DeviceCrossEntropy = detail::DeviceOperation<detail::CrossEntropy<detail::element_t<T>>>;
template <class T>
using DeviceSoftCrossEntropy =
    detail::DeviceOperation<detail::SoftCrossEntropy<detail::element_t<T>>>;
template <class T>
using DeviceCrossEntropyBackward =
    detail::DeviceOperation<detail::CrossEntropyBackward<detail::element_t<T>>>;
template <class T>
using DeviceSoftCrossEntropyBackward =
    detail::DeviceOperation<detail::SoftCrossEntropyBackward<detail::element_t<T>>>;
template <class T>
using DeviceTokenLogProbs = detail::DeviceOperation<detail::TokenLogProbs<detail::element_t<T>>>;
template <class T>
using DeviceTokenLogProbsBackward =
    detail::DeviceOperation<detail::TokenLogProbsBackward<detail::element_t<T>>>;

namespace schema {

inline constexpr Parameter class_target = input("target", Shape::lines, Content::classes);
inline constexpr Parameter soft_target = input("target", Shape::full, Content::results);

/// `tensors` are the arguments of the call.
constexpr Parameters with_cross_entropy_options(bool is_soft, bool is_forward, auto... tensors) {
    using Options = CrossEntropyOptions;
    return {"ops_cross_entropy_options",
            {tensors..., row_dim<&Options::dim>(), row_weight<&Options::weight>(Content::results),
             reduction_of_losses<&Options::reduction>(),
             option<&Options::ignore_index>("ignore_index")
                 .with_flag("ignore-index", "The target of rows that do not count (default: -100)")
                 .by_default(-100)
                 .in_key(Key::never)
                 .only_if(!is_soft),
             option<&Options::label_smoothing>("label_smoothing")
                 .with_flag("label-smoothing", "The share of a target that is spread (default: 0)")
                 .in_key(Key::nonzero),
             row_saving<&Options::saved>(detail::logit_words).only_if(is_forward),
             optional<&Options::divisor>("divisor", Shape::scalar, "Write what a mean divides by",
                                         Content::saved)
                 .only_if(is_forward)}};
}

constexpr Parameters to_cross_entropy(const Parameter& truth) {
    return with_cross_entropy_options(truth.shape == Shape::full, true, input("x"), truth,
                                      output("y", Shape::total, Content::results));
}

constexpr Parameters to_logit_gradient(const Parameter& truth) {
    return with_cross_entropy_options(truth.shape == Shape::full, false, input("x"), truth,
                                      row_saved(detail::logit_words),
                                      input("divisor", Shape::scalar, Content::saved),
                                      input("dy", Shape::total, Content::results), output("dx"));
}

inline constexpr Schema cross_entropy{"The negative log-probability of each row's class",
                                      to_cross_entropy(class_target)};
inline constexpr Schema cross_entropy_backward{"", to_logit_gradient(class_target),
                                               gradient_of("cross_entropy")};
inline constexpr Schema soft_cross_entropy{"The cross-entropy of logits and probabilities",
                                           to_cross_entropy(soft_target)};
inline constexpr Schema soft_cross_entropy_backward{"", to_logit_gradient(soft_target),
                                                    gradient_of("soft_cross_entropy")};

constexpr Parameters with_token_options(bool is_forward, auto... tensors) {
    using Options = TokenLogProbsOptions;
    return {"ops_token_log_probs_options",
            {input("x"), class_target, tensors..., row_dim<&Options::dim>(),
             option<&Options::temperature>("temperature")
                 .with_flag("temperature", "What the logits are divided by (default: 1)")
                 .by_default(1)
                 .in_key(Key::never),
             optional<&Options::entropy>("entropy", Shape::lines, "Write the entropy too",
                                         Content::results)
                 .only_if(is_forward),
             row_saving<&Options::saved>(detail::logit_words).only_if(is_forward),
             optional<&Options::dentropy>("dentropy", Shape::lines,
                                          "With --backward: the entropy has a gradient too",
                                          Content::results)
                 .only_if(!is_forward)}};
}

inline constexpr Schema token_log_probs{
    "The log-probability of each row's token, and its entropy",
    with_token_options(true, output("y", Shape::lines, Content::results))};
inline constexpr Schema token_log_probs_backward{
    "",
    with_token_options(false, row_saved(detail::logit_words),
                       input("dy", Shape::lines, Content::results), output("dx")),
    gradient_of("token_log_probs")};

}  // namespace schema
}  // namespace ops
