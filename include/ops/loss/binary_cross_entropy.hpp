// The binary cross-entropy of logits: the soft margin loss without a dim of classes, and with a
// weight for the positive term. Without that weight, its mean, its sum and its gradient run the
// kernels of the soft margin loss.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include "ops/loss/device_loss.hpp"
#include "ops/loss/schemas.hpp"

#if OPS_COMPILES_KERNELS
#include "ops/loss/instances.hpp"
#endif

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

#if OPS_COMPILES_KERNELS
namespace detail {

/// The target of `WeightedSoftplus` is two tensors.
template <>
struct LossInputs<WeightedSoftplus> {
    struct Labels {
        Traversal target;
        std::optional<Traversal> pos_weight;
    };

    explicit LossInputs(const LossInputs<SoftMargin>& plain)
        : x(plain.x), target{plain.target, plain.pos_weight}, weight(plain.weight) {}

    Traversal x;
    Labels target;
    std::optional<Traversal> weight;
    Assignable<WeightedSoftplus> term = WeightedSoftplus{};
};

/// Reads the target and any `pos_weight`, as `LabelFactors`.
template <class T, class ReadTarget, class ReadWeight>
class LabelReader {
    using Value = accumulator_t<T>;

  public:
    template <class Unit>
    struct Loaded {
        ReadAs<ReadTarget, Unit> target;
        ReadAs<ReadWeight, Unit> pos_weight;

        /// A class without positives may have an infinite weight, which a target of 0 suppresses.
        OPS_DEVICE LabelFactors<Value> get(int i) const {
            const Value label = target.get(i);
            return {label == 0 ? 0 : label * pos_weight.get(i), 1 - label};
        }
    };

    explicit LabelReader(const LossInputs<WeightedSoftplus>::Labels& labels)
        : target_(labels.target),
          is_weighted_(labels.pos_weight.has_value()),
          pos_weight_(labels.pos_weight.value_or(labels.target)) {}

    template <class Unit>
    OPS_DEVICE Loaded<Unit> read(std::int64_t place) const {
        const auto one = [](int /*i*/) { return Value{1}; };
        return {target_.template read<Unit>(place), is_weighted_
                                                        ? pos_weight_.template read<Unit>(place)
                                                        : ReadAs<ReadWeight, Unit>::generate(one)};
    }

  private:
    ReadTarget target_;
    bool is_weighted_;
    ReadWeight pos_weight_;
};

/// `Readers` with one more for `pos_weight`.
template <class T, class Readers>
struct WithPosWeight : Readers {
    using Target = LabelReader<T, typename Readers::Target, typename Readers::Losses>;
};

/// The f32 values that go with a vector of 16-bit elements.
struct WideVector {
    static constexpr int part = Vector<float>::size;
    static constexpr int size = 2 * part;

    Vector<float> low, high;

    template <class ValueAt>
    OPS_DEVICE static WideVector generate(const ValueAt& value_at) {
        return {Vector<float>::generate(value_at),
                Vector<float>::generate([&](int i) { return value_at(part + i); })};
    }

    OPS_DEVICE float get(int i) const { return i < part ? low.get(i) : high.get(i - part); }

    OPS_DEVICE void store(float* address) const {
        low.store(address);
        high.store(address + part);
    }
};

/// Reads those. Unlike a `ConvertingReader`, it does not wait for its loads.
class WideReader {
  public:
    template <class Unit>
    using Loaded = std::conditional_t<Unit::size == 1, Scalar<float>, WideVector>;

    explicit WideReader(const Traversal& tensor) : reader_(tensor) {}

    template <class Unit>
    OPS_DEVICE Loaded<Unit> read(std::int64_t place) const {
        if constexpr (Unit::size == 1) {
            return reader_.read<Scalar<float>>(place);
        } else {
            return {reader_.read<Vector<float>>(place),
                    reader_.read<Vector<float>>(place + WideVector::part)};
        }
    }

