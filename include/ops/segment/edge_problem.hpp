// The arguments of the sum of gathered rows and of its gradient, and their checks. An edge has a
// source, which is a row of x, and an id. Its terms are a row that is never stored.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "ops/core/traversal.hpp"
#include "ops/reduce/maps.hpp"
#include "ops/reduce/problem.hpp"
#include "ops/segment/problem.hpp"

namespace ops {

/// `weight` multiplies each gathered row, and has the dtype of x. Its shape is the number of edges
/// and then none, some or all of the dims of a row, from the first: [edges], or [edges, heads] for
/// x of [nodes, heads, features]. Any more dims have length 1. `sorted`, `plan`, `offsets` and
/// `fill` are as in `SegmentOptions`, and speak of the ids. `drop_out_of_range` speaks of both the
/// ids and the sources. The sum takes no `fill`.
struct GatherOptions {
    std::optional<InputTensor> weight{};
    bool sorted = false;
    std::optional<InputTensor> plan{};
    bool drop_out_of_range = false;
    std::optional<double> fill{};
    bool offsets = false;
};

namespace detail {

struct EdgeSumProblem : SegmentProblem {
    SegmentIds sources;  // whose segments are the rows of x
    Factors weight;
};

/// The rows of a matrix that one end of each edge names.
struct EdgeEnd {
    const void* rows;
    std::int64_t row_stride;
    SegmentIds ids;
};

/// `layout` is that of the reduction of the terms, as a dense row-major tensor.
struct EdgeDotProblem : MappedProblem<Maps<>> {
    /// The operands of `places`: an edge, and a column at each of its ends.
    enum Place { of_edge, of_x, of_dy, operands };

    Array<EdgeEnd, 2> ends;
    Batch<operands> places;
    bool writes;     // dweight is not empty; otherwise only the ends are filled in
    bool has_terms;  // so the reduction reads the ends
    ErrorSource errors;
    std::optional<Offsets> offsets;  // in the place of the second end's ids
};

/// A weight without the dims of length 1 that end its shape.
template <class Tensor>
Tensor as_prefix(Tensor weight) {
    int rank = weight.lengths.size();
    if (rank > OPS_MAX_RANK || rank != weight.strides.size()) return weight;  // which is refused
    while (rank > 1 && weight.lengths[rank - 1] == 1) --rank;
    const auto size = static_cast<std::size_t>(rank);
    weight.lengths = Dims(std::span(weight.lengths.begin(), size));
    weight.strides = Dims(std::span(weight.strides.begin(), size));
    return weight;
}

/// The tensors that the two passes share. `sums` is the output or dy.
struct EdgeArguments {
    const InputTensor& x;
    const InputTensor& sources;
    const IdsArgument& names;
    Operand sums;

    Status check(ops_dtype dtype, const std::optional<Operand>& weight) const {
        const InputTensor& ids = names.ids;
        for (const Status& status :
             {check_layout({"x", x}, dtype), check_ids(sources, "sources"), check_ids(ids)}) {
            if (!status.ok()) return status;
        }
        if (x.lengths.size() == 0) return invalid("x has rank 0, and so no rows");
        if (names.are_offsets && sources.lengths.size() != 1) {
            return invalid("sources has shape ", sources.lengths, ", but it must be a vector");
        }
        if (ids.lengths.size() != 1 || sources.lengths != ids.lengths) {
            return invalid("sources has shape ", sources.lengths, " and ids has shape ",
                           ids.lengths, ", but they must be vectors of one length");
        }
        const Status status = check_segments({"x[sources]", terms()}, names, sums, dtype);
        return status.ok() && weight ? check_weight(*weight, dtype) : status;
    }

    InputTensor terms() const {
        Dims lengths = x.lengths;
        lengths[0] = sources.lengths[0];
        return {nullptr, x.dtype, lengths, contiguous_strides(lengths)};
    }

