// The instances of the variances of segments and of their gradients: `sorted`, with the arithmetic
// of the plain variance and a divisor for each segment.
#pragma once

#include <array>

#include "ops/reduce/moments.hpp"
#include "ops/segment/instances.hpp"
#include "ops/segment/variance.hpp"

namespace ops::detail {

template <class T>
struct SegmentMoments : Moments<T> {
    using State = typename Moments<T>::State;

    struct Finish {
        double correction;
        bool of_deviation;

        template <class Problem>
        static Finish of(const Problem& problem) {
            return {problem.correction, problem.spread == Spread::deviation};
        }

        /// In f64, since the two may nearly cancel.
        OPS_DEVICE T freedom(State state) const {
            return state.count > correction ? static_cast<T>(state.count - correction) : 0;
        }

        OPS_DEVICE T operator()(State state) const {
            return state.count > 0 ? Moments<T>::spread(state, freedom(state), of_deviation) : 0;
        }
    };
};

template <class T>
struct SegmentVarianceDerivative : Derivative<T, variance_words> {
    using M = SegmentMoments<T>;
    using Plain = VarianceDerivative<T>;

    typename M::Finish spread;

    OPS_DEVICE typename Plain::Slope slope(typename M::State total, T dy) const {
        const T freedom = spread.freedom(total);
        const Plain plain{{}, (spread.of_deviation ? 1 : 4) / freedom, 0, spread.of_deviation};
        return plain.slope(LineGradient<T>::of(M::save(total, freedom), dy));
    }

    OPS_DEVICE static T gradient(const typename Plain::Slope& slope, T x) {
        return Plain::gradient(slope, x);
    }
};

template <class T>
struct SortedVariance : Sorted<SegmentMoments<accumulator_t<T>>, T> {
    using Problem = SegmentSpreadProblem<SegmentProblem>;

    static RuntimeError run(const Problem& problem, void* workspace, Stream stream) {
        return SortedVariance::run_with(
            problem, SortedOutput::results, workspace, stream,
            [](const auto& pass) { return pass.reduce_rows(); },
            SegmentMoments<accumulator_t<T>>::Finish::of(problem));
    }
};

template <class T>
struct SortedVarianceGradient : SortedGradient<SegmentVarianceDerivative<accumulator_t<T>>, T> {
    using Problem = SegmentSpreadProblem<SegmentGradientProblem>;

    static RuntimeError run(const Problem& problem, void* workspace, Stream stream) {
        const auto spread = SegmentMoments<accumulator_t<T>>::Finish::of(problem);
        return SortedVarianceGradient::run_with(problem, {{}, spread}, workspace, stream);
    }
};

template <class T, Spread What>
struct InstanceList<SegmentVariance<T, What>> {
    using Strategy = SortedVariance<T>;
    static constexpr std::array all{
        segment_instance<Strategy, typename Strategy::Problem>("sorted")};
};

template <class T, Spread What>
struct InstanceList<SegmentVarianceBackward<T, What>> {
    using Strategy = SortedVarianceGradient<T>;
    static constexpr std::array all{
        segment_instance<Strategy, typename Strategy::Problem>("sorted")};
};

}  // namespace ops::detail