  private:
    Reader<float> reader_;
};

/// Calls `action(readers, loss)` with the leanest readers for the inputs, and a value of the dtype
/// of the losses, which is f32 if they are `wide`. Kernels that do not work `InVectors` are seldom
/// the fastest, so they have only the readers that take everything.
template <class T, bool Mixes, bool InVectors, class Action>
RuntimeError with_label_readers(const LossInputs<SoftMargin>& inputs, bool wide,
                                const Action& action) {
    const auto with = [&]<class Readers>(Readers /*readers*/, auto loss) {
        return action(WithPosWeight<T, Readers>{}, loss);
    };
    using Like = LikeReaders<Reader<T>>;
    if constexpr (InVectors && is_float16<T>) {  // wider elements leave time for any reader
        if (inputs.x.is_dense() && inputs.target.is_dense() && inputs.are_aligned() &&
            !inputs.weight) {
            if (!wide && !inputs.are_mixed()) return with(DenseReaders<T, T, Reader<T>>{}, T{});
            if constexpr (Mixes) {
                if (wide && inputs.target.dtype == OPS_F32) {
                    return with(DenseReaders<T, float, WideReader>{}, float{});
                }
            }
        }
    }
    if constexpr (Mixes && is_float16<T>) {
        if (wide) return with(MixedReaders<T>{}, float{});
    }
    if constexpr (Mixes && InVectors) {
        if (!inputs.are_mixed()) return with(Like{}, T{});
    }
    return with(std::conditional_t<Mixes, MixedReaders<T>, Like>{}, T{});
}

/// Feeds a sum with the terms.
template <class T, bool Mixes>
struct FromLabels {
    using Problem = BinaryCrossEntropyProblem;
    using Plain = FromTerms<T, SoftMargin, Mixes>;

    static Footprint footprint(const Problem& problem) {
        Footprint footprint = Plain::footprint(problem);
        if (problem.inputs.pos_weight) footprint.computing += 8;
        return footprint;
    }

    static RuntimeError read(const Problem& problem, const FirstPass<LossSum<T>>& pass) {
        if (!problem.inputs.pos_weight) return Plain::read(problem, pass);
        const LossInputs<WeightedSoftplus> inputs(problem.inputs);
        const auto in_rows = [&]<class Readers>(Readers /*readers*/, auto /*loss*/) {
            return pass.in_rows(Input<Readers>(inputs));
        };
        const auto in_elements = [&]<class Readers>(Readers /*readers*/, auto /*loss*/) {
            return pass.in_elements(Input<Readers>(inputs));
        };
        return pass.plan.reading == Reading::rows
                   ? with_label_readers<T, Mixes, true>(problem.inputs, problem.wide, in_rows)
                   : with_label_readers<T, Mixes, false>(problem.inputs, problem.wide, in_elements);
    }

    /// A third operand leaves registers for half as many loads.
    template <class Readers>
    struct Input : Terms<T, WeightedSoftplus, Readers> {
        using Base = Terms<T, WeightedSoftplus, Readers>;
        using Base::Base;

        static constexpr int in_flight(int wanted) { return ceil_div(Base::in_flight(wanted), 2); }
    };
};

/// Writes each term, as a `Y`.
template <class T, class Y, class Readers>
class TermsProgram {
  public:
    using Element = Y;

    explicit TermsProgram(const LossInputs<WeightedSoftplus>& inputs) : terms_(inputs) {}

    template <class Unit>
    OPS_DEVICE auto read(std::int64_t place) const {
        using Read = std::conditional_t<Unit::size == 1, Scalar<T>, Vector<T>>;
        return terms_.template read<Read>(place);
    }

    template <class Unit, class Operands>
    OPS_DEVICE Unit apply(const Operands& unit, std::int64_t /*place*/) const {
        return Unit::generate([&](int i) { return terms_.value(unit, i); });
    }

  private:
    Terms<T, WeightedSoftplus, Readers> terms_;
};

template <class T, bool InVectors, class Program>
RuntimeError start_map(const Program& program, const Traversal& output, Stream stream) {
    using Y = typename Program::Element;
    using Many = std::conditional_t<std::is_same_v<Y, T>, Vector<T>, WideVector>;
    using Kernel = MapKernel<Program, std::conditional_t<InVectors, Many, Scalar<Y>>, 1>;
    return Kernel::start(program, output, stream);
}

/// Maps by vectors of `T` or by elements, one to a thread. `program_of` takes what
/// `with_label_readers` gives.
template <class T, bool Mixes, bool InVectors, class ProgramOf>
RuntimeError map_labels(const LossInputs<SoftMargin>& inputs, bool wide, const Traversal& output,
                        Stream stream, const ProgramOf& program_of) {
    if (InVectors && !output.is_aligned()) {
        return map_labels<T, Mixes, false>(inputs, wide, output, stream, program_of);
    }
    return with_label_readers<T, Mixes, InVectors>(inputs, wide, [&](auto readers, auto loss) {
        return start_map<T, InVectors>(program_of(readers, loss), output, stream);
    });
}

/// The instances of the soft margin loss's gradient, which `pos_weight` gives other programs.
template <class T, bool Mixes>
struct InstanceList<BinaryCrossEntropyBackward<T, Mixes>> {
    using Problem = LossGradientProblem<SoftMargin>;
    using Plain = InstanceList<LossBackward<T, SoftMargin, Mixes>>;

