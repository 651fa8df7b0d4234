// Lines that fit in one tile: nothing is carried, and the gradient too is a single pass.
#pragma once

#include <cstddef>

#include "ops/scan/cost.hpp"
#include "ops/scan/kernel/lookahead.hpp"
#include "ops/scan/program.hpp"

namespace ops::detail {

template <class Program, class Tile, int Registers>
struct WholeKernel {
    using Plan = typename Tile::Plan;
    static constexpr int threads = Tile::threads;
    static constexpr int registers = Registers;

    /// The tiles between one that is loaded and one that is prefetched: 4 MB of each input.
    static constexpr int ahead =
        (4 << 20) / (threads * Tile::items * sizeof(typename Program::Element));

    Program program;
    Plan plan;

    struct Rest {
        template <class State>
        OPS_DEVICE State before(const Tile& tile, State total) const {
            return behind<typename Program::Forward, Direction::forward>(tile, total);
        }

        OPS_DEVICE auto after(const Tile& tile, typename Travelling<Program>::State total) const {
            return behind<Travelling<Program>, Direction::backward>(tile, total);
        }

        template <class M, Direction D>
        OPS_DEVICE static typename M::State behind(const Tile& tile, typename M::State total) {
            if constexpr (Tile::has_seats) {
                if (tile.seat().slots == 1) return M::identity();
            }
            return tile.template scan<M, D>(total);
        }
    };

    OPS_DEVICE void operator()() const {
        const int group = static_cast<int>(block_index());
        if constexpr (requires { plan.reads_bundles(); }) {
            // Such tiles are large, so a multiprocessor has few, which cannot hide each other's
            // waits.
            if (plan.reads_bundles() && group < plan.tiling.groups - ahead) {
                Program::load(Lookahead<Tile>{Tile(plan, group + ahead)});
            }
        }
        const Tile tile(plan, group);
        Rest rest;
        program(tile, Program::load(tile), rest);
    }

    /// A tile gives up width before it gives up holding whole lines.
    static Plan make_plan(const typename Program::Problem& problem, int abreast) {
        return Tile::plan(problem.lines, {abreast, threads * Tile::items, true});
    }

    static Estimate estimate(const Plan& plan) {
        if (plan.tiling.depth > 1) return {"a line is longer than a tile"};
        return {nullptr, 0, microseconds<Program, Tile>(plan, {})};
    }

    static RuntimeError run(const Program& program, const Plan& plan, void* /*workspace*/,
                            Stream stream) {
        return launch(WholeKernel{program, plan}, static_cast<std::uint32_t>(plan.tiling.groups),
                      stream, plan.tiling.threads);
    }
};

}  // namespace ops::detail
