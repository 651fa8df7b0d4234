// The instances of the binary cross-entropy. Without `pos_weight`, its mean, its sum and its
// gradient run the kernels of the soft margin loss.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include "ops/core/wide_reader.hpp"
#include "ops/loss/binary_cross_entropy.hpp"
#include "ops/loss/instances.hpp"

namespace ops::detail {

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
                LossGradientMapping<T, SoftMargin, Mixes>::work(
                    {problem.inputs, {}, *problem.output, 1}, Items)};
    }

    template <MapItems Items>
    static RuntimeError run_map(const Problem& problem, void* /*workspace*/, Stream stream) {
        const Traversal output = problem.output.value_or(Traversal{});
        const LossInputs<WeightedSoftplus> inputs(problem.inputs);
        constexpr bool in_vectors = Items == MapItems::vectors;
        return map_labels<T, Mixes, in_vectors>(
            problem.inputs, output.dtype != dtype_of<T>, output, stream,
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

}  // namespace ops::detail
