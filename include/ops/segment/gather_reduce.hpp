// The mean and the extremes of gathered rows: the operations, their schemas and one-call functions.
// strategy/gather_reduce.hpp has their arithmetic.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/segment/functions.hpp"
#include "ops/segment/schemas.hpp"

namespace ops {

namespace detail {

enum class EdgeReduction : std::uint8_t { mean, max, min };

constexpr const char* name_of(EdgeReduction reduction) {
    return reduction == EdgeReduction::mean  ? "gather_segment_mean"
           : reduction == EdgeReduction::max ? "gather_segment_max"
                                             : "gather_segment_min";
}

struct EdgeReduceProblem : EdgeSumProblem {
    EdgeReduction reduction;
};

template <class T, EdgeReduction How>
struct GatherSegmentReduce {
    using Problem = EdgeReduceProblem;

    static Described<Problem> describe(const InputTensor& x, const InputTensor& sources,
                                       const InputTensor& ids, const OutputTensor& output,
                                       const GatherOptions& options) {
        auto described = describe_edge_sum(x, sources, ids, output, options, float_dtype_of<T>());
        described.problem.errors = {name_of(How)};
        return extended<Problem>(std::move(described), How);
    }
};

template <class Way, EdgeReduction How>
struct GatherReduceFunction {
    template <class X, class Id, class Y>
    [[nodiscard]] auto operator()(const TensorView<X>& x, const InputTensor& sources,
                                  const TensorView<Id>& ids, const TensorView<Y>& output,
                                  const GatherOptions& options = {},
                                  const Execution& execution = {}) const {
        using Operation = GatherSegmentReduce<decltype(segment_element<X, Id, Y>()), How>;
        return Way::template of<Operation>(execution, x, sources, ids, output, options);
    }
};

template <template <class, EdgeReduction> class Operation, class T, EdgeReduction How>
using EdgeOperator = DeviceOperation<Operation<element_t<T>, How>>;

}  // namespace detail

/// These are called as `gather_segment_sum` is, and write the mean, the largest or the smallest of
/// each segment's weight[e] · x[sources[e]]. An edge that is dropped at either end does not count.
/// A segment that is left with none gets `fill`, or else 0, -inf or +inf.
OPS_ONE_CALL(gather_segment_mean, GatherReduceFunction, detail::EdgeReduction::mean);
OPS_ONE_CALL(gather_segment_max, GatherReduceFunction, detail::EdgeReduction::max);
OPS_ONE_CALL(gather_segment_min, GatherReduceFunction, detail::EdgeReduction::min);

/// Those as device ops: `MakeArgumentPointer(x, sources, ids, output, options)`.
template <class T>
using DeviceGatherSegmentMean =
    detail::EdgeOperator<detail::GatherSegmentReduce, T, detail::EdgeReduction::mean>;
template <class T>
using DeviceGatherSegmentMax =
    detail::EdgeOperator<detail::GatherSegmentReduce, T, detail::EdgeReduction::max>;
template <class T>
using DeviceGatherSegmentMin =
    detail::EdgeOperator<detail::GatherSegmentReduce, T, detail::EdgeReduction::min>;

namespace schema {

inline constexpr Schema gather_segment_mean{
    "The mean of the gathered and weighted rows that share an id", over_edges(true)};
inline constexpr Schema gather_segment_max{
    "The largest of the gathered and weighted rows that share an id", over_edges(true)};
inline constexpr Schema gather_segment_min{
    "The smallest of the gathered and weighted rows that share an id", over_edges(true)};

}  // namespace schema

}  // namespace ops
