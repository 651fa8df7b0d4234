// The gradients of the mean and the extremes of gathered rows: the operations, their schemas and
// one-call functions. strategy/gather_gradient.hpp has their arithmetic.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "ops/segment/gather_reduce.hpp"

namespace ops {

/// The first five members are those of the forward call's `GatherOptions`. `source_plan` is what
/// `plan_segments` wrote for the sources and the number of rows of x, and saves their sort.
/// `dweight` receives the gradient by the weight. It needs a `weight`, and has its shape.
struct GatherGradientOptions {
    std::optional<InputTensor> weight{};
    bool sorted = false;
    std::optional<InputTensor> plan{};
    bool drop_out_of_range = false;
    bool offsets = false;
    std::optional<InputTensor> source_plan{};
    std::optional<OutputTensor> dweight{};
};

namespace detail {

/// The *shares* are a dense matrix with the shape of dy. Its columns count as those of `forward`
/// and `backward` do.
struct EdgeGradientProblem {
    EdgeReduction reduction;
    const void* dy;

    EdgeSumProblem forward;   // the forward pass, with the shares in the place of its output
    Batch<2> share_places;    // in dy and among the states of that pass, for each share
    EdgeSumProblem backward;  // reads x and writes dx; its own `sources` are not used
    EdgeDotProblem dots;      // with the shares in the place of dy
    Batch<1> weight_places;   // for each term of `dots`
    ErrorSource errors;
};

inline Status check_edge_gradient(const EdgeArguments& edges, const OutputTensor& dx,
                                  const GatherGradientOptions& options, ops_dtype dtype) {
    if (options.dweight && !options.weight) return invalid("dweight is given, but no weight");
    std::vector<Operand> weights;
    if (options.weight) weights.push_back({"weight", *options.weight});
    if (options.dweight) weights.push_back({"dweight", *options.dweight});
    const Operand rows[] = {{"x", edges.x}, {"dx", dx}};
    Status status = edges.check(dtype, weights.empty() ? std::nullopt : std::optional(weights[0]));
    if (status.ok()) status = check_alike(rows, dtype);
    if (status.ok() && !weights.empty()) status = check_alike(weights, dtype);
    if (!status.ok() || !options.source_plan) return status;
    return check_plan(*options.source_plan, SegmentIds::of(edges.sources, edges.x.lengths[0]),
                      "source_plan");
}

/// The layout of the shares, at an address that is never read.
inline OutputTensor shares_for(const InputTensor& x, const InputTensor& dy, const InputTensor& dx) {
    Dims strides = contiguous_strides(dy.lengths);
    if (!is_empty(dy.lengths) && !is_empty(x.lengths)) {
        std::int64_t stride = 1;
        for (const std::int64_t column : order_columns(x, dx)) {
            const int dim = 1 + static_cast<int>(column);
            strides[dim] = std::exchange(stride, stride * dy.lengths[dim]);
        }
    }
    return {const_cast<void*>(dy.data), dy.dtype, dy.lengths, strides};
}

/// Strides with zeros behind them, up to a rank.
inline Dims padded_strides(Dims strides, int rank) {
    while (strides.size() < rank) strides.push_back(0);
    return strides;
}

inline Described<EdgeGradientProblem> describe_edge_gradient(
    EdgeReduction reduction, const InputTensor& x, const InputTensor& dy,
    const InputTensor& sources, const InputTensor& ids, const OutputTensor& dx,
    const GatherGradientOptions& options, ops_dtype dtype) {
    const IdsArgument names(ids, sources, options.offsets);
    const EdgeArguments edges{x, sources, names, {"dy", dy}};
    Described<EdgeGradientProblem> described{check_edge_gradient(edges, dx, options, dtype)};
    if (!described.layouts.ok()) return described;

    const auto& [weight, sorted, plan, drops, offsets, source_plan, dweight] = options;
    const OutputTensor shares = shares_for(x, dy, dx);
    const auto forward = describe_edge_sum(x, sources, ids, shares,
                                           {weight, sorted, plan, drops, {}, offsets}, dtype);
    const auto backward =
        describe_edge_sum(x, sources, sources, dx, {weight, false, source_plan, true}, dtype);
    described.layouts = forward.layouts.ok() ? backward.layouts : forward.layouts;
    if (!described.layouts.ok()) return described;

    EdgeGradientProblem& problem = described.problem;
    problem.reduction = reduction;
    problem.errors = {reduction == EdgeReduction::mean  ? "gather_segment_mean_backward"
                      : reduction == EdgeReduction::max ? "gather_segment_max_backward"
                                                        : "gather_segment_min_backward"};
    problem.dy = dy.data;
    problem.forward = forward.problem;
    problem.backward = backward.problem;
    const int rank = x.lengths.size();
    if (problem.forward.writes) {
        const bool averages = reduction == EdgeReduction::mean;
        problem.share_places = DimOrder(shares).fold(
            dy.strides, averages ? padded_strides({1}, rank) : shares.strides);
    }
    if (dweight) {
        problem.dots =
            describe_edge_dot(x, shares, sources, ids, *dweight, {true, offsets}, dtype).problem;
    }
    if (weight && problem.dots.has_terms) {
        const Dims strides = as_prefix(*weight).strides;
        problem.weight_places = DimOrder(edges.terms()).fold(padded_strides(strides, rank));
    }
    described.empty = forward.empty && !problem.backward.writes && !problem.dots.writes;
    if (described.empty) return described;

    std::vector<Operand> operands{{"x", x}, edges.sums, {"sources", sources}, names.operand()};
    if (weight) operands.push_back({"weight", *weight});
    if (plan) operands.push_back({"plan", *plan});
    if (source_plan) operands.push_back({"source_plan", *source_plan});
    operands.push_back({"dx", dx, Role::output});
    if (dweight) operands.push_back({"dweight", *dweight, Role::output});
    check_operands(described, std::move(operands));
    return described;
}

template <class T, EdgeReduction How>
struct GatherSegmentReduceBackward {
    using Problem = EdgeGradientProblem;

