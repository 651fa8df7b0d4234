// The one path under every way in: describe a problem, pick an instance, give it a workspace, run.
//
// An operation is a type with
//   Problem                    a plain value: the checked arguments, in the form its engine takes
//   describe(arguments...)     checks those arguments and returns a Described<Problem>
// and a specialisation of `InstanceList`, which only files that compile kernels can see. If those
// kernels `report` errors in their data, the problem has an `ErrorSource` called `errors`.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "ops/backend/runtime.hpp"
#include "ops/core/batch_invariance.hpp"
#include "ops/core/checks.hpp"
#include "ops/core/deferred_error.hpp"
#include "ops/core/integer.hpp"
#include "ops/core/status.hpp"
#include "ops/policy/policy.hpp"

namespace ops {

/// The alignment that a workspace needs, in bytes.
inline constexpr std::size_t workspace_alignment = 16;

/// Scratch device memory for a call, apart from its tensors. Its contents do not matter and are not
/// kept. Calls that may run at the same time need one each.
struct Workspace {
    void* data = nullptr;
    std::size_t bytes = 0;
};

/// Where and how a call runs. Without a `workspace`, a call that needs one allocates it in stream
/// order. `allow_nondeterministic` admits instances whose bits may differ between runs. `instance`
/// names one to use, as `ops_profiler list` prints it, in place of the default pick.
///
/// With `batch_invariant`, a reduction or a scan of contiguous lines gives a line the same bits in
/// any batch, at any place and address. It starts true if OPS_BATCH_INVARIANT is 1.
struct Execution {
    Stream stream{};
    Workspace workspace{};
    bool allow_nondeterministic = false;
    std::string_view instance{};
    bool batch_invariant = detail::is_invariant_by_default();
};

/// The answer to a workspace query: `bytes` is valid if `status` is a success.
struct [[nodiscard]] WorkspaceSize {
    Status status;
    std::size_t bytes = 0;
};

namespace detail {

/// `bytes`, rounded up so that what follows in a workspace is aligned.
constexpr std::size_t padded(std::size_t bytes) {
    return ceil_div(bytes, workspace_alignment) * workspace_alignment;
}

/// An operation that can mix dtypes compiles the kernels for that only if its template arguments
/// call for them. In the project's own build, where dtypes are values, it always does.
#if defined(OPS_PRECOMPILED)
inline constexpr bool always_mixes = true;
#else
inline constexpr bool always_mixes = false;
#endif

/// The verdicts are apart because a workspace query needs no addresses.
template <class Problem>
struct Described {
    Status layouts{};
    Status addresses{};
    bool empty = false;      // there is nothing to write, and `problem` is not filled in
    bool repeatable = true;  // running twice gives the result of running once
    Problem problem{};
    std::vector<Operand> tensors{};

