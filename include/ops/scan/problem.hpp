// The arguments of the scans, and their checks.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "ops/core/instance.hpp"
#include "ops/core/lines.hpp"
#include "ops/core/offsets.hpp"
#include "ops/reduce/saved.hpp"
#include "ops/scan/saved.hpp"
#include "ops/scan/state.hpp"

namespace ops {

/// What a scan does. It runs along `dim`, which counts from the end if negative. An `exclusive`
/// output leaves out its own input, so the first is the identity. `reverse` runs from the last
/// element to the first.
///
/// A forward scan goes on from the state `initial`, and leaves its own in `final`, which may be the
/// same tensor. A state has the shape of x without `dim`, and elements of `scan_state_t` or, losing
/// digits, of the dtype of x.
///
/// A gradient takes the options of its forward call but `final`. `d_final` is the gradient of that
/// state, and `d_initial` receives the gradient of `initial`. Both are states too.
///
/// `offsets` is a vector of i32 or i64 that never fall. The steps from `offsets[s]` up to
/// `offsets[s + 1]` of each line are then scanned alone, and any others get 0. A state has one
/// entry for each such segment, along `dim`.
///
/// `logcumsumexp` alone takes `saved`. Its forward call writes checkpoints there, from which the
/// gradient of the same x reads long lines once, not twice. It has the accumulator's dtype, and the
/// shape of x with `scan_saved_length` along `dim`, or with 0 there if the call has `offsets`.
struct ScanOptions {
    int dim = 0;
    bool exclusive = false;
    bool reverse = false;
    std::optional<InputTensor> initial{};
    std::optional<OutputTensor> final{};
    std::optional<InputTensor> d_final{};
    std::optional<OutputTensor> d_initial{};
    std::optional<InputTensor> offsets{};
    std::optional<OutputTensor> saved{};
};

/// `dim`, `reverse`, `initial` and `offsets` are those of the forward call of a recurrence.
/// `d_final` is the gradient of its final state, and `d_initial` receives that of `initial`. All
/// three are states.
struct RecurrenceGradientOptions {
    int dim = 0;
    bool reverse = false;
    std::optional<InputTensor> initial{};
    std::optional<InputTensor> d_final{};
    std::optional<OutputTensor> d_initial{};
    std::optional<InputTensor> offsets{};
};

namespace detail {

/// A scan over `N` tensors. To the engine, `reverse` is only a negative stride.
template <int N>
struct ScanProblem {
    static constexpr int operands = N;
    Lines<N> lines;  // not filled in if they have no steps
    bool exclusive;
    bool reverse;
    ScanStates states;
    Extremum extremum;  // in the gradient of a running one
    std::optional<Offsets> offsets;
    ErrorSource errors;  // only with offsets
    SavedSteps saved;

    bool has_steps() const { return lines.step.length > 0; }
};

/// What a call asks of the engine, whatever its options are called.
struct ScanRequest {
    const char* operation;
    int dim;
    bool exclusive;
    bool reverse;
    std::optional<InputTensor> offsets;
    StateOperands states;
    int words = 0;  // in the last dim of a state, if it has one
    const char* refusal = nullptr;
    std::optional<Operand> saved{};

    static ScanRequest of(const char* name, const ScanOptions& options, int words = 0,
                          bool saves = false) {
        ScanRequest request{name, options.dim, options.exclusive, options.reverse, options.offsets,
                            {},   words};
        request.add(entering_state, "initial", options.initial);
        request.add(leaving_state, "final", options.final);
        if (options.d_final) request.refusal = "d_final is set, but it is for a gradient";
        if (options.d_initial) request.refusal = "d_initial is set, but it is for a gradient";
        request.add_saved(options, Role::output, saves);
        return request;
    }

    static ScanRequest of_gradient(const char* name, const ScanOptions& options, int words,
                                   bool saves) {
        ScanRequest request{name, options.dim, options.exclusive, options.reverse, options.offsets,
                            {},   words};
        request.add_gradient_states(options);
        if (options.final) request.refusal = "final is set, but a gradient takes d_final";
        request.add_saved(options, Role::input, saves);
        return request;
    }

    static ScanRequest of(const RecurrenceGradientOptions& options) {
        ScanRequest request{"linear_recurrence_backward",
                            options.dim,
                            false,
                            !options.reverse,
                            options.offsets,
                            {}};
        request.add_gradient_states(options);
        return request;
    }

