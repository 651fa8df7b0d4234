// Lines that fit in one tile: nothing is carried, and the gradient too is a single pass.
#pragma once

#include <cstddef>

#include "ops/scan/cost.hpp"
#include "ops/scan/program.hpp"

namespace ops::detail {

template <class Program, class Tile, int Registers>
struct WholeKernel {
    using Plan = typename Tile::Plan;
    static constexpr int threads = Tile::threads;
    static constexpr int registers = Registers;

    Program program;
    Plan plan;

    struct Rest {
        template <class State>
        OPS_DEVICE auto before(const Tile& tile, State total) const {
            return behind<typename Program::Forward, Direction::forward>(tile, total);
        }

        OPS_DEVICE auto after(const Tile& tile, typename Travelling<Program>::State total) const {
            return behind<Travelling<Program>, Direction::backward>(tile, total);
        }

        template <class M, Direction D>
        OPS_DEVICE static auto behind(const Tile& tile, typename M::State total) {
            if constexpr (requires { tile.is_alone(); }) {
                if (tile.is_alone()) return prefix_of<M>(M::identity(), total);
            }
            return tile.template scan<M, D>(total);
        }
    };

    OPS_DEVICE void operator()() const {
        const Tile tile(plan, static_cast<int>(block_index()));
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
