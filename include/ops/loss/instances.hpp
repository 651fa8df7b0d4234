// The instance lists of a loss: those of the reduce engine, and backward those of the map engine.
#pragma once

#include <cstdint>
#include <type_traits>

#include "ops/core/map.hpp"
#include "ops/loss/device_loss.hpp"
#include "ops/loss/programs.hpp"
#include "ops/reduce/instances.hpp"

namespace ops::detail {

template <class T>
using LossSum = ReduceProgram<T, accumulator_t<T>, reduce::Add, Maps<Shrink>, false>;

/// Calls `action` with an element of the target, if the inputs suit `DenseReaders` wherever they
/// are aligned. Beside that of x, those exist for the usual dtypes of a target: bytes and f32.
template <class T, bool Mixes, class Term, class Action>
bool with_dense_target(const LossInputs<Term>& inputs, const Action& action) {
    if (!inputs.x.is_dense() || !inputs.target.is_dense() || inputs.weight) return false;
    const auto with = [&]<class Stored>(Stored element) {
        if (inputs.target.dtype == dtype_of<Stored>) action(element);
        return inputs.target.dtype == dtype_of<Stored>;
    };
    if constexpr (Mixes && sizeof(T) <= 4) {
        if (with(std::int8_t{})) return true;
    }
    if constexpr (Mixes && is_float16<T>) {
        if (with(float{})) return true;
    }
    return with(T{});
}

/// Feeds a sum with the terms.
template <class T, class Term, bool Mixes>
struct FromTerms {
    using Problem = LossProblem<Term>;

    static Footprint footprint(const Problem& problem) {
        const LossInputs<Term>& inputs = problem.inputs;
        const auto reading = [](const Traversal& tensor) {
            return tensor.is_made_of_vectors(Vector<T>::size) ? 1 : 9;
        };
        Footprint footprint = footprint_of<LossSum<T>>;
        footprint.tensors = 2;
        footprint.staged_bytes = sizeof(typename Terms<T, Term>::Staged);
        footprint.computing = 15 + reading(inputs.x) + reading(inputs.target) +
                              (inputs.weight ? reading(*inputs.weight) : 0);
        footprint.serial = !with_dense_target<T, Mixes>(inputs, [](auto /*element*/) {});
        return footprint;
    }

    static RuntimeError read(const Problem& problem, const FirstPass<LossSum<T>>& pass) {
        const LossInputs<Term>& inputs = problem.inputs;
        RuntimeError error{};
        const auto dense = [&]<class Stored>(Stored /*element*/) {
            error = pass.along(Terms<T, Term, DenseReaders<T, Stored>>(inputs));
        };
        if (pass.is_along() && inputs.are_aligned() && with_dense_target<T, Mixes>(inputs, dense)) {
            return error;
        }
        if constexpr (Mixes) {
            if (inputs.are_mixed()) return pass.over(Terms<T, Term, MixedReaders<T>>(inputs));
        }
        if (pass.is_along() && are_matrices(inputs)) {
            return pass.along(Terms<T, Term, LikeReaders<MatrixReader<T>>>(inputs));
        }
        return pass.over(Terms<T, Term>(inputs));
    }

  private:
    static bool are_matrices(const LossInputs<Term>& inputs) {
        return MatrixLocator::holds(inputs.x.places) &&
               MatrixLocator::holds(inputs.target.places) &&
               (!inputs.weight || MatrixLocator::holds(inputs.weight->places));
    }
};

template <class T, class Term, bool Mixes>
struct InstanceList<Loss<T, Term, Mixes>> {
    static constexpr auto all =
        reduce_instances<ReduceStrategy<LossSum<T>, FromTerms<T, Term, Mixes>>>();
};

template <class T, class Term, bool Mixes>
struct LossGradientMapping {
    using Element = T;
    using Problem = LossGradientProblem<Term>;

    template <class Start>
    static RuntimeError with_program(const Problem& problem, const Start& start) {
        if constexpr (Mixes) {
            if (problem.inputs.are_mixed() || problem.dy.dtype != dtype_of<T>) {
                return with_mixed_program(problem, start);
            }
        }
        return start(LossGradientProgram<T, Term, LikeReaders<Reader<T>>>(problem));
    }

    template <class Start>
    static RuntimeError with_mixed_program(const Problem& problem, const Start& start) {
        RuntimeError error{};
        const auto dense = [&]<class Stored>(Stored /*element*/) {
            if constexpr (is_float16<T> || !std::is_same_v<Stored, T>) {  // else nothing is mixed
                using Readers = DenseReaders<T, Stored, typename MixedReaders<T>::Losses>;
                error = start(LossGradientProgram<T, Term, Readers>(problem));
            }
        };
        return problem.inputs.are_aligned() && with_dense_target<T, true>(problem.inputs, dense)
                   ? error
                   : start(LossGradientProgram<T, Term, MixedReaders<T>>(problem));
    }

    static Work work(const Problem& problem, MapItems items) {
        constexpr MapNames names{"terms.map_element", "terms.map_elements", "terms.map_vectors"};
        Work work = map_work<T>(names, items, problem.output);
        const auto read = [&](const Traversal& tensor) {
            const bool in_vectors =
                items == MapItems::vectors && tensor.is_made_of_vectors(Vector<T>::size);
            if (!in_vectors) {
                count_gathering(work, tensor, items == MapItems::vectors ? Vector<T>::size : 1);
            }
            if (!tensor.is_dense()) work.thread.lookups += tensor.places.rank;
        };
        read(problem.inputs.x);
        read(problem.inputs.target);
        if (problem.inputs.weight) read(*problem.inputs.weight);
        work.traffic.bytes *= 3;
        return work;
    }
};

template <class T, class Term, bool Mixes>
struct InstanceList<LossBackward<T, Term, Mixes>>
    : MapInstances<LossGradientMapping<T, Term, Mixes>> {};

}  // namespace ops::detail