    /// How many entries a state has along `dim`, if it has that dim. The offsets must be checked.
    std::optional<std::int64_t> segments() const {
        return offsets ? std::optional(offsets->lengths[0] - 1) : std::nullopt;
    }

  private:
    void add_saved(const ScanOptions& options, Role role, bool saves) {
        if (!options.saved) return;
        saved = {"saved", *options.saved, role};
        if (!saves) refusal = "saved is set, but this scan has nothing to save";
    }

    void add_gradient_states(const auto& options) {
        add(entering_state, "d_final", options.d_final);
        add(forward_state, "initial", options.initial);
        add(leaving_state, "d_initial", options.d_initial);
    }

    template <class Tensor>
    void add(StateRole role, std::string_view name, const std::optional<Tensor>& tensor) {
        if (!tensor) return;
        states[role] = {name, *tensor, role == leaving_state ? Role::in_place : Role::input};
    }
};

/// Adds the states, which are checked, to a problem that has its other tensors. They are empty
/// only if there are no segments.
template <class Problem>
void describe_states(Described<Problem>& described, const ScanRequest& request,
                     const InputTensor& x, const Dims& order) {
    const std::size_t others = described.tensors.size();
    for (const auto& state : request.states.items) {
        if (state && !is_empty(state->tensor.lengths)) described.tensors.push_back(*state);
    }
    if (described.tensors.size() == others) return;
    const std::span<const Operand> all(described.tensors);
    if (described.addresses.ok()) {
        described.addresses = check_state_addresses(all.subspan(others), all.first(others));
    }
    described.problem.states = fold_states(request.states, x, request.dim, order, request.words,
                                           request.offsets.has_value());
}

/// Adds the offsets, which are checked, to a problem that has its tensors but the states.
template <class Problem>
void describe_offsets(Described<Problem>& described, const char* operation,
                      const InputTensor& offsets) {
    described.problem.offsets = Offsets::of(offsets, described.problem.lines.step.length);
    described.problem.errors = {operation};
    described.tensors.insert(described.tensors.begin(), {"offsets", offsets});
}

/// Checks and folds the tensors of a scan, of which the first is an input. Lines without steps
/// still pass their state on. `exempt` is as for `check_alike`.
template <int N>
Described<ScanProblem<N>> describe_scan(const Operand (&operands)[N], ops_dtype dtype,
                                        ScanRequest request, std::string_view exempt = {}) {
    const Operand& x = operands[0];
    if (request.refusal != nullptr) return {invalid(request.refusal)};
    Described<ScanProblem<N>> described{check_alike(operands, dtype, exempt)};
    if (described.layouts.ok()) described.layouts = wrap_dim(request.dim, x);
    if (request.offsets && described.layouts.ok()) {
        described.layouts = check_offsets(*request.offsets);
    }
    for (const auto& state : request.states.items) {
        if (state && described.layouts.ok()) {
            described.layouts =
                check_state(*state, x, request.dim, request.words, request.segments());
        }
    }
    if (request.saved && described.layouts.ok()) {
        described.layouts =
            check_saved(*request.saved, x, request.dim, request.offsets.has_value());
    }
    const bool has_steps = !is_empty(x.tensor.lengths);
    const std::optional<Operand>& leaving = request.states[leaving_state];
    described.empty = !has_steps && (!leaving || is_empty(leaving->tensor.lengths));
    if (!described.layouts.ok() || described.empty) return described;

    ScanProblem<N>& problem = described.problem;
    problem.exclusive = request.exclusive;
    problem.reverse = request.reverse;
    const Dims order = order_lines(operands, request.dim);
    if (has_steps) {
        described.tensors.assign(operands, operands + N);
        problem.lines = fold_lines(operands, request.dim, order);
        if (request.reverse) reverse_steps(problem.lines);
    }
    if (request.saved && !is_empty(request.saved->tensor.lengths)) {
        auto& all = described.tensors;  // the inputs come first
        all.insert(request.saved->role == Role::input ? all.begin() : all.end(), *request.saved);
        problem.saved = SavedSteps::of(*request.saved, request.dim, order);
    }
    if (request.offsets) describe_offsets(described, request.operation, *request.offsets);
    described.addresses = check_addresses(described.tensors);
    describe_states(described, request, x.tensor, order);
    described.repeatable = !runs_in_place(described.tensors);
    return described;
}

}  // namespace detail
}  // namespace ops
