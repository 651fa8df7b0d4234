// The arguments of the segment operations, and their checks.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "ops/core/instance.hpp"
#include "ops/core/offsets.hpp"
#include "ops/reduce/saved.hpp"
#include "ops/segment/layout.hpp"
#include "ops/segment/plan.hpp"

namespace ops {

/// What a segment reduction may know of its ids, and what it tells of them. A negative id is
/// padding, and its row is left out. One at or above the number of segments is an OPS_INVALID_DATA,
/// unless `drop_out_of_range` or `dropped` makes it padding too.
///
/// `sorted` promises that the ids never fall, in row-major order and apart from padding; if they
/// do, the call reports it or gives the right result. `plan` is what `plan_segments` wrote for as
/// many ids and segments, and the call then uses the ids that the plan was made from. Either saves
/// the sort. `dropped` is one i64 in device memory that receives the number of rows left out.
///
/// With `offsets`, the tensor in the place of the ids has an entry more than there are segments,
/// and segment s is the rows from entry s up to entry s + 1 of the first dim. The other rows are
/// padding. An entry that falls or lies outside the rows is an OPS_INVALID_DATA. `fill` is what a
/// reduction gives for an empty segment.
struct SegmentOptions {
    bool sorted = false;
    std::optional<InputTensor> plan{};
    std::optional<OutputTensor> dropped{};
    bool drop_out_of_range = false;
    std::optional<double> fill{};
    bool offsets = false;
};

/// The options of the gradients that only gather, which are as in `SegmentOptions`.
struct SegmentGradientOptions {
    bool drop_out_of_range = false;
    bool offsets = false;
};

namespace detail {

struct SegmentProblem {
    SegmentLayout layout;  // only its ids are filled in if the output is empty
    bool writes;           // the output is not empty
    bool sorted;
    const std::int64_t* starts;  // of the caller's plan
    std::int64_t* dropped;
    ErrorSource errors;
    std::optional<Offsets> offsets;  // if so, the ids of `layout` have only their counts
    std::optional<double> fill;
};

/// The argument `ids` of a call.
struct IdsArgument {
    const InputTensor& given;
    bool are_offsets;
    InputTensor ids;  // `given`, or for offsets a vector of no data with an entry for each row

    IdsArgument(const InputTensor& tensor, const InputTensor& rows, bool offsets)
        : given(tensor), are_offsets(offsets), ids(tensor) {
        if (offsets) ids = {nullptr, OPS_I32, {rows.lengths.size() > 0 ? rows.lengths[0] : 0}, {0}};
    }

    Operand operand() const { return {are_offsets ? "offsets" : "ids", given}; }