    const Status& status() const { return layouts.ok() ? addresses : layouts; }
};

/// The same verdicts, for a `Problem` that adds `members` to its base.
template <class Problem, class Base, class... Members>
Described<Problem> extended(Described<Base> base, const Members&... members) {
    return {std::move(base.layouts), std::move(base.addresses),  base.empty,
            base.repeatable,         {base.problem, members...}, std::move(base.tensors)};
}

/// Keeps the operands that are not empty, and checks their addresses.
template <class Problem>
void check_operands(Described<Problem>& described, std::vector<Operand> operands) {
    std::erase_if(operands, [](const Operand& each) { return is_empty(each.tensor.lengths); });
    described.tensors = std::move(operands);
    described.addresses = check_addresses(described.tensors);
}

/// What an instance makes of a problem. It depends on shapes and strides, never on addresses.
struct Estimate {
    const char* refusal = nullptr;
    std::size_t workspace_bytes = 0;
    Launches work{};  // it may leave out what every instance of the operation does
};

template <class Problem>
struct Instance {
    std::string_view name;
    Estimate (*estimate)(const Problem&);
    RuntimeError (*run)(const Problem&, void* workspace, Stream);
    bool deterministic = true;
    bool invariant = false;  // a line's bits depend on nothing but its values, length and dtype
    bool (*is_only_way)(const Problem&) = nullptr;  // whether an invariant one is picked unasked
};

/// An operation has one at most, as its last, and none if its results never depend on the batch. It
/// is the pick of a call that is `batch_invariant`, unless it refuses. Of another call it is the
/// pick only where it `is_only_way`, which it should be where it costs nothing.
template <class Problem>
constexpr Instance<Problem> invariant_instance(Estimate (*estimate)(const Problem&),
                                               RuntimeError (*run)(const Problem&, void*, Stream),
                                               bool (*is_only_way)(const Problem&) = nullptr) {
    return {"invariant", estimate, run, true, true, is_only_way};
}

template <class Operation>
using Instances = std::span<const Instance<typename Operation::Problem>>;

/// A list of instances, and some more.
template <class List, class... More>
constexpr auto with_instances(const List& list, const More&... more) {
    return std::apply([&](const auto&... each) { return std::array{each..., more...}; }, list);
}

/// Has `all`, a constant array of instances, of which the first takes every valid problem.
template <class Operation>
struct InstanceList;

/// The only function that instantiates kernels.
template <class Operation>
Instances<Operation> instances()
#if OPS_COMPILES_KERNELS
{
    return InstanceList<Operation>::all;
}
#elif defined(OPS_PRECOMPILED)
    ;
#else
{
    static_assert(sizeof(Operation) == 0,
                  "a file that calls an operation must be compiled as HIP or CUDA: in CMake, name "
                  "it in ops_kernel_sources");
    return {};
}
#endif

template <class Problem>
struct Pick {
    Status status{};
    const Instance<Problem>* instance = nullptr;
    Estimate estimate{};
};

template <class Problem>
Estimate estimate_of(const Instance<Problem>& instance, const Described<Problem>& described,
                     bool allow_nondeterministic) {
    if (!instance.deterministic && !allow_nondeterministic) {
        return {"its bits may differ between runs, and allow_nondeterministic is not set"};
    }
    return described.empty ? Estimate{} : instance.estimate(described.problem);
}

/// The invariant instance, if it is the pick whatever the others cost.
template <class Problem>
Pick<Problem> required_pick(std::span<const Instance<Problem>> all,
                            const Described<Problem>& described, const Execution& execution) {
    const Instance<Problem>& last = all.back();
    if (!last.invariant || !described.layouts.ok() || described.empty) return {};
    const bool is_only_way = last.is_only_way != nullptr && last.is_only_way(described.problem);
    if (!execution.batch_invariant && !is_only_way) return {};
    const Estimate estimate = last.estimate(described.problem);
    return {{}, estimate.refusal == nullptr ? &last : nullptr, estimate};
}

/// One of `all`, if it takes the problem and `execution` allows it.
template <class Problem>
Pick<Problem> consider(const Instance<Problem>& instance, std::span<const Instance<Problem>> all,
                       const Described<Problem>& described, const Execution& execution) {
    if (Status status = check_invariance_variable(); !status.ok()) return {std::move(status)};
    if (!described.layouts.ok()) return {described.layouts};
    const bool is_barred = execution.batch_invariant && !instance.invariant &&
                           required_pick(all, described, execution).instance != nullptr;
    const Estimate estimate =
        is_barred ? Estimate{"its bits may depend on the batch, and batch_invariant is set"}
                  : estimate_of(instance, described, execution.allow_nondeterministic);
    if (estimate.refusal == nullptr) return {{}, &instance, estimate};
    return {{OPS_UNSUPPORTED, "instance " + std::string(instance.name) +
                                  " does not take this problem: " + estimate.refusal}};
}

/// The instance that `execution` names, or else the cheapest that it allows.
template <class Problem>
Pick<Problem> pick(std::span<const Instance<Problem>> all, const Described<Problem>& described,
                   const Execution& execution) {
    const bool allowed = execution.allow_nondeterministic;
    if (const std::string_view name = execution.instance; !name.empty()) {
        for (const Instance<Problem>& instance : all) {
            if (instance.name == name) return consider(instance, all, described, execution);
        }
        std::string known;
        for (const Instance<Problem>& instance : all) known.append(" ").append(instance.name);
        return {invalid("no instance is called '", name, "'; there are:", known)};
    }
    Pick<Problem> best = required_pick(all, described, execution);
    if (best.instance != nullptr) {
        Status status = check_invariance_variable();
        return status.ok() ? best : Pick<Problem>{std::move(status)};
    }
    best = consider(all.front(), all, described, execution);
    if (!best.status.ok() || described.empty || all.size() == 1) return best;
    const CostModel cost{};
    double least = cost(best.estimate.work);
    for (const Instance<Problem>& instance : all.subspan(1)) {
        if (instance.invariant) continue;
        const Estimate estimate = estimate_of(instance, described, allowed);
        if (estimate.refusal != nullptr) continue;
        if (const double time = cost(estimate.work); time < least) {
            least = time;
            best = {{}, &instance, estimate};
        }
    }
    return best;
}

inline Status check_workspace(const Workspace& workspace, std::size_t needed,
                              std::span<const Operand> tensors) {
    if (workspace.data == nullptr) {
        return invalid("workspace has null data but ", workspace.bytes, " bytes");
    }
    if (workspace.bytes < needed) {
        return invalid("workspace has ", workspace.bytes, " bytes but the call needs ", needed);
    }
    if (reinterpret_cast<std::uintptr_t>(workspace.data) % workspace_alignment != 0) {
        return invalid("workspace at ", workspace.data, " is not aligned to ", workspace_alignment,
                       " bytes");
    }
    for (const auto& [name, tensor, role] : tensors) {
        if (overlap({workspace.data, OPS_I8, {needed}, {1}}, tensor)) {
            return invalid("workspace at ", workspace.data, " overlaps ", name, " at ",
                           tensor.data);
        }
    }
    return {};
}

template <class Problem>
Status run_in_workspace(const Pick<Problem>& picked, const Problem& problem,
                        std::span<const Operand> tensors, const Workspace& workspace,
                        Stream stream) {
    const std::size_t needed = picked.estimate.workspace_bytes;
    if (needed == 0) return picked.instance->run(problem, nullptr, stream);
    if (workspace.data != nullptr || workspace.bytes > 0) {
        if (Status status = check_workspace(workspace, needed, tensors); !status.ok()) {
            return status;
        }
        return picked.instance->run(problem, workspace.data, stream);
    }
    void* scratch = nullptr;
    if (auto error = allocate_async(&scratch, needed, stream)) return error;
    const RuntimeError launched = picked.instance->run(problem, scratch, stream);
    const RuntimeError released = release_async(scratch, stream);
    return launched ? launched : released;
}

/// Returns the error that an earlier kernel recorded, or else runs the pick. The host backend's
/// kernels are done by then, so their own error is returned too.
template <class Problem>
Status run(const Pick<Problem>& picked, const Described<Problem>& described,
           const Workspace& workspace, Stream stream) {
    if (is_error_pending() && !may_be_capturing(stream)) {
        if (Status earlier = collect_error(); !earlier.ok()) return earlier;
    }
    if (!described.status().ok()) return described.status();
    if (!picked.status.ok() || described.empty) return picked.status;
    if constexpr (requires { described.problem.errors; }) {
        if (described.problem.errors.operation != nullptr) {
            Problem problem = described.problem;
            if (auto error = problem.errors.open(stream)) return error;
            Status status = run_in_workspace(picked, problem, described.tensors, workspace, stream);
            const bool has_run = backend == Backend::host && !may_be_capturing(stream);
            if (has_run && status.ok()) status = collect_error();
            return status;
        }
    }
    return run_in_workspace(picked, described.problem, described.tensors, workspace, stream);
}

/// The body of every one-call function.
struct Call {
    template <class Operation, class... Arguments>
    static Status of(const Execution& execution, const Arguments&... arguments) {
        const auto described = Operation::describe(arguments...);
        return run(pick(instances<Operation>(), described, execution), described,
                   execution.workspace, execution.stream);
    }
};

/// The body of every workspace query.
struct Query {
    template <class Operation, class... Arguments>
    static WorkspaceSize of(const Execution& execution, const Arguments&... arguments) {
        const auto picked =
            pick(instances<Operation>(), Operation::describe(arguments...), execution);
        return {picked.status, picked.estimate.workspace_bytes};
    }
};

}  // namespace detail
}  // namespace ops

/// Declares a one-call function and its `_workspace_size` twin, as ops.hpp describes them.
/// `Function` is a class template in `detail`, whose first argument, `Way`, is `Call` or `Query`.
#define OPS_ONE_CALL(name, Function, ...)                                              \
    inline constexpr detail::Function<detail::Call __VA_OPT__(, ) __VA_ARGS__> name{}; \
    inline constexpr detail::Function<detail::Query __VA_OPT__(, ) __VA_ARGS__>        \
        name##_workspace_size {}
