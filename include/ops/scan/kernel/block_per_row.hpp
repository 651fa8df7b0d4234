// Many long lines: a block loops over the tiles of its lines with a running prefix, as with CUB's
// BlockPrefixCallbackOp.
//
//     line 0   [ block 0 ] -> [ block 0 ] -> [ block 0 ]
//     line 1   [ block 1 ] -> [ block 1 ] -> [ block 1 ]
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/scan/cost.hpp"
#include "ops/scan/tile_scan.hpp"

namespace ops::detail {

/// Each line's prefix, in two levels: totals gather in `recent`, which is flushed to `older` every
/// `period` tiles. No value then goes through more than 2 × `period` roundings.
template <class M, Direction D, int Threads>
class RunningPrefix {
    using State = typename M::State;

  public:
    static constexpr int period = 32;

    /// Scans the next tile, and returns the thread's prefix in the whole line. The line's last
    /// thread in scan order keeps the running prefix, and passes it to `on_update`.
    template <LineTile Tile, class OnUpdate>
    OPS_DEVICE auto scan(const Tile& tile, State total, const OnUpdate& on_update) {
        // Double-buffered: the barrier of the block scan separates the two uses of each half.
        auto& broadcast = shared<Array<Array<Levels, Threads>, 2>, RunningPrefix>();
        const int line = tile.coord().line;
        auto prefix = scan_tile<M, D>(tile, total);
        const bool first = tiles_ == 0 || !tile.coord().valid;
        const auto earlier = generate_array<Levels::size>(
            [&](int k) { return first ? M::identity() : broadcast[tiles_ % 2][line][k]; });
        ++tiles_;
        if (is_last_of_line<D>(tile.coord())) {
            recent_ = M::merge(recent_, inclusive_prefix<M>(prefix, total));
            broadcast[tiles_ % 2][line] = levels();
            const State all = M::merge(older_, recent_);
            on_update(all);
            if (tiles_ % period == 0) {
                older_ = all;
                recent_ = M::identity();
                if (Monotone<M>) broadcast[tiles_ % 2][line] = levels();
            }
        }
        OPS_UNROLL
        for (const State& level : earlier.items) prefix = M::merge(level, prefix);
        return prefix;
    }

  private:
    /// A monotone sum keeps the levels apart, the innermost first.
    using Levels = Array<State, Monotone<M> ? 2 : 1>;

    OPS_DEVICE Levels levels() const {
        if constexpr (Monotone<M>) {
            return {{recent_, older_}};
        } else {
            return {{M::merge(older_, recent_)}};
        }
    }

    State older_ = M::identity();
    State recent_ = M::identity();
    unsigned tiles_ = 0;
};

template <class Program, LineTile Tile, int Registers>
struct BlockPerRowKernel {
    using Plan = typename Tile::Plan;
    using PrefixOp = typename Program::PrefixOp;
    using State = typename PrefixOp::State;
    static constexpr int threads = Tile::threads;
    static constexpr int registers = Registers;
    static constexpr bool is_gradient = Program::pass == Pass::gradient;
    using Running = RunningPrefix<ChainMonoid<Program>, tile_order<Program>, threads>;

    Program program;
    Plan plan;
    State* upsweep;  // [tile][line]: the inclusive forward prefix of each tile but the last

    OPS_DEVICE auto preload(auto load) const { return load(program, plan, plan.tiling.along); }

    struct Callback {
        static constexpr bool has_long_lines = true;

        bool is_checkpointed;
        Running running{};
        State* to_save{};  // in an upsweep
        State saved{};     // in a gradient

        OPS_DEVICE auto before(const Tile& tile, State total) {
            if constexpr (is_gradient) {
                const State in_tile = scan_tile<PrefixOp, Direction::forward>(tile, total);
                return is_checkpointed ? in_tile : PrefixOp::merge(saved, in_tile);
            } else {
                return running.scan(tile, total, [&](State inclusive) {
                    if (Program::pass == Pass::upsweep) *to_save = inclusive;
                });
            }
        }

