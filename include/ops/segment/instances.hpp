// The instance lists of the segment operations.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include "ops/segment/kernel/validate.hpp"
#include "ops/segment/strategy/atomic.hpp"
#include "ops/segment/strategy/bins.hpp"
#include "ops/segment/strategy/cache_blocked.hpp"
#include "ops/segment/strategy/edges.hpp"
#include "ops/segment/strategy/expand.hpp"
#include "ops/segment/strategy/few_rows.hpp"
#include "ops/segment/strategy/fixed_point.hpp"
#include "ops/segment/strategy/gather.hpp"
#include "ops/segment/strategy/gradient.hpp"
#include "ops/segment/strategy/merge_path.hpp"
#include "ops/segment/strategy/softmax.hpp"
#include "ops/segment/strategy/sorted.hpp"

// The platform's sort takes seconds just to read.
#if !defined(OPS_PRECOMPILED)
#include "ops/segment/planning.hpp"
#endif

namespace ops::detail {

/// Adds the count of dropped ids to a strategy. If the output is empty, the strategy does not run,
/// and the ids are validated here.
template <class Strategy, class Problem>
struct Counting {
    static Estimate estimate(const Problem& problem) {
        return problem.writes ? Strategy::estimate(problem) : Estimate{};
    }

    static RuntimeError run(const Problem& problem, void* workspace, Stream stream) {
        const std::optional<Offsets>& offsets = problem.offsets;
        if (std::int64_t* dropped = problem.dropped) {
            using Kernel = DroppedKernel<std::int64_t>;
            if (auto error = offsets ? for_each<1>(1, CountPadding{*offsets, dropped}, stream)
                                     : Kernel::start(problem.layout.ids, dropped, stream)) {
                return error;
            }
        }
        if (problem.writes) return Strategy::run(problem, workspace, stream);
        using Validate = ValidationKernel<SegmentIds>;
        if constexpr (std::is_base_of_v<EdgeSumProblem, Problem>) {
            if (auto error = Validate::start(problem.sources, problem.errors, stream)) return error;
        }
        if (!offsets) return Validate::start(problem.layout.ids, problem.errors, stream);
        return PartitionKernel<std::int64_t>::start(Partition::of(*offsets, 0, 1), nullptr,
                                                    problem.errors, stream);
    }
};

/// A strategy that goes from the rows to their segments, and so never learns which are empty.
template <class Strategy>
struct ByIdsAlone : Strategy {
    template <class Problem>
    static Estimate estimate(const Problem& problem) {
        if (problem.offsets) return {"it needs ids, not offsets"};
        return problem.fill ? Estimate{"it takes no fill"} : Strategy::estimate(problem);
    }
};

template <class Strategy, class Problem = SegmentProblem>
constexpr Instance<Problem> segment_instance(std::string_view name, bool deterministic = true) {
    using Counted = Counting<Strategy, Problem>;
    return {name, &Counted::estimate, &Counted::run, deterministic};
}

template <class M, class T>
constexpr auto segment_instances() {
    return std::array{
        segment_instance<Sorted<M, T>>("sorted"),
        segment_instance<ByIdsAlone<FewRows<M, T>>>("few_rows"),
        segment_instance<ByIdsAlone<FewWideRows<M, T>>>("few_wide_rows"),
        segment_instance<ByIdsAlone<Bins<M, T, false>>>("bins"),
        segment_instance<MergePath<M, T>>("merge_path"),
    };
}

/// A list and the instances that add in a fixed-point `Format`, if that is for the monoid `M`.
/// `Outer` builds a strategy on such a reduction.
template <class Format, class M, class T, class Problem,
          template <class> class Outer = std::type_identity_t, class List>
constexpr auto with_fixed_point(const List& list) {
    if constexpr (std::is_same_v<M, typename Format::M>) {
        using Tiles = Outer<ByIdsAlone<FixedPoint<OutputTiles<Format>, T>>>;
        using Split = Outer<ByIdsAlone<FixedPoint<Bucketed<Format>, T>>>;
        return with_instances(list, segment_instance<Tiles, Problem>("output_tiles"),
                              segment_instance<Split, Problem>("buckets"));
    } else {
        return list;
    }
}

template <class T, class Functor>
struct InstanceList<SegmentReduce<T, Functor>> {
    static constexpr auto all = segment_instances<reduce::Monoid<Functor, accumulator_t<T>>, T>();
};

template <class T>
struct InstanceList<SegmentReduce<T, Averaging>> {
    static constexpr auto all = segment_instances<MeanMonoid<accumulator_t<T>>, T>();
};

template <class T, reduce::Functor<accumulator_t<T>> Functor>
    requires AddsAtomically<Functor, accumulator_t<T>>
struct InstanceList<SegmentReduce<T, Functor>> {
    using M = reduce::Monoid<Functor, accumulator_t<T>>;
    static constexpr bool in_place =
        std::is_same_v<T, accumulator_t<T>> && !reduce::StatefulFunctor<Functor, accumulator_t<T>>;
    static constexpr auto all = with_instances(
        with_fixed_point<FixedPointSum, M, T, SegmentProblem>(segment_instances<M, T>()),
        segment_instance<ByIdsAlone<Bins<M, T, true>>>("atomic_bins", false),
        segment_instance<ByIdsAlone<Scatter<M, T, in_place>>>("atomic", false));
};

template <class T>
struct InstanceList<SegmentSumBackward<T>> {
    template <class Strategy>
    using Gathering = WithExpandedIds<WithWidestAccess<Strategy>>;

