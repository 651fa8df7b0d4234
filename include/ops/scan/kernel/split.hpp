// Few long lines: every tile has its own block, and carries pass between blocks through a tree.
// Blocks take their tiles by ticket, so whatever a block waits for has already started.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "ops/core/zero.hpp"
#include "ops/scan/cost.hpp"
#include "ops/scan/kernel/carry_tree.hpp"
#include "ops/scan/kernel/lookahead.hpp"
#include "ops/scan/program.hpp"

namespace ops::detail {

/// Who in a block reads the trees. A crew is whole waves and has a team for each line of the tile.
/// If there are threads for several crews, each takes a level, so the levels are read at once.
struct Crews {
    int log2_radix = 0;
    int log2_size = 0;
    int count = 0;
    int levels = 0;

    Crews() = default;
    Crews(const Tiling& tiling, int threads) {
        const int log2_teams = bits(tiling.lines - 1);
        log2_radix = std::min(bits(threads) - 1 - log2_teams, bits(min_wave_size - 1));
        log2_size = std::max(log2_teams + log2_radix, bits(max_wave_size - 1));
        levels = ceil_div(bits(tiling.depth - 1), log2_radix);
        count = std::min(levels, threads >> log2_size);
    }

  private:
    static int bits(std::int64_t n) {
        return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(n)));
    }
};

template <class Program, class Tile, int Registers>
struct SplitKernel {
    using Plan = typename Tile::Plan;
    using Forward = typename Program::Forward;
    using Travel = Travelling<Program>;
    static constexpr int threads = Tile::threads;
    static constexpr int registers = Registers;
    static constexpr bool unwinds = Program::pass == Pass::unwind;

    Program program;
    Plan plan;
    Divisor groups;
    int ahead = 0;  // turns
    Crews crews{};
    std::uint32_t* tickets = nullptr;
    CarryTree<Travel> tree{};       // built by this pass, in its order of travel
    CarryTree<Forward> recorded{};  // built by the recorder, if this pass unwinds

    class Rest {
      public:
        /// `turn` is the tile's place in the order of travel.
        OPS_DEVICE Rest(const SplitKernel& kernel, int group, int turn)
            : kernel_(kernel), group_(group), turn_(turn) {}

        OPS_DEVICE auto before(const Tile& tile, typename Forward::State total) const {
            if constexpr (unwinds) {
                // The recorded tree is complete, and the barrier of the scan delivers its carries.
                constexpr Direction forward = Direction::forward;
                gather<forward>(kernel_.recorded, passed<Direction::backward>(turn_, depth()));
                return enter<Forward, forward>(tile, tile.template scan<Forward, forward>(total));
            } else {
                return exchange(tile, total);
            }
        }

        OPS_DEVICE auto after(const Tile& tile, typename Travel::State total) const {
            return exchange(tile, total);
        }

      private:
        template <class M>
        using Mailbox = Array<typename M::State, threads / 2>;
        // A monotone sum has a part for each level: up to 11, of up to 32 lines.
        template <class M>
        using PartsOf = Array<typename M::State, Monotone<M> ? 11 * 32 : threads / 2>;
        static_assert(!Monotone<Travel> || threads >= 256, "a narrower tree has more levels");
        template <Direction D>
        struct Parts;

        OPS_DEVICE int depth() const { return static_cast<int>(kernel_.plan.tiling.depth); }
        OPS_DEVICE int held() const { return kernel_.plan.tiling.lines; }
        OPS_DEVICE int crew() const { return thread_index() >> kernel_.crews.log2_size; }
        OPS_DEVICE int member() const {
            return thread_index() - (crew() << kernel_.crews.log2_size);
        }
        OPS_DEVICE int team() const { return member() >> kernel_.crews.log2_radix; }

        /// The line that this thread's team serves, or -1.
        OPS_DEVICE std::int64_t line() const {
            const std::int64_t index = std::int64_t{group_} * held() + team();
            return team() < held() && index < kernel_.plan.lines.count ? index : -1;
        }

        OPS_DEVICE bool leads() const {
            return line() >= 0 && team() << kernel_.crews.log2_radix == member();
        }

        OPS_DEVICE auto exchange(const Tile& tile, typename Travel::State total) const {
            constexpr Direction direction = travel<Program>;
            const auto within = tile.template scan<Travel, direction>(total);
            if (depth() == 1) return within;

            auto& totals = shared<Mailbox<Travel>, Rest>();
            if (tile.seat().template is_exit<direction>()) {
                totals[tile.seat().line] = state_after<Travel>(within, total);
            }
            sync_block();
            if (crew() == 0 && turn_ < depth() - 1) {
                kernel_.tree.publish(line(), turn_,
                                     line() < 0 ? Travel::identity() : totals[team()]);
            }
            if (Program::pass == Pass::record) return within;
            gather<direction>(kernel_.tree, turn_);
            sync_block();
            return enter<Travel, direction>(tile, within);
        }