    static Described<Problem> describe(const InputTensor& x, const InputTensor& dy,
                                       const InputTensor& sources, const InputTensor& ids,
                                       const OutputTensor& dx,
                                       const GatherGradientOptions& options) {
        return describe_edge_gradient(How, x, dy, sources, ids, dx, options, float_dtype_of<T>());
    }
};

template <class Way, EdgeReduction How>
struct GatherReduceBackwardFunction {
    template <class X, class Id, class Dx>
    [[nodiscard]] auto operator()(const TensorView<X>& x, const InputTensor& dy,
                                  const InputTensor& sources, const TensorView<Id>& ids,
                                  const TensorView<Dx>& dx,
                                  const GatherGradientOptions& options = {},
                                  const Execution& execution = {}) const {
        using Operation = GatherSegmentReduceBackward<decltype(segment_element<X, Id, Dx>()), How>;
        return Way::template of<Operation>(execution, x, dy, sources, ids, dx, options);
    }
};

}  // namespace detail

/// These are called as `(x, dy, sources, ids, dx, options, execution)`, and write the gradient by x
/// and that by the weight. In each segment and column, dy is split evenly among all the edges that
/// are kept, or among those that tie for the extreme. Any other edge adds 0.
OPS_ONE_CALL(gather_segment_mean_backward, GatherReduceBackwardFunction,
             detail::EdgeReduction::mean);
OPS_ONE_CALL(gather_segment_max_backward, GatherReduceBackwardFunction, detail::EdgeReduction::max);
OPS_ONE_CALL(gather_segment_min_backward, GatherReduceBackwardFunction, detail::EdgeReduction::min);

/// Those as device ops: `MakeArgumentPointer(x, dy, sources, ids, dx, options)`.
template <class T>
using DeviceGatherSegmentMeanBackward =
    detail::EdgeOperator<detail::GatherSegmentReduceBackward, T, detail::EdgeReduction::mean>;
template <class T>
using DeviceGatherSegmentMaxBackward =
    detail::EdgeOperator<detail::GatherSegmentReduceBackward, T, detail::EdgeReduction::max>;
template <class T>
using DeviceGatherSegmentMinBackward =
    detail::EdgeOperator<detail::GatherSegmentReduceBackward, T, detail::EdgeReduction::min>;

namespace schema {

inline constexpr Parameters from_edges{
    "ops_gather_gradient_options",
    {input("x", Shape::sources), input("dy", Shape::segments), sources, ids,
     output("dx", Shape::sources), option<&GatherGradientOptions::weight>("weight", Shape::prefix),
     sorted<GatherGradientOptions>, plan<GatherGradientOptions>,
     drop_out_of_range<GatherGradientOptions>, ids_are_offsets<GatherGradientOptions>,
     option<&GatherGradientOptions::source_plan>("source_plan", Shape::source_plan, Content::plan)
         .with_flag("source-plan", "With --backward: use a plan of the sources too"),
     optional<&GatherGradientOptions::dweight>(
         "dweight", Shape::prefix, "With --backward: write the weight's gradient too")}};

inline constexpr Schema gather_segment_mean_backward{"", from_edges,
                                                     gradient_of("gather_segment_mean")};
inline constexpr Schema gather_segment_max_backward{"", from_edges,
                                                    gradient_of("gather_segment_max")};
inline constexpr Schema gather_segment_min_backward{"", from_edges,
                                                    gradient_of("gather_segment_min")};

}  // namespace schema

}  // namespace ops