    template <std::size_t I>
    static RuntimeError run(const Problem& problem, void* workspace, Stream stream) {
        if (!problem.inputs.pos_weight) return Plain::all[I].run(problem, workspace, stream);
        const LossGradientProblem<WeightedSoftplus> weighted{
            LossInputs<WeightedSoftplus>(problem.inputs), problem.dy, problem.output,
            problem.scale};
        constexpr bool in_vectors = Plain::all[I].name == "vectors";
        return map_labels<T, Mixes, in_vectors>(
            problem.inputs, problem.dy.dtype != dtype_of<T>, problem.output, stream,
            [&]<class Readers>(Readers /*readers*/, auto /*loss*/) {
                return LossGradientProgram<T, WeightedSoftplus, Readers>(weighted);
            });
    }

    template <std::size_t I>
    static constexpr Instance<Problem> instance{Plain::all[I].name, Plain::all[I].estimate,
                                                &run<I>};

    static constexpr std::array all{instance<0>, instance<1>, instance<2>};
};

/// A sum is one contiguous line, so few plans of the reduce engine apply.
template <class T, bool Mixes>
struct InstanceList<BinaryCrossEntropy<T, Mixes>> {
    using Problem = BinaryCrossEntropyProblem;
    using Sum = ReduceStrategy<LossSum<T>, FromLabels<T, Mixes>>;

    template <Planner Plan>
    static Estimate estimate_sum(const Problem& problem) {
        if (problem.output) return {"it only reduces, and the reduction is none"};
        return Sum::template estimate<Plan>(problem);
    }

    /// It costs what its gradient does.
    template <MapItems Items>
    static Estimate estimate_map(const Problem& problem) {
        if (!problem.output) return {"it takes only the reduction none"};
        if (Items == MapItems::vectors && !problem.output->is_made_of_vectors(Vector<T>::size)) {
            return {"the output is not made of whole vectors"};
        }
        return {nullptr, 0,
                LossGradientMapping<T, SoftMargin, Mixes>::cost(
                    {problem.inputs, {}, *problem.output, 1}, Items)};
    }

    template <MapItems Items>
    static RuntimeError run_map(const Problem& problem, void* /*workspace*/, Stream stream) {
        const Traversal output = problem.output.value_or(Traversal{});
        const LossInputs<WeightedSoftplus> inputs(problem.inputs);
        return map_labels < T, Mixes,
               Items == MapItems::vectors >
                            (problem.inputs, output.dtype != dtype_of<T>, output, stream,
                             [&]<class Readers, class Y>(Readers /*readers*/, Y /*loss*/) {
                                 return TermsProgram<T, Y, Readers>(inputs);
                             });
    }

    static Estimate estimate_any(const Problem& problem) {
        return problem.output ? estimate_map<MapItems::element>(problem)
                              : estimate_sum<plan_elements>(problem);
    }

    static RuntimeError run_any(const Problem& problem, void* workspace, Stream stream) {
        return problem.output ? run_map<MapItems::element>(problem, workspace, stream)
                              : Sum::template run<plan_elements>(problem, workspace, stream);
    }

    template <Planner Plan>
    static constexpr Instance<Problem> summing(std::string_view name) {
        return {name, &estimate_sum<Plan>, &Sum::template run<Plan>};
    }

    static constexpr std::array all{
        Instance<Problem>{"strided", &estimate_any, &run_any},
        summing<plan_rows<block_threads, false>>("block_rows"),
        summing<plan_rows<block_threads, true>>("split_rows"),
        Instance<Problem>{"vectors", &estimate_map<MapItems::vectors>, &run_map<MapItems::vectors>},
    };
};

}  // namespace detail
#endif

}  // namespace ops
