// Runs a plan: a first pass over the input and, if that cut the lines, more passes over its states.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/core/for_each.hpp"
#include "ops/reduce/combine.hpp"
#include "ops/reduce/cost.hpp"
#include "ops/reduce/first_pass.hpp"

namespace ops::detail {

using Planner = ReducePlan (*)(const ReduceLayout&, const Footprint&);

/// The workspace and the work of a plan whose parts are combined in a fixed order.
inline Estimate estimate_in_order(const ReduceLayout& layout, const ReducePlan& plan,
                                  const Footprint& footprint) {
    if (plan.refusal != nullptr) return {plan.refusal};
    const Estimate later = estimate_combining(layout.lines.count, plan.tasks.parts,
                                              footprint.state_bytes, plan.invariant);
    Estimate estimate{nullptr, later.workspace_bytes, reduce_work(layout, plan, footprint)};
    estimate.work.add(later.work);
    return estimate;
}

/// The same if the parts are added up in memory, which a launch of its own must prepare.
inline Estimate estimate_atomic(const ReduceLayout& layout, const ReducePlan& plan,
                                const Footprint& footprint, bool in_place) {
    if (plan.tasks.starts.count > INT32_MAX) return {"it needs 2^31 atomic additions or more"};
    const auto bytes = static_cast<std::size_t>(layout.lines.count * footprint.state_bytes);
    Estimate estimate{nullptr, in_place ? 0 : bytes, reduce_work(layout, plan, footprint)};
    estimate.work.add(Work{.kernel = "reduce.atomics",
                           .launches = in_place ? 1.0 : 2.0,
                           .thread{.waits = static_cast<double>(plan.tasks.parts)},
                           .traffic{.stores = static_cast<double>(plan.tasks.starts.count)}});
    return estimate;
}

/// Where a reduction's elements come from, if that is the tensor in its layout.
template <class Program>
struct FromTensor {
    using Problem = typename Program::Problem;
    using Element = typename Program::Element;

    static Footprint footprint(const Problem& /*problem*/) { return footprint_of<Program>; }

    static RuntimeError read(const Problem& problem, const FirstPass<Program>& pass) {
        return pass.over(Stored<Element>{static_cast<const Element*>(problem.layout.x)});
    }
};

template <class Program, class Source = FromTensor<Program>>
class ReduceStrategy {
    using State = typename Program::Global::State;

  public:
    using Problem = typename Source::Problem;

    template <Planner Plan>
    static Estimate estimate(const Problem& problem) {
        return estimate_in_order(problem.layout, plan_of<Plan>(problem),
                                 Source::footprint(problem));
    }

    template <Planner Plan>
    static RuntimeError run(const Problem& problem, void* workspace, Stream stream) {
        const ReducePlan plan = plan_of<Plan>(problem);
        const Program program(problem);
        auto* states = static_cast<State*>(workspace);  // null if the lines are whole
        const RuntimeError error =
            Source::read(problem, {program, problem.layout, plan, {states}, stream});
        if (error || states == nullptr) return error;
        return combine_parts(program, states, problem.layout.lines.count, plan.tasks.parts, stream,
                             plan.invariant);
    }

    template <Planner Plan>
    static Estimate estimate_adding(const Problem& problem) {
        return estimate_atomic(problem.layout, plan_of<Plan>(problem), Source::footprint(problem),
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
        auto* y = static_cast<State*>(problem.outputs.values);
        if (auto error = in_place ? combine_parts(program, y, lines, 0, stream)
                                  : zero_async(sums, bytes, stream)) {
            return error;
        }
        const RuntimeError error = Source::read(problem, {program,
                                                          problem.layout,
                                                          plan_of<Plan>(problem),
                                                          {sums, true, Divisor(lines)},
                                                          stream});
        return error || in_place ? error : combine_parts(program, sums, lines, 1, stream);
    }

  private:
    template <Planner Plan>
    static ReducePlan plan_of(const Problem& problem) {
        return Plan(problem.layout, Source::footprint(problem));
    }
};

}  // namespace ops::detail
