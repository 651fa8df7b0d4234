// Few long lines: a single-pass chained scan, with a block for each tile. A block loads and scans
// its tile, publishes the aggregate, looks back for its prefix (look_back.hpp), and stores.
//
// Blocks take tiles by an atomic ticket, so whatever a block waits for has already started.
// Consecutive tickets go to different groups of lines, which gives earlier tiles a head start:
//
//     group 0   [ ticket 0 ] -> [ ticket 2 ] -> [ ticket 4 ]
//     group 1   [ ticket 1 ] -> [ ticket 3 ] -> [ ticket 5 ]
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "ops/core/for_each.hpp"
#include "ops/scan/cost.hpp"
#include "ops/scan/kernel/look_ahead.hpp"
#include "ops/scan/kernel/look_back.hpp"
#include "ops/scan/tile_scan.hpp"

namespace ops::detail {

template <class Program, LineTile Tile, int Registers>
struct ChainedScanKernel {
    using Plan = typename Tile::Plan;
    using PrefixOp = typename Program::PrefixOp;
    using Chain = ChainMonoid<Program>;
    static constexpr int threads = Tile::threads;
    static constexpr int registers = Registers;
    static constexpr Direction order = tile_order<Program>;
    static constexpr bool is_gradient = Program::pass == Pass::gradient;
    static constexpr int most_lines = 32;  // in a tile that looks back
    static constexpr bool may_look_ahead = MayLookAhead<Program> && TwoPhaseTile<Tile>;

    /// Over columns, a gradient that scans both ways has no instructions to spare for a prefetch.
    /// Nor does it pay where head flags and over three 16-bit operands already spill registers.
    static constexpr bool spills = HasHeadFlags<PrefixOp> && decltype(Plan::lines)::operands > 3 &&
                                   sizeof(typename Program::Element) == 2;
    static constexpr bool may_prefetch =
        TwoPhaseTile<Tile> || (Program::pass == Pass::scan && !spills);

    Program program;
    Plan plan;
    Divisor tiles_across;
    int prefetch_distance = 0;  // in tiles along the line
    LookBackThreads readers{};
    int look_ahead = 0;  // a distance too; a launch has at most one of the two
    std::uint32_t* tickets = nullptr;
    LookBackTree<Chain> tree{};            // built by this launch, with its leaves in `order`
    LookBackTree<PrefixOp> prefix_tree{};  // built by the launch before, if this is a gradient

    OPS_DEVICE auto preload(auto load) const {
        return load(program, plan, plan.tiling.along, tiles_across, look_ahead, tickets, readers,
                    tree);
    }

    /// The program's callback, for the tile that is the `turn.leaf`-th of its lines in `order`.
    struct Callback {
        static constexpr bool has_long_lines = true;
        static constexpr bool is_chained = true;

        const ChainedScanKernel& kernel;
        int across;
        Turn turn;

        OPS_DEVICE bool only_reduces() const { return !turn.scans; }

