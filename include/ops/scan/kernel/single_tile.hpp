// Lines that fit in one tile: load, block scan, store. A gradient too takes a single pass.
//
//     line 0   [ block 0 ]
//     line 1   [ block 0 ]
//     line 2   [ block 1 ]
#pragma once

#include <cstdint>

#include "ops/scan/cost.hpp"
#include "ops/scan/tile_scan.hpp"

namespace ops::detail {

template <class Program, BlockTile Tile, int Registers>
struct SingleTileKernel {
    using Plan = typename Tile::Plan;
    static constexpr int threads = Tile::threads;
    static constexpr int registers = Registers;

    Program program;
    Plan plan;

    OPS_DEVICE auto preload(auto load) const { return load(program, plan); }

    struct Callback {
        OPS_DEVICE auto before(const Tile& tile, typename Program::PrefixOp::State total) const {
            return scan<typename Program::PrefixOp, Direction::forward>(tile, total);
        }

        OPS_DEVICE auto after(const Tile& tile, typename ChainMonoid<Program>::State total) const {
            return scan<ChainMonoid<Program>, Direction::backward>(tile, total);
        }

        /// A thread that has a whole column needs no barrier.
        template <class M, Direction D>
        OPS_DEVICE static auto scan(const Tile& tile, typename M::State total) {
            if constexpr (requires { tile.interleave(); }) {
                if (tile.coord().threads == 1) return prefix_of<M>(M::identity(), total);
            }
            return scan_tile<M, D>(tile, total);
        }
    };

    OPS_DEVICE void operator()() const {
        const Tile tile(plan, static_cast<int>(block_index()));
        Callback callback;
        program(tile, program.load(tile), callback);
    }

    int dynamic_shared_bytes() const { return exchange_bytes<Tile>(plan); }

    /// A tile takes fewer lines rather than part of a line.
    static Plan make_plan(const typename Program::Problem& problem, int lines_per_block,
                          bool invariant) {
        return Tile::plan(problem.lines, {lines_per_block, threads * Tile::items, true, invariant});
    }

    static Estimate estimate(const Plan& plan) {
        if (plan.tiling.along > 1) return {"a line is longer than a tile"};
        return {nullptr, 0, scan_work<Program, Tile>(Chaining::none, plan)};
    }

    static RuntimeError run(const Program& program, const Plan& plan, void* /*workspace*/,
                            Stream stream) {
        return launch(SingleTileKernel{program, plan},
                      static_cast<std::uint32_t>(plan.tiling.across), stream, plan.tiling.threads);
    }
};

}  // namespace ops::detail