    /// Sets what kernels read of it, once it is checked.
    void describe(SegmentIds& used, std::optional<Offsets>& offsets, std::int64_t segments,
                  bool drops) const {
        used = SegmentIds::of(ids, segments,
                              drops || are_offsets ? Validation::none : Validation::ids);
        if (are_offsets) offsets = Offsets::of(given, ids.lengths[0]);
    }
};

/// The matrices of `layout` are the data and dy. For a mean, dx stands in for the data.
struct SegmentGradientProblem : SegmentProblem {
    Factors dx;
    Extremum extremum;
};

struct SegmentPlanProblem {
    SegmentIds ids;
    std::int64_t* starts;  // which the keys follow
    PlanHeader* header;    // null if the plan lies in a workspace
    bool sorted;           // so the keys are followed by `KeptRows`
    bool needs_keys;       // even if the sorted rows are in order where they stand
    ErrorSource errors;
};

inline Validation unless_dropped(bool drop_out_of_range, Validation validation) {
    return drop_out_of_range ? Validation::none : validation;
}

inline Status check_segment_count(std::int64_t segments) {
    if (segments >= 0 && segments <= max_elements) return {};
    return invalid("segments is ", segments, ", expected 0 to 2^37");
}

/// A row's number and its segment share one 64-bit sort key.
inline Status check_sortable(const SegmentIds& ids) {
    if (ids.segments > max_elements) {
        return invalid("there are ", ids.segments, " segments; the limit is 2^37");
    }
    if (bits_for(ids.count() - 1) + bits_for(ids.segments) <= 63) return {};
    return invalid(ids.count(), " ids into ", ids.segments,
                   " segments are too many: the two numbers may have 63 bits together");
}

inline Status check_plan(const InputTensor& plan, const SegmentIds& ids,
                         std::string_view name = "plan") {
    if (Status status = check_layout({name, plan}, OPS_I64); !status.ok()) return status;
    const std::int64_t length = segment_plan_length(ids.count(), ids.segments);
    if (plan.lengths == Dims{length} && plan.strides[0] == 1) return {};
    return invalid(name, " has shape ", plan.lengths, " and strides ", plan.strides, ", but ",
                   ids.count(), " ids into ", ids.segments, " segments need a dense [", length,
                   "]");
}

/// Checks a tensor with a row for each id and one with a row for each segment.
inline Status check_segments(const Operand& rows, const IdsArgument& names, const Operand& segments,
                             ops_dtype dtype) {
    const InputTensor& ids = names.ids;
    for (const Status& status :
         {check_layout(rows, dtype), names.are_offsets ? check_offsets(names.given) : Status{},
          check_ids(ids, names.are_offsets ? rows.name : "ids"),
          check_layout(segments, segments.role == Role::indices ? OPS_I64 : dtype)}) {
        if (!status.ok()) return status;
    }
    const Dims& all = rows.tensor.lengths;
    if (names.are_offsets && all.size() == 0) {
        return invalid(rows.name, " has rank 0, and so no rows for offsets to count");
    }
    const auto [unmatched, rest] =
        std::mismatch(ids.lengths.begin(), ids.lengths.end(), all.begin(), all.end());
    if (unmatched != ids.lengths.end()) {
        return invalid("ids has shape ", ids.lengths, ", which is not the start of the shape ", all,
                       " of ", rows.name);
    }
    const Dims& lengths = segments.tensor.lengths;
    if (lengths.size() == 0 || !std::equal(rest, all.end(), lengths.begin() + 1, lengths.end())) {
        return invalid(segments.name, " has shape ", lengths,
                       " but needs the number of segments and then ",
                       Dims(std::span(rest, all.end())), ", given ", rows.name, " of shape ", all,
                       " and ", names.operand().name, " of shape ", names.given.lengths);
    }
    if (names.are_offsets && names.given.lengths[0] - 1 != lengths[0]) {
        return invalid("offsets has ", names.given.lengths[0], " entries, but the ", lengths[0],
                       " segments of ", segments.name, " need one more than that");
    }
    return {};
}

/// The highest i64 is no double, so the power of two above it stands for it.
inline Status check_fill(std::optional<double> fill, ops_dtype dtype) {
    if (!fill || (dtype != OPS_I32 && dtype != OPS_I64)) return {};
    const double lowest = dtype == OPS_I32 ? -0x1p31 : -0x1p63;
    if (*fill == std::trunc(*fill) && *fill >= lowest && *fill <= -lowest - 1) return {};
    return invalid("fill is ", *fill, ", which ", dtype_name(dtype), " cannot hold");
}

inline Status check_options(const SegmentOptions& options, const SegmentIds& ids) {
    if (const auto& dropped = options.dropped) {
        if (Status status = check_layout({"dropped", *dropped}, OPS_I64); !status.ok()) {
            return status;
        }
        if (dropped->lengths != Dims{} && dropped->lengths != Dims{1}) {
            return invalid("dropped has shape ", dropped->lengths, ", expected [] or [1]");
        }
    }
    if (options.offsets) {
        if (options.plan) return invalid("plan is set, but offsets need none");
        return check_segment_count(ids.segments);
    }
    if (Status status = check_sortable(ids); !status.ok()) return status;
    return options.plan ? check_plan(*options.plan, ids) : Status{};
}

/// Completes a `SegmentProblem` that has its `writes`, and then its layout too, with the ids and
/// the options. `operands` are its other inputs, and `validates_more` says that a kernel could find
/// an error in those.
template <class Problem>
void describe_grouping(Described<Problem>& described, std::vector<Operand> operands,
                       const IdsArgument& ids, std::int64_t segments, const Operand& written,
                       const SegmentOptions& options, bool validates_more = false) {
    SegmentProblem& problem = described.problem;
    SegmentIds& used = problem.layout.ids;
    const bool drops = options.drop_out_of_range || options.dropped;
    ids.describe(used, problem.offsets, segments, drops);
    described.layouts = check_options(options, used);
    if (described.layouts.ok()) described.layouts = check_fill(options.fill, written.tensor.dtype);
    if (!described.layouts.ok()) return;

    operands.push_back(ids.operand());
    problem.sorted = options.sorted && !options.offsets;
    problem.fill = options.fill;
    if (options.plan) {
        operands.push_back({"plan", *options.plan});
        const auto* plan = static_cast<const std::int64_t*>(options.plan->data);
        problem.starts = starts_in_plan(plan, used);
        used = copy_in_plan(plan, used, drops ? Validation::plan_sizes : Validation::plan);
    }
    described.empty = !problem.writes && !options.dropped && !used.may_be_invalid() &&
                      !options.offsets && !validates_more;
    if (described.empty) return;

    operands.push_back(written);
    if (options.dropped) {
        operands.push_back({"dropped", *options.dropped, Role::indices});
        problem.dropped = static_cast<std::int64_t*>(const_cast<void*>(options.dropped->data));
    }
    check_operands(described, std::move(operands));
}

inline Described<SegmentProblem> describe_segment_reduction(
    ErrorSource errors, const InputTensor& data, const InputTensor& given, const Operand& written,
    const SegmentOptions& options, ops_dtype dtype) {
    const IdsArgument ids(given, data, options.offsets);
    const InputTensor& output = written.tensor;
    Described<SegmentProblem> described{check_segments({"data", data}, ids, written, dtype)};
    if (!described.layouts.ok()) return described;
    described.problem.errors = errors;
    described.problem.writes = !is_empty(output.lengths);
    if (described.problem.writes) described.problem.layout = fold_segments(data, ids.ids, output);
    describe_grouping(described, {{"data", data}}, ids, output.lengths[0], written, options);
    return described;
}

/// `rows` has the data, unless the gradient needs none, and then dx.
inline Described<SegmentGradientProblem> describe_segment_gradient(
    ErrorSource errors, std::span<const Operand> rows, const InputTensor& dy,
    const InputTensor& given, const SegmentOptions& options, ops_dtype dtype) {
    const IdsArgument ids(given, rows.front().tensor, options.offsets);
    Described<SegmentGradientProblem> described{check_alike(rows, dtype)};
    if (described.layouts.ok()) {
        described.layouts = check_segments(rows.front(), ids, {"dy", dy}, dtype);
    }
    if (!described.layouts.ok()) return described;

    const InputTensor& data = rows.front().tensor;
    SegmentGradientProblem& problem = described.problem;
    problem.errors = errors;
    problem.writes = !is_empty(data.lengths);
    if (problem.writes) {
        problem.layout = fold_segments(data, ids.ids, dy);
        problem.dx = Factors::of(rows.back().tensor, ids.ids.lengths.size(), dy.lengths,
                                 order_columns(data, dy));
    }
    std::vector<Operand> inputs(rows.begin(), rows.end() - 1);
    inputs.push_back({"dy", dy});
    describe_grouping(described, std::move(inputs), ids, dy.lengths[0], rows.back(), options);
    return described;
}

inline Described<SegmentProblem> describe_segment_gather(const InputTensor& dy,
                                                         const InputTensor& given,
                                                         const OutputTensor& dx,
                                                         const SegmentGradientOptions& options,
                                                         ops_dtype dtype) {
    const Operand written{"dx", dx, Role::output};
    const IdsArgument ids(given, dx, options.offsets);
    Described<SegmentProblem> described{check_segments(written, ids, {"dy", dy}, dtype)};
    if (!described.layouts.ok()) return described;
    SegmentProblem& problem = described.problem;
    problem.errors = {"unsorted_segment_sum_backward"};
    problem.writes = !is_empty(dx.lengths);
    if (problem.writes) problem.layout = fold_segments(dx, ids.ids, dy);
    ids.describe(problem.layout.ids, problem.offsets, dy.lengths[0], options.drop_out_of_range);
    described.empty = !problem.writes && !problem.layout.ids.may_be_invalid() && !options.offsets;
    if (!described.empty) check_operands(described, {{"dy", dy}, ids.operand(), written});
    return described;
}

inline Described<SegmentPlanProblem> describe_segment_plan(const InputTensor& ids,
                                                           std::int64_t segments,
                                                           const OutputTensor& plan) {
    Described<SegmentPlanProblem> described{check_segment_count(segments)};
    if (described.layouts.ok()) described.layouts = check_ids(ids);
    if (!described.layouts.ok()) return described;
    SegmentPlanProblem& problem = described.problem;
    problem.errors = {"plan_segments"};
    problem.ids = SegmentIds::of(ids, segments);
    described.layouts = check_options({.plan = plan}, problem.ids);
    if (!described.layouts.ok()) return described;
    void* memory = const_cast<void*>(plan.data);
    problem.header = static_cast<PlanHeader*>(memory);
    problem.starts = starts_in_plan(static_cast<std::int64_t*>(memory), problem.ids);
    check_operands(described, {{"ids", ids}, {"plan", plan, Role::indices}});
    return described;
}

}  // namespace detail
}  // namespace ops
