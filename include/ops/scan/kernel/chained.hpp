// Few long lines: a single-pass chained scan, with a block for each tile. A block loads and scans
// its tile, publishes the aggregate, looks back for its prefix (look_back.hpp), and stores.
//
// Blocks take tiles by an atomic ticket, so whatever a block waits for has already started.
// Consecutive tickets go to different lines, which gives earlier tiles a head start:
//
//     line 0   [ ticket 0 ] -> [ ticket 2 ] -> [ ticket 4 ]
//     line 1   [ ticket 1 ] -> [ ticket 3 ] -> [ ticket 5 ]
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "ops/core/zero.hpp"
#include "ops/scan/cost.hpp"
#include "ops/scan/kernel/look_back.hpp"
#include "ops/scan/tile_scan.hpp"

namespace ops::detail {

template <class Program, LineTile Tile, int Registers>
struct ChainedScanKernel {
    using Plan = typename Tile::Plan;
    using Forward = typename Program::Forward;
    using Chain = ChainMonoid<Program>;
    static constexpr int threads = Tile::threads;
    static constexpr int registers = Registers;
    static constexpr Direction order = tile_order<Program>;
    static constexpr bool is_backward = Program::pass == Pass::backward;

    Program program;
    Plan plan;
    Divisor tiles_across;
    int prefetch_distance = 0;  // in tiles along the line
    LookBackWaves waves{};
    std::uint32_t* tickets = nullptr;
    LookBackTree<Chain> tree{};       // built by this launch, with its leaves in `order`
    LookBackTree<Forward> upsweep{};  // built by the launch before, for a backward pass

    /// The program's callback, for the tile that is the `leaf`-th of its lines in `order`.
    struct Prefixes {
        const ChainedScanKernel& kernel;
        int across, leaf;

        OPS_DEVICE auto before(const Tile& tile, typename Forward::State total) const {
            if constexpr (is_backward) {
                // The upsweep's tree is complete. The block scan's barrier serves both steps.
                constexpr Direction forward = Direction::forward;
                look_back<forward>(kernel.upsweep, scan_order<order>(leaf, kernel.tiles_along()));
                return add_prefix<Forward, forward>(tile, scan_tile<Forward, forward>(tile, total));
            } else {
                return chained_scan(tile, total);
            }
        }

        OPS_DEVICE auto after(const Tile& tile, typename Chain::State total) const {
            return chained_scan(tile, total);
        }

      private:
        OPS_DEVICE auto chained_scan(const Tile& tile, typename Chain::State total) const {
            const auto in_tile = scan_tile<Chain, order>(tile, total);
            if (kernel.tiles_along() == 1) return in_tile;

            auto& aggregates = shared<Array<typename Chain::State, threads / 2>, Prefixes>();
            if (is_last_of_line<order>(tile.coord())) {
                aggregates[tile.coord().line] = inclusive_prefix<Chain>(in_tile, total);
            }
            sync_block();
            if (kernel.waves.group() == 0 && leaf < kernel.tiles_along() - 1) {
                kernel.tree.publish(
                    line(), leaf, line() < 0 ? Chain::identity() : aggregates[kernel.waves.line()]);
            }
            if (Program::pass == Pass::upsweep) return in_tile;
            look_back<order>(kernel.tree, leaf);
            sync_block();
            return add_prefix<Chain, order>(tile, in_tile);
        }

        /// Leaves each line's prefix in shared memory, as one part for each group of waves. The
        /// last group takes all the levels that are left. A monotone sum has a part for each level.
        template <Direction D, class M>
        OPS_DEVICE void look_back(const LookBackTree<M>& from, int index) const {
            const LookBackWaves& waves = kernel.waves;
            const int group = waves.group();
            if (group >= waves.groups) return;
            const auto read = [&](int first, int last) {
                const auto state = from.look_back(line(), index, first, last);
                if (line() >= 0 && waves.is_first_lane()) part<M, D>(first, waves.line()) = state;
            };
            const int last = group == waves.groups - 1 ? waves.levels : group + 1;
            if constexpr (Monotone<M>) {
                OPS_NO_UNROLL
                for (int level = group; level < last; ++level) read(level, level + 1);
            } else {
                read(group, last);
            }
        }

        /// Merges those parts into a thread's prefix within the tile, the nearest first.
        template <class M, Direction D, class Prefix>
        OPS_DEVICE Prefix add_prefix(const Tile& tile, Prefix prefix) const {
            const int parts = Monotone<M> ? kernel.waves.levels : kernel.waves.groups;
            OPS_NO_UNROLL
            for (int i = 0; i < parts && tile.coord().valid; ++i) {
                prefix = M::merge(part<M, D>(i, tile.coord().line), prefix);
            }
            return prefix;
        }

        template <class M, Direction D>
        OPS_DEVICE auto& part(int index, int line_in_tile) const {
            // A monotone sum has up to 11 levels, of up to 32 lines.
            static_assert(!Monotone<M> || threads >= 256, "a narrower tree has more levels");
            using Parts = Array<typename M::State, Monotone<M> ? 11 * 32 : threads / 2>;
            return shared<Parts, ScanTag<Prefixes, D>>()[index * kernel.plan.tiling.lines +
                                                         line_in_tile];
        }

