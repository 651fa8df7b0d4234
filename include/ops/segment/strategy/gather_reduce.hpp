// The instance of the mean and the extremes of gathered rows: `sorted` over scaled rows. Each term
// is a state, since a dropped edge must not count, and only a state tells whether any was kept.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "ops/reduce/derivatives.hpp"
#include "ops/segment/gather_reduce.hpp"
#include "ops/segment/instances.hpp"

namespace ops::detail {

/// The keys whose largest is the extreme. Those of a mean are all 0, so that every edge ties.
template <class T>
ExtremeKey<T> keys_of(EdgeReduction reduction) {
    if (reduction == EdgeReduction::mean) return {0, 0};
    return ExtremeKey<T>::of(reduction == EdgeReduction::min ? Extremum::smallest
                                                             : Extremum::largest);
}

/// An edge monoid's `Finish` also has `lift`, which makes a term's state.
template <class T>
struct EdgeMean : MeanMonoid<T> {
    using State = typename MeanMonoid<T>::State;

    struct Finish {
        Fill<T> fill;

        static Finish of(const EdgeReduceProblem& problem) { return {Fill<T>::of(problem.fill)}; }

        OPS_DEVICE static State lift(T term) { return MeanMonoid<T>::lift(term); }

        OPS_DEVICE T operator()(State state) const {
            return fill.unless(state.count > 0, MeanMonoid<T>::lower(state));
        }
    };
};

template <class T>
struct EdgeExtreme : CountedMax<T> {
    using State = typename CountedMax<T>::State;

    struct Finish {
        Fill<T> fill;
        ExtremeKey<T> keys;

        static Finish of(const EdgeReduceProblem& problem) {
            return {Fill<T>::of(problem.fill), keys_of<T>(problem.reduction)};
        }

        OPS_DEVICE State lift(T term) const { return CountedMax<T>::lift(keys(term)); }

        /// Nothing ties with NaN.
        OPS_DEVICE T operator()(State state) const {
            return fill.unless(state.ties > 0 || is_nan(state.max), keys(state.max));
        }
    };
};

/// The states of scaled rows in an edge monoid, with the identity for a dropped edge.
template <class M, class T>
struct EdgeStates : ScaledRows<T, Scalar<T>> {
    using Scaled = ScaledRows<T, Scalar<T>>;

    typename M::Finish finish;

    template <class Terms>
    struct Rows : Terms {
        typename M::Finish finish;

        template <class Unit>
        OPS_DEVICE typename M::State value(const Unit& unit, int d, int u, int i) const {
            return this->has(d) ? finish.lift(Terms::value(unit, d, u, i)) : M::identity();
        }
    };

    template <class Columns, class Indices>
    OPS_DEVICE auto issue(const Columns& columns, const Indices& rows) const {
        return Rows<decltype(Scaled::issue(columns, rows))>{Scaled::issue(columns, rows), finish};
    }
};

/// Whether rows move in vectors that each have one weight.
template <class T>
bool gathers_vectors(const EdgeSumProblem& problem) {
    return problem.layout.moves_in(vector_bytes) &&
           problem.weight.is_broadcast_over(Vector<T>::size);
}

template <class M, class T, SortedOutput Output = SortedOutput::results>
struct SortedEdges : Sorted<M, T, true> {
    static RuntimeError run(const EdgeReduceProblem& problem, void* workspace, Stream stream) {
        const auto finish = M::Finish::of(problem);
        const EdgeStates<M, T> terms{{problem.weight, true, problem.sources}, finish};
        const int validators = validation_blocks(problem.sources);
        const auto read = [&](const SortedPass<M, T>& pass) {
            return gathers_vectors<T>(problem)
                       ? pass.template start<OfStates<M>, T, Vector<T>>(terms, validators)
                       : pass.template start<OfStates<M>, T, Scalar<T>>(terms, validators);
        };
        return SortedEdges::run_with(problem, Output, workspace, stream, read, finish);
    }
};

template <class T, EdgeReduction How>
struct InstanceList<GatherSegmentReduce<T, How>> {
    using Value = accumulator_t<T>;
    using M = std::conditional_t<How == EdgeReduction::mean, EdgeMean<Value>, EdgeExtreme<Value>>;
    static constexpr std::array all{
        segment_instance<SortedEdges<M, T>, EdgeReduceProblem>("sorted")};
};

}  // namespace ops::detail