        OPS_DEVICE auto before(const Tile& tile, typename PrefixOp::State total) const {
            if constexpr (is_gradient) {
                // The upsweep's tree is complete. The block scan's barrier also covers `look_back`.
                constexpr Direction forward = Direction::forward;
                const bool has_tree = !is_checkpointed<Program>(kernel.plan.tiling);
                const int index = scan_order<order>(turn.leaf, kernel.tiles_along());
                if (has_tree) look_back<forward>(kernel.prefix_tree, index);
                const auto in_tile = scan_tile<PrefixOp, forward>(tile, total);
                return has_tree ? add_prefix<PrefixOp, forward>(tile, in_tile) : in_tile;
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

            const bool has_node = turn.leaf < kernel.tiles_along() - 1;
            if (turn.publishes && has_node) publish(tile, inclusive_prefix<Chain>(in_tile, total));
            if (Program::pass == Pass::upsweep || !turn.scans) return in_tile;

            // In place, the tile must not be overwritten before the block ahead has read it.
            if (!turn.publishes && has_node && is_last_of_line<order>(tile.coord())) {
                kernel.tree.wait_for(tile.line(), turn.leaf);
            }
            look_back<order>(kernel.tree, turn.leaf);
            sync_block();
            return add_prefix<Chain, order>(tile, in_tile);
        }

        OPS_DEVICE void publish(const Tile& tile, typename Chain::State inclusive) const {
            auto& aggregates = shared<Array<typename Chain::State, threads / 2>, Callback>();
            if (is_last_of_line<order>(tile.coord())) aggregates[tile.coord().line] = inclusive;
            sync_block();
            if (kernel.readers.group() > 0) return;
            const std::int64_t line = look_back_line();
            kernel.tree.publish(line, turn.leaf,
                                line < 0 ? Chain::identity() : aggregates[line_in_tile()]);
        }

        /// Leaves each line's prefix in shared memory, as one part for each group. A monotone sum
        /// has a part for each level.
        template <Direction D, class M>
        OPS_DEVICE void look_back(const LookBackTree<M>& from, int index) const {
            const LookBackThreads& all = kernel.readers;
            if (all.group() >= all.groups) return;
            const int end = all.group() == all.groups - 1 ? all.levels : all.group() + 1;
            const auto writes = [&] { return look_back_line() >= 0 && all.is_first_lane(); };
            if constexpr (Monotone<M>) {
                bool is_cut_off = false;
                OPS_NO_UNROLL
                for (int level = all.group(); level < end; ++level) {
                    const auto state =
                        is_cut_off ? M::identity()
                                   : from.look_back(look_back_line(), index, level, level + 1);
                    is_cut_off |= from.is_cut_off(look_back_line(), state);
                    if (writes()) partial_prefix<M, D>(level, line_in_tile()) = state;
                }
            } else {
                const auto state = from.look_back(look_back_line(), index, all.group(), end);
                if (writes()) partial_prefix<M, D>(all.group(), line_in_tile()) = state;
            }
        }

        /// Merges those parts into a thread's prefix within the tile, the nearest first.
        template <class M, Direction D, class InTile>
        OPS_DEVICE InTile add_prefix(const Tile& tile, InTile prefix) const {
            const int parts = Monotone<M> ? kernel.readers.levels : kernel.readers.groups;
            OPS_NO_UNROLL
            for (int i = 0; i < parts && tile.coord().valid; ++i) {
                prefix = M::merge(partial_prefix<M, D>(i, tile.coord().line), prefix);
            }
            return prefix;
        }

        template <class M, Direction D>
        OPS_DEVICE auto& partial_prefix(int index, int line) const {
            // A monotone sum has up to 11 levels.
            static_assert(!Monotone<M> || threads >= 256, "a narrower tree has more levels");
            using Parts = Array<typename M::State, Monotone<M> ? 11 * most_lines : threads / 2>;
            return shared<Parts, ScanTag<Callback, D>>()[index * kernel.plan.tiling.lines + line];
        }

        /// The line for which this thread looks back, which need not be the one that it holds.
        OPS_DEVICE int line_in_tile() const { return kernel.readers.line_in_tile(); }

        /// The same among all lines, or -1.
        OPS_DEVICE std::int64_t look_back_line() const {
            const int lines = kernel.plan.tiling.lines;
            const std::int64_t index = std::int64_t{across} * lines + line_in_tile();
            return line_in_tile() < lines && index < kernel.plan.lines.count ? index : -1;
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
        const int index = tiles_across.divide(ticket);
        const int across = ticket - index * tiles_across.value();
        const Turn turn = Turn::of(index, tiles, may_look_ahead ? look_ahead : 0);
        if (!turn.scans && turn.leaf == tiles - 1) return;  // the last aggregate has no reader
        const Tile first(plan, across);
        const Tile tile = first.at(scan_order<order>(turn.leaf, tiles));
        const Callback callback{*this, across, turn};
        const auto inputs = program.load(tile);
        if constexpr (may_prefetch) {
            if (prefetch_distance > 0 && turn.leaf < tiles - prefetch_distance) {
                const int later = scan_order<order>(turn.leaf + prefetch_distance, tiles);
                program.load(Prefetcher<Tile>{first.at(later)});
            }
        }
        program(tile, inputs, callback);
    }

    int dynamic_shared_bytes() const { return exchange_bytes<Tile>(plan); }

    template <class Problem>
    static Plan make_plan(const Problem& problem, int lines, bool invariant) {
        const int period = tile_period<Program>(problem);
        const int steps = steps_for_workspace<Program>(node_bytes(is_gradient && period == 1));
        // Room for a peel may add a tile to each line, and it slows the head flags.
        const bool has_room = problem.lines.count == 1 && !problem.offsets;
        return Tile::plan(problem.lines, {clamp_count(lines, most_lines), steps, false, invariant,
                                          period, has_room});
    }

    static Estimate estimate(const Plan& plan) {
        return {nullptr, workspace_bytes(plan),
                scan_work<Program, Tile>(Chaining::look_back, plan)};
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
        kernel.look_ahead = choose_look_ahead(plan);
        if (kernel.look_ahead == 0) kernel.prefetch_distance = choose_prefetch_distance(plan);
        kernel.readers = LookBackThreads(tiling, threads, Monotone<Chain>);
        kernel.tickets = static_cast<std::uint32_t*>(workspace);
        auto* nodes =
            reinterpret_cast<ChainNode*>(static_cast<std::byte*>(workspace) + ticket_bytes);
        kernel.tree = {nodes, plan.lines.count, kernel.readers};
        if constexpr (is_gradient) {
            if (!needs_upsweep<Program>(tiling)) {
                return launch(kernel, blocks(tiling.along), stream);
            }
            kernel.prefix_tree = {reinterpret_cast<PrefixNode*>(nodes + count_nodes(plan)),
                                  plan.lines.count, kernel.readers};
            ChainedScanKernel<typename Program::Upsweep, Tile, 0> first{
                program.upsweep(), plan, kernel.tiles_across, kernel.prefetch_distance,
                kernel.readers};
            first.tickets = kernel.tickets + 1;
            first.tree = {kernel.prefix_tree.nodes, plan.lines.count, kernel.readers};
            if (auto error = launch(first, blocks(tiling.along - 1), stream)) return error;
        }
        return launch(kernel, blocks(tiling.along * (kernel.look_ahead > 0 ? 2 : 1)), stream);
    }

  private:
    using ChainNode = TileStatus<typename Chain::State>;
    using PrefixNode = TileStatus<typename PrefixOp::State>;
    static constexpr std::size_t ticket_bytes = 256;

    static constexpr std::size_t node_bytes(bool has_upsweep) {
        return sizeof(ChainNode) + (has_upsweep ? sizeof(PrefixNode) : 0);
    }

    static std::size_t count_nodes(const Plan& plan) {
        return static_cast<std::size_t>((plan.tiling.along - 1) * plan.lines.count);
    }

    static std::size_t workspace_bytes(const Plan& plan) {
        if (plan.tiling.along == 1) return 0;
        return ticket_bytes + count_nodes(plan) * node_bytes(needs_upsweep<Program>(plan.tiling));
    }

    /// How many tiles along the lines move so many MiB, in all operands, or the same share of
    /// another L2 than an H100's.
    static int tiles_in(const Plan& plan, int mebibytes) {
        std::int64_t bytes = 0;  // of one tile of every line
        for (const int size : plan.lines.element_size.items) {
            bytes += plan.tiling.across * threads * Tile::items * size;
        }
        return static_cast<int>(scaled_to_cache(mebibytes << 20) / bytes);
    }

    /// A block waits for the slowest load before it, and a prefetch to L2 makes those loads short
    /// and even. Much further ahead, tiles would be evicted unused. With many rows, the tile before
    /// has a head start and is not waited for.
    static int choose_prefetch_distance(const Plan& plan) {
        if constexpr (TwoPhaseTile<Tile>) {
            constexpr bool has_one_input = Program::Problem::operands == 2;
            if (plan.access[0].algorithm == RowAccess::vectors_across) {
                return has_one_input ? tiles_in(plan, 12) : 0;
            }
            const int tiles = tiles_in(plan, 15);
            const bool are_few = tiles >= (has_one_input ? 3 : 8);
            return std::abs(plan.lines.step.stride[0]) == 1 && are_few ? tiles : 0;
        } else {
            const auto& across = plan.lines.batch[0];
            if (across.stride[0] != 1 || across.length < Tile::prefetched_lines) {
                return 0;
            }
            return std::max(tiles_in(plan, 8), std::min(tiles_in(plan, 13), 1));
        }
    }

    /// It pays on few rows that are several times as long as its distance, if L2 lets that
    /// reach past the blocks that are running.
    static int choose_look_ahead(const Plan& plan) {
        if (!may_look_ahead || std::abs(plan.lines.step.stride[0]) != 1) return 0;
        const int tiles = tiles_in(plan, 17);
        const bool fits_grid = plan.tiling.across * plan.tiling.along <= INT32_MAX / 2;
        const bool reaches = tiles * plan.tiling.across >= current_gpu().size.multiprocessors;
        return reaches && tiles >= 32 && plan.tiling.along >= 3 * tiles && fits_grid ? tiles : 0;
    }
};

}  // namespace ops::detail