        OPS_DEVICE auto after(const Tile& tile, typename ChainMonoid<Program>::State total) {
            return running.scan(tile, total, [](auto /*inclusive*/) {});
        }
    };

    OPS_DEVICE void operator()() const {
        const Tile first(plan, static_cast<int>(block_index()));
        const std::int64_t line = first.line();
        const int tiles = static_cast<int>(plan.tiling.along) - (Program::pass == Pass::upsweep);
        const auto index = [&](int i) { return scan_order<tile_order<Program>>(i, tiles); };
        const auto prefix = [&](int tile) { return upsweep + (tile * plan.lines.count + line); };

        // Direct loads are software-pipelined: the next tile's are issued before this is scanned.
        constexpr bool pipelined = !TwoPhaseTile<Tile>;
        Callback callback{is_checkpointed<Program>(plan.tiling)};
        decltype(program.load(first)) next;
        if (pipelined) next = program.load(first.at(index(0)));
        OPS_NO_UNROLL
        for (int i = 0; i < tiles; ++i) {
            const int here = index(i);
            if constexpr (Program::pass == Pass::upsweep) callback.to_save = prefix(here);
            if constexpr (is_gradient) {
                callback.saved = here > 0 && first.coord().valid && !callback.is_checkpointed
                                     ? *prefix(here - 1)
                                     : PrefixOp::identity();
            }
            if constexpr (!pipelined && Program::pass != Pass::scan) {
                // Column-major lines may make too few blocks to hide the latency, and a gradient
                // has few items in flight.
                if (plan.access[0].algorithm == RowAccess::vectors_across &&
                    plan.tiling.across < 1024 && i + 1 < tiles) {
                    program.load(Prefetcher<Tile>{first.at(index(i + 1))});
                }
            }
            if (!pipelined) next = program.load(first.at(here));
            const auto inputs = next;
            if (pipelined && i + 1 < tiles) next = program.load(first.at(index(i + 1)));
            program(first.at(here), inputs, callback);
        }
    }

    int dynamic_shared_bytes() const { return exchange_bytes<Tile>(plan); }

    static constexpr std::size_t bytes_per_tile = is_gradient ? sizeof(State) : 0;  // and line

    /// A tile narrows, down to 16 lines, if there would otherwise be too few blocks to fill a GPU.
    template <class Problem>
    static Plan make_plan(const Problem& problem, int lines, bool invariant) {
        const int blocks = scaled_to_gpu(384);
        while (lines > 16 && problem.lines.count < blocks * lines) lines /= 2;
        return Tile::plan(problem.lines, {lines, steps_for_workspace<Program>(bytes_per_tile),
                                          false, invariant, tile_period<Program>(problem)});
    }

    static Estimate estimate(const Plan& plan) {
        const std::int64_t tiles = plan.tiling.along;
        if (tiles > Running::period * Running::period) return {"a line is longer than 1,024 tiles"};
        const std::int64_t prefixes = needs_upsweep<Program>(plan.tiling) ? tiles - 1 : 0;
        return {nullptr, static_cast<std::size_t>(prefixes * plan.lines.count) * bytes_per_tile,
                scan_work<Program, Tile>(Chaining::serial, plan)};
    }

    static RuntimeError run(const Program& program, const Plan& plan, void* workspace,
                            Stream stream) {
        const auto blocks = static_cast<std::uint32_t>(plan.tiling.across);
        auto* saved = static_cast<State*>(workspace);
        if constexpr (is_gradient) {
            const BlockPerRowKernel<typename Program::Upsweep, Tile, 0> first{program.upsweep(),
                                                                              plan, saved};
            const bool has_upsweep = needs_upsweep<Program>(plan.tiling);
            if (auto error = launch(first, has_upsweep ? blocks : 0, stream)) return error;
        }
        return launch(BlockPerRowKernel{program, plan, saved}, blocks, stream);
    }
};

}  // namespace ops::detail
