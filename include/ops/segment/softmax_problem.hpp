// The arguments of the segment softmax and of its gradient, and their checks.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "ops/core/traversal.hpp"
#include "ops/segment/problem.hpp"

namespace ops::detail {

/// A reduction that leaves a state for each segment and column, and a map that reads it back.
struct SoftmaxProblem : SegmentProblem {
    /// The operands of `places`.
    enum Place { of_data, of_dy, of_ids, of_states, operands };

    Factors dy;  // in the gradient, whose data is y
    Traversal output;
    Batch<operands> places;  // in the order of `output`. The id adds to the offset of a state
};

/// Checks the arguments. `tensors` has the data or y, then dy in the gradient, and then the output.
inline Described<SoftmaxProblem> describe_softmax(ErrorSource errors,
                                                  std::span<const Operand> tensors,
                                                  const InputTensor& given, std::int64_t segments,
                                                  const SegmentOptions& options, ops_dtype dtype) {
    const InputTensor& data = tensors.front().tensor;
    const InputTensor& dy = tensors[tensors.size() - 2].tensor;
    const InputTensor& output = tensors.back().tensor;
    const IdsArgument names(given, data, options.offsets);
    const InputTensor& ids = names.ids;
    const int leading = ids.lengths.size();

    // The states stand where an output by segment would. Only the order of their strides counts.
    InputTensor states{nullptr, dtype, {segments}, {0}};
    for (int dim = leading; dim < std::min<int>(data.lengths.size(), OPS_MAX_RANK); ++dim) {
        states.lengths.push_back(data.lengths[dim]);
        states.strides.push_back(0);
    }
    Described<SoftmaxProblem> described{check_segment_count(segments)};
    if (described.layouts.ok()) described.layouts = check_alike(tensors, dtype);
    if (described.layouts.ok()) {
        described.layouts = check_segments(tensors.front(), names, {"the totals", states}, dtype);
    }
    if (!described.layouts.ok()) return described;

    SoftmaxProblem& problem = described.problem;
    problem.errors = errors;
    problem.writes = !is_empty(data.lengths);
    if (problem.writes) {
        problem.layout = fold_segments(data, ids, states).with_dense(by_segment, nullptr, segments);
        const Dims columns = order_columns(data, states);
        problem.dy = Factors::of(dy, leading, states.lengths, columns);

        Dims of_ids =
            options.plan || options.offsets ? contiguous_strides(ids.lengths) : ids.strides;
        while (of_ids.size() < data.lengths.size()) of_ids.push_back(0);
        Dims of_states = of_ids;
        for (int dim = 0; dim < leading; ++dim) of_states[dim] = 0;
        std::int64_t stride = 1;
        for (const std::int64_t column : columns) {
            const int dim = leading + static_cast<int>(column);
            of_states[dim] = std::exchange(stride, stride * data.lengths[dim]);
        }
        const DimOrder order(output);
        problem.output = order.traverse(output);
        problem.places = order.fold(data.strides, dy.strides, of_ids, of_states);
    }
    std::vector<Operand> inputs(tensors.begin(), tensors.end() - 1);
    describe_grouping(described, std::move(inputs), names, segments, tensors.back(), options);
    return described;
}

}  // namespace ops::detail
