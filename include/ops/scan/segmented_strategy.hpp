// The strategy of a call with offsets: set the head flags, open any states, scan, and close them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/core/instance.hpp"
#include "ops/scan/carrying.hpp"
#include "ops/scan/segmented.hpp"

namespace ops::detail {

/// The bytes of a problem's head flags, which start its workspace.
template <class Problem>
std::size_t boundary_bytes(const Problem& problem) {
    if (!problem.offsets) return 0;
    return Boundaries::workspace_bytes(*problem.offsets, problem.states.any());
}

/// `Planned` plans and launches the kernel of the `SegmentedProgram`.
template <class Program, class Planned>
class SegmentedStrategy {
    using Problem = typename Program::Problem;
    using States = Carrying<typename Program::Carry>;

  public:
    static Estimate estimate(const Problem& problem) {
        Estimate estimate = Planned::estimate_kernel(problem);
        estimate.workspace_bytes += boundary_bytes(problem) + States::workspace_bytes(problem);
        estimate.work.add_short(problem.states.any() ? 3 : 1);
        return estimate;
    }

    /// The workspace holds the head flags, what is carried, and then the kernel's own.
    static RuntimeError run(const Problem& problem, void* workspace, Stream stream) {
        const OrderedOffsets offsets{problem.offsets.value_or(Offsets{}), problem.reverse};
        const Boundaries boundaries(offsets.given, problem.states.any(), workspace);
        if (auto error = boundaries.mark(offsets, problem.errors.reporter(), stream)) return error;

        std::byte* rest = static_cast<std::byte*>(workspace) + boundary_bytes(problem);
        const States states(problem, rest, boundaries, Program::pass == Pass::gradient);
        SegmentedProgram<Program> segmented{};
        segmented.program = Program::of(problem);
        segmented.program.carried = states.carried();
        segmented.boundaries = boundaries;
        return states.around(stream, [&] {
            return Planned::run_kernel(segmented, problem, rest + States::workspace_bytes(problem),
                                       stream);
        });
    }
};

}  // namespace ops::detail
