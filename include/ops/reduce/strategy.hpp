// Runs a plan: a first pass over the input and, if that cut the lines, more passes over its states.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "ops/reduce/combine.hpp"
#include "ops/reduce/cost.hpp"
#include "ops/reduce/kernel/packed.hpp"
#include "ops/reduce/kernel/rows.hpp"
#include "ops/reduce/kernel/strided.hpp"

namespace ops::detail {

using Planner = ReducePlan (*)(const ReduceLayout&, const Footprint&);

/// The workspace and the time of a plan whose parts are combined in a fixed order.
inline Estimate estimate_in_order(const ReduceLayout& layout, const ReducePlan& plan,
                                  const Footprint& footprint) {
    if (plan.refusal != nullptr) return {plan.refusal};
    Estimate estimate =
        estimate_combining(layout.lines.count, plan.tasks.parts, footprint.state_bytes);
    estimate.cost += microseconds(layout, plan, footprint);
    return estimate;
}

/// The same if the parts are added up in memory, which a launch of its own must prepare.
inline Estimate estimate_atomic(const ReduceLayout& layout, const ReducePlan& plan,
                                const Footprint& footprint, bool in_place) {
    if (plan.tasks.starts.count > INT32_MAX) return {"it needs 2^31 atomic additions or more"};
    const auto bytes = static_cast<std::size_t>(layout.lines.count * footprint.state_bytes);
    const double adding = 1e-3 * static_cast<double>(plan.tasks.parts) +
                          1e-5 * static_cast<double>(plan.tasks.starts.count);
    return {nullptr, in_place ? 0 : bytes,
            microseconds(layout, plan, footprint) + adding + (in_place ? 1.5 : 3.5)};
}

template <class Program>
class ReduceStrategy {
    using Problem = typename Program::Problem;
    using Element = typename Program::Element;
    using State = typename Program::Whole::State;

  public:
    static constexpr Footprint footprint{sizeof(Element), sizeof(State), Program::instructions};

    template <Planner Plan>
    static Estimate estimate(const Problem& problem) {
        return estimate_in_order(problem.layout, Plan(problem.layout, footprint), footprint);
    }

    template <Planner Plan>
    static RuntimeError run(const Problem& problem, void* workspace, Stream stream) {
        return run_in_order(problem, Plan(problem.layout, footprint), workspace, stream);
    }

    template <Planner Plan>
    static Estimate estimate_adding(const Problem& problem) {
        return estimate_atomic(problem.layout, Plan(problem.layout, footprint), footprint,
                               Program::adds_in_place(problem));
    }

    /// In place, a pass over no parts first leaves beta · y in the output. Otherwise the sums
    /// gather in the workspace, and a last pass finishes them.
    template <Planner Plan>
    static RuntimeError run_adding(const Problem& problem, void* workspace, Stream stream) {
        const Program program(problem);
        const std::int64_t lines = problem.layout.lines.count;
        auto* sums = static_cast<State*>(workspace);
        const bool in_place = Program::adds_in_place(problem);
        const auto bytes = static_cast<std::size_t>(lines) * sizeof(State);
        if (auto error = in_place ? combine_parts(program, nullptr, lines, 0, stream)
                                  : zero_async(sums, bytes, stream)) {
            return error;
        }
        const RuntimeError error = read(program, problem.layout, Plan(problem.layout, footprint),
                                        {sums, true, Divisor(lines)}, stream);
        return error || in_place ? error : combine_parts(program, sums, lines, 1, stream);
    }

  private:
    static RuntimeError run_in_order(const Problem& problem, const ReducePlan& plan,
                                     void* workspace, Stream stream) {
        const Program program(problem);
        auto* states = static_cast<State*>(workspace);  // null if the lines are whole
        const RuntimeError error = read(program, problem.layout, plan, {states}, stream);
        if (error || states == nullptr) return error;
        return combine_parts(program, states, problem.layout.lines.count, plan.tasks.parts, stream);
    }

    template <class Kernel>
    static RuntimeError start(const Kernel& kernel, const ReducePlan& plan, Stream stream) {
        return launch(kernel, static_cast<std::uint32_t>(plan.blocks()), stream);
    }

    /// The first pass. If the plan counts on an aligned input and this one is not, the same tasks
    /// are read in elements.
    static RuntimeError read(const Program& program, const ReduceLayout& layout, ReducePlan plan,
                             const Destination<State>& to, Stream stream) {
        const auto* x = static_cast<const Element*>(layout.x);
        const bool aligned = reinterpret_cast<std::uintptr_t>(x) % vector_bytes == 0;
        const int log2_lanes = std::countr_zero(static_cast<unsigned>(plan.lanes));
        if (plan.reading == Reading::packed) {
            const int length = plan.tasks.longest();
            // An odd share spreads the lanes of a team over the banks.
            return start(PackedKernel<Program>{program, x, static_cast<int>(layout.lines.count),
                                               length, static_cast<int>(layout.across()), plan.held,
                                               log2_lanes, ceil_div(length, plan.lanes) | 1},
                         plan, stream);
        }
        const ReducePass<Program> pass{program, x, plan.tasks, to};
        if (plan.reading == Reading::rows && (aligned || plan.tasks.walk.rank == 1)) {
            return start(RowsKernel<Program>{pass, log2_lanes}, plan, stream);
        }
        if (plan.reading == Reading::columns && aligned) {
            constexpr int threads = footprint.column_threads();
            return start(StridedKernel<Program, Vector<Element>, threads>{pass, Seating(plan)},
                         plan, stream);
        }
        plan.held = plan.teams;
        return start(ElementsKernel<Program>{pass, Seating(plan)}, plan, stream);
    }
};

}  // namespace ops::detail
