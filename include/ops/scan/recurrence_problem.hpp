// The arguments of the recurrence and of its gradient, and their checks.
#pragma once

#include <optional>
#include <utility>

#include "ops/core/traversal.hpp"
#include "ops/reduce/problem.hpp"
#include "ops/scan/problem.hpp"

namespace ops::detail {

struct RecurrenceProblem : ScanProblem<3> {
    ops_dtype of_b;
};

/// The gradient of a broadcast gate, as a sum of db_t · h_{t-1}. Those terms are a dense tensor,
/// and `layout` is that of its reduction.
struct GateSumProblem : MappedProblem<Maps<>> {
    enum Place { of_db, of_h, of_step, of_initial, operands };

    Batch<operands> places;
    const void *db, *h;
    StateTensor initial;
    std::int64_t first_step;      // which starts from `initial`
    std::int64_t segment_stride;  // of `initial`, if there are offsets
    std::int64_t back;            // in h, to the step before
};

struct RecurrenceGradientProblem : ScanProblem<5> {
    ops_dtype of_b;
    std::optional<GateSumProblem> gate_sum;  // in which case the scan does not write to da

    /// A 16-bit db has lost digits that the sum needs, so the scan leaves the terms in f32.
    bool stores_terms() const { return gate_sum && dtype_size(of_b) == 2; }
};

/// Whether b or db may have this dtype, though it is not that of the gates.
inline bool is_narrow_input(ops_dtype own, ops_dtype of_gates, bool mixes) {
    return mixes && of_gates == OPS_F32 && (own == OPS_F16 || own == OPS_BF16);
}

template <class Problem, int N>
Described<Problem> with_more(Described<ScanProblem<N>>&& scan, const auto&... more) {
    return {std::move(scan.layouts), std::move(scan.addresses), scan.empty,
            scan.repeatable,         {scan.problem, more...},   std::move(scan.tensors)};
}

inline Described<RecurrenceProblem> describe_recurrence(const InputTensor& a, const InputTensor& b,
                                                        const OutputTensor& h,
                                                        const ScanOptions& options, ops_dtype dtype,
                                                        bool mixes) {
    if (options.exclusive) return {invalid("exclusive is set, but a recurrence has no such form")};
    const char* exempt = is_narrow_input(b.dtype, dtype, mixes) ? "b" : "";
    return with_more<RecurrenceProblem>(
        describe_scan<3>({{"a", a}, {"b", b}, {"h", h, Role::in_place}}, dtype,
                         ScanRequest::of("linear_recurrence", options), exempt),
        b.dtype);
}

/// The tensors are checked and not empty.
inline GateSumProblem fold_gate_sum(const InputTensor& h, const InputTensor& da,
                                    const InputTensor& db, int dim,
                                    const RecurrenceGradientOptions& options) {
    DimSet summed;
    Dims of_step;
    Dims of_initial;
    for (int each = 0; each < db.lengths.size(); ++each) {
        summed[static_cast<std::size_t>(each)] = da.strides[each] == 0;
        of_step.push_back(each == dim ? 1 : 0);
        const bool moves = options.initial && !is_empty(options.initial->lengths) && each != dim;
        const int own = each < dim || options.offsets ? each : each - 1;
        of_initial.push_back(moves ? options.initial->strides[own] : 0);
    }
    const DimOrder order(db);
    GateSumProblem problem{};
    const InputTensor sums = unbroadcast(da);
    fold_reduction({nullptr, db.dtype, db.lengths, order.dense_strides()}, sums, sums, summed,
                   false, problem.layout, problem.outputs);
    problem.maps = Maps<>{};
    problem.alpha = 1;
    problem.places = order.fold(db.strides, h.strides, of_step, of_initial);
    problem.db = db.data;
    problem.h = h.data;
    if (const auto& initial = options.initial; initial && !is_empty(initial->lengths)) {
        problem.initial = {moved(*initial, 0), true, dtype_size(initial->dtype) < 8};
        if (options.offsets && initial->lengths[dim] > 1) {
            problem.segment_stride = initial->strides[dim];
        }
    }
    problem.first_step = options.reverse ? db.lengths[dim] - 1 : 0;
    problem.back = db.lengths[dim] == 1 ? 0 : options.reverse ? h.strides[dim] : -h.strides[dim];
    return problem;
}

inline Described<RecurrenceGradientProblem> describe_recurrence_gradient(
    const InputTensor& a, const InputTensor& h, const InputTensor& dh, const OutputTensor& da,
    const OutputTensor& db, const RecurrenceGradientOptions& options, ops_dtype dtype, bool mixes) {
    const char* exempt = is_narrow_input(db.dtype, dtype, mixes) ? "db" : "";
    Operand operands[] = {
        {"a", a}, {"h", h}, {"dh", dh}, {"da", da, Role::sums}, {"db", db, Role::output}};
    auto described = with_more<RecurrenceGradientProblem>(
        describe_scan(operands, dtype, ScanRequest::of(options), exempt), db.dtype, std::nullopt);
    if (!described.layouts.ok() || is_empty(da.lengths) || unbroadcast(da).lengths == da.lengths) {
        return described;
    }
    if (options.initial && options.d_initial && !is_empty(options.initial->lengths) &&
        described.addresses.ok()) {
        // The sum reads the one after the scan has written the other.
        const Operand states[] = {{"initial", *options.initial},
                                  {"d_initial", *options.d_initial, Role::output}};
        described.addresses = check_addresses(states);
    }
    RecurrenceGradientProblem& problem = described.problem;
    const int dim = options.dim < 0 ? options.dim + db.lengths.size() : options.dim;
    problem.gate_sum = fold_gate_sum(h, da, db, dim, options);

    // The tiles are planned by the tensors that they move. The states keep their order of lines.
    const Dims order = order_lines(operands, dim);
    const InputTensor terms{nullptr, OPS_F32, db.lengths, DimOrder(db).dense_strides()};
    operands[3].tensor = problem.stores_terms() ? terms : InputTensor(db);
    problem.lines = fold_lines(operands, dim, order);
    if (problem.reverse) reverse_steps(problem.lines);
    return described;
}

}  // namespace ops::detail