    static constexpr std::array all{
        segment_instance<Gathering<Gather<4>>>("narrow_rows"),
        segment_instance<Gathering<Gather<1>>>("wide_rows"),
        segment_instance<Gathering<FlatGather<1>>>("small"),
        segment_instance<Gathering<FlatGather<4>>>("flat"),
        segment_instance<Expand<T>>("expand"),
    };
};

template <class T, class Functor>
struct InstanceList<SegmentReduceBackward<T, Functor>> {
    using Strategy = SortedGradient<DerivativeOf<Functor, accumulator_t<T>>, T>;
    static constexpr std::array all{segment_instance<Strategy, SegmentGradientProblem>("sorted")};
};

template <class T>
struct InstanceList<SegmentMeanBackward<T>> {
    using Strategy = SortedGradient<SumDerivative<accumulator_t<T>>, T>;
    static constexpr std::array all{segment_instance<Strategy, SegmentGradientProblem>("sorted")};
};

template <class T>
struct InstanceList<SegmentSoftmax<T>> {
    using Formula = SoftmaxFormula<accumulator_t<T>>;
    using M = typename Formula::M;

    template <class Reduction>
    using With = Softmax<T, Formula, Reduction>;

    static constexpr auto all = with_fixed_point<FixedPointLogSumExp, M, T, SoftmaxProblem, With>(
        std::array{segment_instance<With<Sorted<M, T>>, SoftmaxProblem>("sorted"),
                   segment_instance<With<MergePath<M, T>>, SoftmaxProblem>("merge_path")});
};

template <class T>
struct InstanceList<SegmentSoftmaxBackward<T>> {
    static constexpr std::array all{
        segment_instance<Softmax<T, SoftmaxGradientFormula<accumulator_t<T>>>, SoftmaxProblem>(
            "sorted")};
};

template <class T>
struct InstanceList<GatherSegmentSum<T>> {
    using M = reduce::Monoid<reduce::Add, accumulator_t<T>>;
    using Atomic = ByIdsAlone<Scatter<M, T, std::is_same_v<T, accumulator_t<T>>>>;

    static constexpr auto all = with_instances(
        with_fixed_point<FixedPointSum, M, T, EdgeSumProblem>(
            std::array{segment_instance<EdgeSum<T>, EdgeSumProblem>("sorted"),
                       segment_instance<CacheBlockedEdgeSum<T>, EdgeSumProblem>("cache_blocked")}),
        segment_instance<Atomic, EdgeSumProblem>("atomic", false));
};

template <class T>
struct InstanceList<GatherSegmentSumBackward<T>> {
    using Dots = EdgeDots<T>;
    static constexpr std::array all{
        Instance<EdgeDotProblem>{"strided", &Dots::estimate_strided,
                                 &Dots::template run<plan_elements>},
        Instance<EdgeDotProblem>{"rows", &Dots::estimate_rows,
                                 &Dots::template run<Dots::in_vectors>},
    };
};

}  // namespace ops::detail