        /// Leaves the parts of each line's carry in shared memory. The last crew takes all the
        /// levels that are left, and makes one part of them unless the sum is monotone.
        template <Direction D, class M>
        OPS_DEVICE void gather(const CarryTree<M>& from, int leaf) const {
            const Crews& all = kernel_.crews;
            if (crew() >= all.count) return;
            const int last = crew() == all.count - 1 ? all.levels : crew() + 1;
            if constexpr (Monotone<M>) {
                OPS_NO_UNROLL
                for (int level = crew(); level < last; ++level) {
                    const auto part = from.gather(line(), leaf, level, level + 1);
                    if (leads()) shared<PartsOf<M>, Parts<D>>()[level * held() + team()] = part;
                }
            } else {
                const auto part = from.gather(line(), leaf, crew(), last);
                if (leads()) shared<PartsOf<M>, Parts<D>>()[crew() * held() + team()] = part;
            }
        }

        template <class M, Direction D, class Prefix>
        OPS_DEVICE Prefix enter(const Tile& tile, Prefix prefix) const {
            const auto& parts = shared<PartsOf<M>, Parts<D>>();
            const int count = Monotone<M> ? kernel_.crews.levels : kernel_.crews.count;
            OPS_NO_UNROLL
            for (int from = 0; from < count && tile.seat().taken; ++from) {
                prefix = M::merge(parts[from * held() + tile.seat().line], prefix);
            }
            return prefix;
        }

        const SplitKernel& kernel_;
        int group_;
        int turn_;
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
        // Consecutive tickets go to different lines, which gives earlier tiles a head start.
        const int turn = groups.divide(ticket);
        const int group = ticket - turn * groups.value();
        const Tile tile = Tile(plan, group).at(passed<travel<Program>>(turn, depth));
        const Rest rest(*this, group, turn);
        const auto inputs = Program::load(tile);
        if constexpr (!Tile::reads_ahead) {
            if (ahead > 0 && turn < depth - ahead) {
                Program::load(
                    Lookahead<Tile>{tile.at(passed<travel<Program>>(turn + ahead, depth))});
            }
        }
        program(tile, inputs, rest);
    }

    static constexpr std::size_t bytes_per_carry =
        sizeof(Node<typename Travel::State>) +
        (unwinds ? sizeof(Node<typename Forward::State>) : 0);

    template <class Problem>
    static Plan make_plan(const Problem& problem, int abreast) {
        return Tile::plan(problem.lines, {abreast, steps_for_workspace<Program>(bytes_per_carry)});
    }

    static Estimate estimate(const Plan& plan) {
        const Overheads split{.wait_us = 0.014,
                              .fixed_us = unwinds ? 6.0 : 2.7,
                              .per_scan = 1200.0,
                              .slowdown = 1.05};
        const Overheads whole{.fixed_us = 0.19, .per_scan = 240.0};
        return {nullptr, workspace_bytes(plan),
                microseconds<Program, Tile>(plan, plan.tiling.depth > 1 ? split : whole)};
    }

    static RuntimeError run(const Program& program, const Plan& plan, void* workspace,
                            Stream stream) {
        const Tiling& tiling = plan.tiling;
        const auto blocks = [&](std::int64_t depth) {
            return static_cast<std::uint32_t>(tiling.groups * depth);
        };
        SplitKernel kernel{program, plan, Divisor(tiling.groups)};
        if (tiling.depth == 1) return launch(kernel, blocks(1), stream);

        // The workspace: a ticket counter for each pass, this pass's tree, the recorder's.
        if (auto error = zero_async(workspace, workspace_bytes(plan), stream)) return error;
        kernel.ahead = Lookahead<Tile>::distance(plan);
        kernel.crews = Crews(tiling, threads);
        kernel.tickets = static_cast<std::uint32_t*>(workspace);
        auto* nodes = reinterpret_cast<Node<typename Travel::State>*>(
            static_cast<std::byte*>(workspace) + ticket_bytes);
        kernel.tree = {nodes, plan.lines.count, kernel.crews.log2_radix};
        if constexpr (unwinds) {
            kernel.recorded = {
                reinterpret_cast<Node<typename Forward::State>*>(nodes + carries(plan)),
                plan.lines.count, kernel.crews.log2_radix};
            const SplitKernel<typename Program::Recorder, Tile, 0> recorder{{},
                                                                            plan,
                                                                            kernel.groups,
                                                                            kernel.ahead,
                                                                            kernel.crews,
                                                                            kernel.tickets + 1,
                                                                            kernel.recorded};
            if (auto error = launch(recorder, blocks(tiling.depth - 1), stream)) return error;
        }
        return launch(kernel, blocks(tiling.depth), stream);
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
