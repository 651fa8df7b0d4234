// A strategy is a kernel, a tile and their tuning. It makes an instance of any program.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "ops/core/instance.hpp"
#include "ops/scan/carried.hpp"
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

template <class Kernel, class Program, class Tile, int LinesPerBlock, bool Invariant>
class Strategy {
    using Problem = typename Program::Problem;
    static constexpr bool carries = requires { typename Program::Carry; };

  public:
    static Estimate estimate(const Problem& problem) {
        if (!LineTile<Tile> && problem.states.any()) return {"it carries no state"};
        if (!problem.has_steps()) return {};
        const auto planned = Kernel::make_plan(problem, LinesPerBlock, Invariant);
        const Tiling& tiling = planned.tiling;
        if (tiling.refusal != nullptr) return {tiling.refusal};
        if (tiling.across * tiling.along > INT32_MAX) return {"it needs 2^31 tiles or more"};
        Estimate estimate = Kernel::estimate(planned);
        estimate.workspace_bytes += carried_bytes(problem);
        return estimate;
    }

    /// The workspace holds what is carried, and then the kernel's own.
    static RuntimeError run(const Problem& problem, void* workspace, Stream stream) {
        Program program = Program::of(problem);
        const auto scan = [&] {
            void* own = static_cast<std::byte*>(workspace) + carried_bytes(problem);
            return Kernel::run(program, Kernel::make_plan(problem, LinesPerBlock, Invariant), own,
                               stream);
        };
        if constexpr (carries) {
            if (problem.states.any()) {
                const Carrying<typename Program::Carry> carrying(problem, workspace);
                program.carried = carrying.carried();
                RuntimeError error = carrying.open(stream);
                if (!error && problem.has_steps()) error = scan();
                return error ? error : carrying.close(stream);
            }
        }
        return scan();
    }

  private:
    static std::size_t carried_bytes([[maybe_unused]] const Problem& problem) {
        if constexpr (carries) {
            return Carrying<typename Program::Carry>::workspace_bytes(problem.states);
        } else {
            return 0;
        }
    }
};

/// For a program that leaves calls with a state to another. `Stateful` is void if this instance
/// takes none.
template <class Problem, class Plain, class Stateful>
struct EitherStrategy {
    static Estimate estimate(const Problem& problem) {
        if (!problem.states.any()) return Plain::estimate(problem);
        if constexpr (std::is_void_v<Stateful>) {
            return {"it carries no state"};
        } else {
            return Stateful::estimate(problem);
        }
    }

    static RuntimeError run(const Problem& problem, void* workspace, Stream stream) {
        if constexpr (!std::is_void_v<Stateful>) {
            if (problem.states.any()) return Stateful::run(problem, workspace, stream);
        }
        return Plain::run(problem, workspace, stream);
    }
};

template <class Program, template <class, class, int> class Kernel,
          template <class, int, int, int, bool> class Tile, ScanTuning Tuning,
          bool Invariant = false>
constexpr auto scan_instance(std::string_view name) {
    using Entry = Instance<typename Program::Problem>;
    if constexpr (Tuning.threads == 0) {
        return std::tuple{};
    } else {
        using Tuned = Tile<typename Program::Element, Program::Problem::operands, Tuning.threads,
                           Tuning.items, Tuning.may_peel>;
        using Chosen = Strategy<Kernel<Program, Tuned, Tuning.registers>, Program, Tuned,
                                Tuning.lines, Invariant>;
        if constexpr (LineTile<Tuned> && requires { typename Program::WithState; }) {
            using Other = typename Program::WithState;
            using Stateful = Strategy<Kernel<Other, Tuned, Tuning.registers>, Other, Tuned,
                                      Tuning.lines, Invariant>;
            using Either = EitherStrategy<typename Program::Problem, Chosen,
                                          std::conditional_t<Tuning.carries, Stateful, void>>;
            return std::tuple{Entry{name, &Either::estimate, &Either::run}};
        } else {
            return std::tuple{Entry{name, &Chosen::estimate, &Chosen::run}};
        }
    }
}

}  // namespace ops::detail
