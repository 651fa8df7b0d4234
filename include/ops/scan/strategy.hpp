// A strategy is a kernel, a tile and their tuning. It makes an instance of any program.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "ops/core/instance.hpp"
#include "ops/scan/carrying.hpp"
#include "ops/scan/segmented_strategy.hpp"
#include "ops/tile/tile.hpp"

namespace ops::detail {

struct ScanTuning {
    int threads = 0;    // or 0 for an instance that an operation does not have
    int items = 0;      // consecutive steps that a thread holds
    int lines = 32;     // per block, if they are column-major
    int registers = 0;  // a budget per thread, or 0 to leave it to the compiler
    bool may_peel = true;
    bool carries = true;  // whether it has a kernel for a program's `WithState` too
};

struct ScanTunings {
    ScanTuning strided{}, short_rows{}, medium_rows{}, block_rows{}, long_rows{}, split_rows{};
    ScanTuning short_columns{}, long_columns{}, packed_rows{};
};

/// The most bytes in an element of any operand. A program states them if its `Element` has fewer.
template <class Program>
constexpr int widest_operand() {
    if constexpr (requires { Program::widest_operand; }) {
        return Program::widest_operand;
    } else {
        return sizeof(typename Program::Element);
    }
}

/// Plans and launches a kernel.
template <class Kernel, int LinesPerBlock, bool Invariant>
struct Planning {
    template <class Problem>
    static Estimate estimate_kernel(const Problem& problem) {
        if (!problem.has_steps()) return {};
        const auto planned = Kernel::make_plan(problem, LinesPerBlock, Invariant);
        const Tiling& tiling = planned.tiling;
        if (tiling.refusal != nullptr) return {tiling.refusal};
        if (tiling.across * tiling.along > INT32_MAX) return {"it needs 2^31 tiles or more"};
        return Kernel::estimate(planned);
    }

    template <class Program, class Problem>
    static RuntimeError run_kernel(const Program& program, const Problem& problem, void* workspace,
                                   Stream stream) {
        return Kernel::run(program, Kernel::make_plan(problem, LinesPerBlock, Invariant), workspace,
                           stream);
    }
};

/// For a call without offsets.
template <class Program, class Tile, class Planned>
class Strategy {
    using Problem = typename Program::Problem;
    using States = Carrying<typename Program::Carry>;

  public:
    static Estimate estimate(const Problem& problem) {
        if (!LineTile<Tile> && problem.states.any()) return {"it carries no state"};
        if (!LineTile<Tile> && Program::pass == Pass::scan && problem.saved.any()) {
            return {"it saves no checkpoints"};
        }
        Estimate estimate = Planned::estimate_kernel(problem);
        if (problem.has_steps()) estimate.workspace_bytes += States::workspace_bytes(problem);
        if (problem.states.any()) estimate.work.add_short(2);
        return estimate;
    }

    /// The workspace holds what is carried, and then the kernel's own.
    static RuntimeError run(const Problem& problem, void* workspace, Stream stream) {
        Program program = Program::of(problem);
        if (!problem.states.any()) return Planned::run_kernel(program, problem, workspace, stream);
        const States states(problem, workspace);
        program.carried = states.carried();
        return states.around(stream, [&] {
            void* own = static_cast<std::byte*>(workspace) + States::workspace_bytes(problem);
            return Planned::run_kernel(program, problem, own, stream);
        });
    }
};

struct WithStates {
    static constexpr const char* refusal = "it carries no state";
    static bool holds(const auto& problem) { return problem.states.any(); }
};

struct WithOffsets {
    static constexpr const char* refusal = "it takes no offsets";
    static bool holds(const auto& problem) { return problem.offsets.has_value(); }
};

/// For an instance that has a tuning only for offsets.
template <class Problem>
struct NoPlainStrategy {
    static Estimate estimate(const Problem& /*problem*/) { return {"it needs offsets"}; }
    static RuntimeError run(const Problem& /*problem*/, void* /*workspace*/, Stream /*stream*/) {
        return {"the instance needs offsets"};
    }
};

/// Leaves the calls of one `Kind` to another strategy, which is void if the instance takes none.
template <class Problem, class Usual, class Kind, class Other>
struct EitherStrategy {
    static Estimate estimate(const Problem& problem) {
        if (!Kind::holds(problem)) return Usual::estimate(problem);
        if constexpr (std::is_void_v<Other>) {
            return {Kind::refusal};
        } else {
            return Other::estimate(problem);
        }
    }

    static RuntimeError run(const Problem& problem, void* workspace, Stream stream) {
        if constexpr (!std::is_void_v<Other>) {
            if (Kind::holds(problem)) return Other::run(problem, workspace, stream);
        }
        return Usual::run(problem, workspace, stream);
    }
};

/// A kernel, a tile and their tuning, for the calls with offsets or for the others.
template <template <class, class, int> class Kernel,
          template <class, int, int, int, bool> class Tile, ScanTuning Tuning, bool Invariant,
          bool IsSegmented>
class TunedStrategy {
    template <class Program>
    using Tuned = Tile<typename Program::Element, Program::Problem::operands, Tuning.threads,
                       Tuning.items, Tuning.may_peel>;

    template <class Program>
    using Planned =
        Planning<Kernel<Program, Tuned<Program>, Tuning.registers>, Tuning.lines, Invariant>;

    template <class Program>
    static auto alone() {
        if constexpr (IsSegmented) {
            return SegmentedStrategy<Program, Planned<SegmentedProgram<Program>>>{};
        } else {
            return Strategy<Program, Tuned<Program>, Planned<Program>>{};
        }
    }

  public:
    /// A program may leave calls with a state to its `WithState`. Without a tuning for offsets
    /// the strategy for those is void.
    template <class Program>
    static auto of() {
        using Problem = typename Program::Problem;
        if constexpr (Tuning.threads == 0) {
            if constexpr (!IsSegmented) return NoPlainStrategy<Problem>{};
        } else if constexpr (!LineTile<Tuned<Program>> ||
                             !requires { typename Program::WithState; }) {
            return alone<Program>();
        } else if constexpr (Tuning.carries) {
            return EitherStrategy<Problem, decltype(alone<Program>()), WithStates,
                                  decltype(alone<typename Program::WithState>())>{};
        } else {
            return EitherStrategy<Problem, decltype(alone<Program>()), WithStates, void>{};
        }
    }
};

/// An instance takes offsets if it has a tuning for those.
template <class Program, template <class, class, int> class Kernel,
          template <class, int, int, int, bool> class Tile, ScanTuning Tuning,
          ScanTuning ForOffsets = ScanTuning{}, bool Invariant = false>
constexpr auto scan_instance(std::string_view name) {
    using Problem = typename Program::Problem;
    if constexpr (Tuning.threads == 0 && ForOffsets.threads == 0) {
        return std::tuple{};
    } else {
        using Plain = TunedStrategy<Kernel, Tile, Tuning, Invariant, false>;
        using WithFlags = TunedStrategy<Kernel, Tile, ForOffsets, Invariant, true>;
        using Either = EitherStrategy<Problem, decltype(Plain::template of<Program>()), WithOffsets,
                                      decltype(WithFlags::template of<Program>())>;
        return std::tuple{Instance<Problem>{name, &Either::estimate, &Either::run}};
    }
}

}  // namespace ops::detail
