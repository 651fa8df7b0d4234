// The later passes of a reduction, which finish lines from the states of their parts. State
// `line` + `lines` · `part` is that of one part.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/reduce/cost.hpp"
#include "ops/reduce/kernel/strided.hpp"
#include "ops/reduce/kernel/total.hpp"

namespace ops::detail {

/// Whether `TotalKernel` suits the states. A thread then adds no more than 32 in series. For an
/// `invariant` order the lines have no say.
inline bool are_few(std::int64_t lines, std::int64_t parts, bool invariant = false) {
    return parts <= 32 * block_threads &&
           (invariant || lines <= 8 || (lines <= 512 && lines * parts <= 1 << 16));
}

/// The room for the states and the work of the passes. Lines in one part need neither.
inline Estimate estimate_combining(std::int64_t lines, std::int64_t parts, int state_bytes,
                                   bool invariant = false) {
    Estimate estimate;
    const Footprint footprint{state_bytes, state_bytes, 8};
    while (parts > 1) {
        const std::int64_t bytes = lines * parts * state_bytes;
        estimate.workspace_bytes += static_cast<std::size_t>(bytes);
        if (are_few(lines, parts, invariant)) {
            estimate.work.add(Work{.kernel = "reduce.total",
                                   .blocks = static_cast<double>(lines),
                                   .thread{.merges = state_bytes / 4.0,
                                           .elements = static_cast<double>(parts) / block_threads},
                                   .traffic{.bytes = static_cast<double>(bytes)}});
            break;
        }
        const ReduceLayout states = layout_of_parts(nullptr, lines, parts);
        const ReducePlan next = plan_parts(states, invariant);
        Work work = reduce_work(states, next, footprint);
        work.kernel = "reduce.parts";
        estimate.work.add(work);
        parts = next.tasks.parts;
    }
    return estimate;
}

/// Of the program it needs `Global` and `finish`. A pass that cuts the lines again puts its states
/// behind these. Without parts it reads none, but still forms addresses from `states`.
template <class Program>
RuntimeError combine_parts(const Program& program, typename Program::Global::State* states,
                           std::int64_t lines, std::int64_t parts, Stream stream,
                           bool invariant = false) {
    if (are_few(lines, parts, invariant)) {
        const TotalKernel<Program> kernel{states, static_cast<int>(lines), static_cast<int>(parts),
                                          program};
        return launch(kernel, static_cast<std::uint32_t>(lines), stream);
    }
    const ReducePlan plan = plan_parts(layout_of_parts(states, lines, parts), invariant);
    auto* next = plan.tasks.parts > 1 ? states + lines * parts : nullptr;
    using States = Stored<typename Program::Global::State>;
    const ReducePass<Combining<Program>, States> pass{{states}, plan.tasks, {next}, {program}};
    const RuntimeError error = launch(ElementsKernel<Combining<Program>, States>::of(plan, pass),
                                      static_cast<std::uint32_t>(plan.blocks()), stream);
    if (error || next == nullptr) return error;
    return combine_parts(program, next, lines, plan.tasks.parts, stream, invariant);
}

}  // namespace ops::detail