        /// The line for which this thread looks back, or -1. It need not be the one that it holds.
        OPS_DEVICE std::int64_t line() const {
            const int lines = kernel.plan.tiling.lines;
            const std::int64_t index = std::int64_t{across} * lines + kernel.waves.line();
            return kernel.waves.line() < lines && index < kernel.plan.lines.count ? index : -1;
        }
    };

    OPS_DEVICE int tiles_along() const { return static_cast<int>(plan.tiling.along); }

    OPS_DEVICE void operator()() const {
        const int tiles = tiles_along();
        int ticket = static_cast<int>(block_index());
        if (tiles > 1) {
            int& taken = shared<int, ChainedScanKernel>();
            if (thread_index() == 0) taken = static_cast<int>(take_ticket(tickets));
            sync_block();
            ticket = taken;
        }
        const int leaf = tiles_across.divide(ticket);
        const int across = ticket - leaf * tiles_across.value();
        const Tile tile = Tile(plan, across).at(scan_order<order>(leaf, tiles));
        const Prefixes prefixes{*this, across, leaf};
        const auto inputs = Program::load(tile);
        if constexpr (TwoPhaseTile<Tile>) {
            if (prefetch_distance > 0 && leaf < tiles - prefetch_distance) {
                const int later = scan_order<order>(leaf + prefetch_distance, tiles);
                Program::load(Prefetcher<Tile>{tile.at(later)});
            }
        }
        program(tile, inputs, prefixes);
    }

    template <class Problem>
    static Plan make_plan(const Problem& problem, int lines_per_block) {
        return Tile::plan(problem.lines,
                          {lines_per_block, steps_for_workspace<Program>(node_bytes)});
    }

    static Estimate estimate(const Plan& plan) {
        const Overheads chained{.wait_us = 0.014,
                                .fixed_us = is_backward ? 6.0 : 2.7,
                                .per_scan = 1200.0,
                                .slowdown = 1.05};
        const Overheads single{.fixed_us = 0.19, .per_scan = 240.0};
        return {nullptr, workspace_bytes(plan),
                microseconds<Program, Tile>(plan, plan.tiling.along > 1 ? chained : single)};
    }

    static RuntimeError run(const Program& program, const Plan& plan, void* workspace,
                            Stream stream) {
        const Tiling& tiling = plan.tiling;
        const auto blocks = [&](std::int64_t along) {
            return static_cast<std::uint32_t>(tiling.across * along);
        };
        ChainedScanKernel kernel{program, plan, Divisor(tiling.across)};
        if (tiling.along == 1) return launch(kernel, blocks(1), stream);

        // The workspace: a ticket counter for each launch, this pass's tree, the upsweep's.
        if (auto error = zero_async(workspace, workspace_bytes(plan), stream)) return error;
        kernel.prefetch_distance = choose_prefetch_distance(plan);
        kernel.waves = LookBackWaves(tiling, threads);
        kernel.tickets = static_cast<std::uint32_t*>(workspace);
        auto* nodes =
            reinterpret_cast<ChainNode*>(static_cast<std::byte*>(workspace) + ticket_bytes);
        kernel.tree = {nodes, plan.lines.count, kernel.waves.log2_radix};
        if constexpr (is_backward) {
            kernel.upsweep = {reinterpret_cast<ForwardNode*>(nodes + count_nodes(plan)),
                              plan.lines.count, kernel.waves.log2_radix};
            ChainedScanKernel<typename Program::Upsweep, Tile, 0> first{
                {}, plan, kernel.tiles_across, kernel.prefetch_distance, kernel.waves};
            first.tickets = kernel.tickets + 1;
            first.tree = {kernel.upsweep.nodes, plan.lines.count, kernel.waves.log2_radix};
            if (auto error = launch(first, blocks(tiling.along - 1), stream)) return error;
        }
        return launch(kernel, blocks(tiling.along), stream);
    }

  private:
    using ChainNode = TileState<typename Chain::State>;
    using ForwardNode = TileState<typename Forward::State>;
    static constexpr std::size_t ticket_bytes = 256;
    static constexpr std::size_t node_bytes =
        sizeof(ChainNode) + (is_backward ? sizeof(ForwardNode) : 0);

    static std::size_t count_nodes(const Plan& plan) {
        return static_cast<std::size_t>((plan.tiling.along - 1) * plan.lines.count);
    }

    static std::size_t workspace_bytes(const Plan& plan) {
        return plan.tiling.along == 1 ? 0 : ticket_bytes + count_nodes(plan) * node_bytes;
    }

    /// A block waits for the slowest load before it, and a prefetch to L2 makes those loads short
    /// and even. Beyond 15 MiB ahead, tiles would be evicted unused. With many lines, the tile
    /// before has a head start and is not waited for. Column-major lines gain nothing.
    static int choose_prefetch_distance(const Plan& plan) {
        if (std::abs(plan.lines.step.stride[0]) != 1) return 0;
        std::int64_t bytes = 0;  // of one tile of every line
        for (const int size : plan.lines.element_size.items) {
            bytes += plan.tiling.across * threads * Tile::items * size;
        }
        const auto tiles = static_cast<int>((15 << 20) / bytes);
        return tiles < 8 ? 0 : tiles;
    }
};

}  // namespace ops::detail
