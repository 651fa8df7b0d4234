// Few long lines: every tile has its own block, and carries pass between blocks through a tree.
// Blocks take their tiles by ticket, so whatever a block waits for has already started.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "ops/scan/kernel/carry_tree.hpp"
#include "ops/scan/program.hpp"
#include "ops/scan/tile/tiling.hpp"

namespace ops::detail {

template <class Program, class Tile>
struct SplitKernel {
    using TileType = Tile;
    using Plan = typename Tile::Plan;
    using Forward = typename Program::Forward;
    using Travel = Travelling<Program>;
    static constexpr int threads = Tile::threads;
    static constexpr bool unwinds = Program::pass == Pass::unwind;

    Program program;
    Plan plan;
    Divisor groups;
    std::uint32_t* tickets;
    CarryTree<Travel> tree;       // built by this pass, in its order of travel
    CarryTree<Forward> recorded;  // built by the recorder, if this pass unwinds

    struct Rest {
        const SplitKernel& kernel;
        int group;
        int turn;  // the tile's place in the order of travel

        OPS_DEVICE auto before(const Tile& tile, typename Forward::State total) const {
            if constexpr (unwinds) {
                // The recorded tree is complete, and the barrier of the scan delivers its carries.
                climb(kernel.recorded, passed<Direction::backward>(turn, depth()), false);
                const auto within = tile.template scan<Forward, Direction::forward>(total);
                return enter<Forward>(tile, within);
            } else {
                return exchange(tile, total);
            }
        }

        OPS_DEVICE auto after(const Tile& tile, typename Travel::State total) const {
            return exchange(tile, total);
        }

      private:
        OPS_DEVICE int depth() const { return static_cast<int>(kernel.plan.tiling.depth); }

        /// For each line, first the tile's total and then its carry.
        template <class M>
        OPS_DEVICE static auto& mailbox() {
            return shared<Array<typename M::State, threads / 2>, CarryTree<M>>();
        }

        OPS_DEVICE auto exchange(const Tile& tile, typename Travel::State total) const {
            const auto within = tile.template scan<Travel, travel<Program>>(total);
            if (depth() == 1) return within;
            if (tile.seat().template is_exit<travel<Program>>()) {
                mailbox<Travel>()[tile.seat().line] = Travel::merge(within, total);
            }
            sync_block();
            climb(kernel.tree, turn, turn < depth() - 1);
            if (Program::pass == Pass::record) return within;
            sync_block();
            return enter<Travel>(tile, within);
        }

        template <class M>
        OPS_DEVICE void climb(const CarryTree<M>& carries, int leaf, bool owes) const {
            const int held = kernel.plan.tiling.lines;
            if (depth() == 1 || wave_index() * wave_size() >= held << carries.log2_radix) return;
            const int team = thread_index() >> carries.log2_radix;
            const std::int64_t line = std::int64_t{group} * held + team;
            const bool serves = team < held && line < carries.lines;
            const bool leads = serves && team << carries.log2_radix == thread_index();
            const auto total = leads && owes ? mailbox<M>()[team] : M::identity();
            const auto carry =
                carries.climb(serves ? line : -1, leaf, total, owes, Program::pass != Pass::record);
            if (leads) mailbox<M>()[team] = carry;
        }

        template <class M>
        OPS_DEVICE auto enter(const Tile& tile, typename M::State within) const {
            if (depth() == 1 || !tile.seat().taken) return within;
            return M::merge(mailbox<M>()[tile.seat().line], within);
        }
    };

    OPS_DEVICE void operator()() const {
        const int depth = static_cast<int>(plan.tiling.depth);
        int ticket = static_cast<int>(block_index());
        if (depth > 1) {
            int& taken = shared<int, SplitKernel>();
            if (thread_index() == 0) taken = static_cast<int>(take_ticket(tickets));
            sync_block();
            ticket = taken;
        }
        // Consecutive tickets go to different lines, which gives a line's earlier tiles a head
        // start.
        const int turn = groups.divide(ticket);
        const Rest rest{*this, ticket - turn * groups.value(), turn};
        const Tile tile = Tile(plan, rest.group).at(passed<travel<Program>>(turn, depth));
        program(tile, Program::load(tile), rest);
    }

    static constexpr std::size_t bytes_per_carry =
        sizeof(Node<typename Travel::State>) +
        (unwinds ? sizeof(Node<typename Forward::State>) : 0);

    static Estimate estimate(const Plan& plan) {
        const Tiling& tiling = plan.tiling;
        return {nullptr, workspace_bytes(plan),
                tiling.effort * static_cast<double>(tiling.groups * tiling.depth)};
    }

    static RuntimeError run(const Program& program, const Plan& plan, void* workspace,
                            Stream stream) {
        const Tiling& tiling = plan.tiling;
        SplitKernel kernel{program, plan, Divisor(tiling.groups), nullptr, {}, {}};
        if (tiling.depth > 1) {
            if (auto error = zero_async(workspace, workspace_bytes(plan), stream)) return error;
            // The workspace: a ticket counter for each pass, this pass's tree, the recorder's.
            const auto teams = std::bit_ceil(static_cast<unsigned>(tiling.lines));
            const int log2_radix = std::countr_zero(
                std::min(std::bit_floor(threads / teams), unsigned{min_wave_size}));
            kernel.tickets = static_cast<std::uint32_t*>(workspace);
            auto* nodes = reinterpret_cast<Node<typename Travel::State>*>(
                static_cast<std::byte*>(workspace) + ticket_bytes);
            kernel.tree = {nodes, plan.lines.count, log2_radix};
            if constexpr (unwinds) {
                kernel.recorded = {
                    reinterpret_cast<Node<typename Forward::State>*>(nodes + carries(plan)),
                    plan.lines.count, log2_radix};
                const SplitKernel<typename Program::Recorder, Tile> recorder{
                    {}, plan, kernel.groups, kernel.tickets + 1, kernel.recorded, {}};
                const auto blocks = static_cast<std::uint32_t>(tiling.groups * (tiling.depth - 1));
                if (auto error = launch(recorder, blocks, stream)) return error;
            }
        }
        return launch(kernel, static_cast<std::uint32_t>(tiling.groups * tiling.depth), stream);
    }

  private:
    static constexpr std::size_t ticket_bytes = 256;

    static std::size_t carries(const Plan& plan) {
        return static_cast<std::size_t>((plan.tiling.depth - 1) * plan.lines.count);
    }

    static std::size_t workspace_bytes(const Plan& plan) {
        return plan.tiling.depth == 1 ? 0 : ticket_bytes + carries(plan) * bytes_per_carry;
    }
};

}  // namespace ops::detail