  private:
    Status check_weight(const Operand& weight, ops_dtype dtype) const {
        if (Status status = check_layout(weight, dtype); !status.ok()) return status;
        const Dims own = as_prefix(weight.tensor).lengths;
        const Dims all = terms().lengths;
        const bool is_prefix = own.size() > 0 && std::ranges::mismatch(own, all).in1 == own.end();
        if (is_prefix && weight.tensor.lengths.size() <= all.size()) return {};
        return invalid(weight.name, " has shape ", weight.tensor.lengths,
                       ", which is not the start of the shape ", all, " of x[sources]");
    }
};

inline Described<EdgeSumProblem> describe_edge_sum(const InputTensor& x, const InputTensor& sources,
                                                   const InputTensor& given,
                                                   const OutputTensor& output,
                                                   const GatherOptions& options, ops_dtype dtype) {
    const Operand written{"output", output, Role::output};
    const IdsArgument names(given, sources, options.offsets);
    const InputTensor& ids = names.ids;
    std::optional<Operand> weight;
    if (options.weight) weight = {"weight", *options.weight};
    Described<EdgeSumProblem> described{
        EdgeArguments{x, sources, names, written}.check(dtype, weight)};
    if (!described.layouts.ok()) return described;

    EdgeSumProblem& problem = described.problem;
    problem.errors = {"gather_segment_sum"};
    problem.writes = !is_empty(output.lengths);
    std::vector<Operand> inputs{{"x", x}, {"sources", sources}};
    if (weight) inputs.push_back(*weight);
    problem.sources = SegmentIds::of(
        sources, x.lengths[0], unless_dropped(options.drop_out_of_range, Validation::sources));
    if (problem.writes) {
        problem.layout = fold_segments(x, ids, output);
        if (weight && !is_empty(ids.lengths)) {
            problem.weight =
                Factors::of(as_prefix(weight->tensor), 1, output.lengths, order_columns(x, output));
        }
    }
    describe_grouping(described, std::move(inputs), names, output.lengths[0], written,
                      {options.sorted,
                       options.plan,
                       {},
                       options.drop_out_of_range,
                       options.fill,
                       options.offsets},
                      problem.sources.may_be_invalid());
    return described;
}

inline Described<EdgeDotProblem> describe_edge_dot(const InputTensor& x, const InputTensor& dy,
                                                   const InputTensor& sources,
                                                   const InputTensor& given,
                                                   const OutputTensor& dweight,
                                                   const SegmentGradientOptions& options,
                                                   ops_dtype dtype) {
    const Operand written{"dweight", dweight, Role::output};
    const IdsArgument names(given, sources, options.offsets);
    const EdgeArguments arguments{x, sources, names, {"dy", dy}};
    Described<EdgeDotProblem> described{arguments.check(dtype, written)};
    if (!described.layouts.ok()) return described;

    // An empty tensor's strides are not checked, and so are not used.
    const InputTensor terms = arguments.terms();
    const auto columns_of = [&](const InputTensor& matrix) {
        Dims strides = is_empty(matrix.lengths) ? terms.strides : matrix.strides;
        strides[0] = 0;
        return strides;
    };
    const auto end_at = [&](const InputTensor& matrix) {
        const bool has_rows = !is_empty(matrix.lengths) && matrix.lengths[0] > 1;
        return EdgeEnd{matrix.data, has_rows ? matrix.strides[0] : 0, {}};
    };
    EdgeDotProblem& problem = described.problem;
    problem.errors = {"gather_segment_sum_backward"};
    problem.ends = {{end_at(x), end_at(dy)}};
    problem.ends[0].ids = SegmentIds::of(
        sources, x.lengths[0], unless_dropped(options.drop_out_of_range, Validation::sources));
    names.describe(problem.ends[1].ids, problem.offsets, dy.lengths[0], options.drop_out_of_range);
    problem.writes = !is_empty(dweight.lengths);
    described.empty = !problem.writes && !problem.ends[0].ids.may_be_invalid() && !options.offsets;
    if (described.empty) return described;
    check_operands(described,
                   {{"x", x}, {"dy", dy}, {"sources", sources}, names.operand(), written});
    if (!problem.writes) return described;

    problem.has_terms = !is_empty(terms.lengths);
    if (problem.has_terms) {
        Dims of_edge{1};
        while (of_edge.size() < terms.lengths.size()) of_edge.push_back(0);
        problem.places = DimOrder(terms).fold(of_edge, columns_of(x), columns_of(dy));
    }

    const OutputTensor sums = as_prefix(dweight);
    DimSet reduced;
    reduced = ~reduced << static_cast<std::size_t>(sums.lengths.size());
    fold_reduction(terms, sums, sums, reduced, false, problem.layout, problem.outputs);
    problem.maps = Maps<>{};
    problem.alpha = 1;
    return described;
}

}  // namespace detail
}  // namespace ops
