// Many long lines: a block owns a group of them and walks their tiles, reading one ahead.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/scan/program.hpp"
#include "ops/scan/tile/tiling.hpp"

namespace ops::detail {

/// Carries each line's state from tile to tile. Totals gather in `recent`, which moves to `older`
/// every `period` tiles, so no value goes through more than 2 × `period` roundings.
template <class M, Direction D, int Threads>
class Carrier {
    using State = typename M::State;

  public:
    static constexpr int period = 32;

    /// The state in which the scan enters this thread's run. The thread through which it leaves the
    /// tile also passes the state at that point to `leave`.
    template <class Tile, class Leave>
    OPS_DEVICE State enter(const Tile& tile, State total, const Leave& leave) {
        // The barrier of the tile's scan separates the two uses of each mailbox.
        auto& mailboxes = shared<Array<Array<State, Threads>, 2>, Carrier>();
        const int line = tile.seat().line;
        const State within = tile.template scan<M, D>(total);
        const bool first = visited_ == 0 || !tile.seat().taken;
        const State carry = first ? M::identity() : mailboxes[visited_ % 2][line];
        ++visited_;
        if (tile.seat().template is_exit<D>()) {
            recent_ = M::merge(recent_, M::merge(within, total));
            const State leaving = M::merge(older_, recent_);
            mailboxes[visited_ % 2][line] = leaving;
            leave(leaving);
            if (visited_ % period == 0) {
                older_ = leaving;
                recent_ = M::identity();
            }
        }
        return M::merge(carry, within);
    }

  private:
    State older_ = M::identity();
    State recent_ = M::identity();
    unsigned visited_ = 0;
};

template <class Program, class Tile, bool Ahead>
struct WalkKernelT {
    using TileType = Tile;
    using Plan = typename Tile::Plan;
    using Forward = typename Program::Forward;
    using State = typename Forward::State;
    static constexpr int threads = Tile::threads;
    static constexpr bool unwinds = Program::pass == Pass::unwind;
    using Walker = Carrier<Travelling<Program>, travel<Program>, threads>;

    Program program;
    Plan plan;
    State* recorded;  // [tile][line]: the forward state on leaving each tile but the last

    struct Rest {
        Walker carrier;
        State* record;  // this line's, for the current tile
        State entering;

        OPS_DEVICE State before(const Tile& tile, State total) {
            if constexpr (unwinds) {
                return Forward::merge(entering,
                                      tile.template scan<Forward, Direction::forward>(total));
            } else {
                return carrier.enter(tile, total, [&](State leaving) {
                    if (Program::pass == Pass::record) *record = leaving;
                });
            }
        }

        OPS_DEVICE auto after(const Tile& tile, typename Travelling<Program>::State total) {
            return carrier.enter(tile, total, [](auto /*leaving*/) {});
        }
    };

    OPS_DEVICE void operator()() const {
        const Tile strip(plan, static_cast<int>(block_index()));
        const std::int64_t line =
            std::int64_t{block_index()} * plan.tiling.lines + strip.seat().line;
        const int tiles = static_cast<int>(plan.tiling.depth) - (Program::pass == Pass::record);
        const auto index = [&](int visit) { return passed<travel<Program>>(visit, tiles); };
        const auto record = [&](int tile) { return recorded + (tile * plan.lines.count + line); };

        Rest rest{};
        decltype(Program::load(strip)) next;
        if (Ahead) next = Program::load(strip.at(index(0)));
        OPS_NO_UNROLL
        for (int visit = 0; visit < tiles; ++visit) {
            const int here = index(visit);
            if constexpr (Program::pass == Pass::record) rest.record = record(here);
            if constexpr (unwinds) {
                rest.entering =
                    here > 0 && strip.seat().taken ? *record(here - 1) : Forward::identity();
            }
            if (!Ahead) next = Program::load(strip.at(here));
            const auto inputs = next;
            if (Ahead && visit + 1 < tiles) next = Program::load(strip.at(index(visit + 1)));
            program(strip.at(here), inputs, rest);
        }
    }

    static constexpr std::size_t bytes_per_carry = unwinds ? sizeof(State) : 0;

    static Estimate estimate(const Plan& plan) {
        const Tiling& tiling = plan.tiling;
        if (tiling.depth > Walker::period * Walker::period) {
            return {"a line is longer than 1,024 tiles"};
        }
        const auto carries = static_cast<std::size_t>((tiling.depth - 1) * plan.lines.count);
        return {nullptr, carries * bytes_per_carry,
                tiling.effort * static_cast<double>(tiling.groups * tiling.depth)};
    }

    static RuntimeError run(const Program& program, const Plan& plan, void* workspace,
                            Stream stream) {
        const auto blocks = static_cast<std::uint32_t>(plan.tiling.groups);
        auto* recorded = static_cast<State*>(workspace);
        if constexpr (unwinds) {
            const WalkKernelT<typename Program::Recorder, Tile, Ahead> recorder{{}, plan, recorded};
            if (auto error = launch(recorder, plan.tiling.depth > 1 ? blocks : 0, stream))
                return error;
        }
        return launch(WalkKernelT{program, plan, recorded}, blocks, stream);
    }
};

template <class P, class T>
using WalkKernel = WalkKernelT<P, T, true>;
template <class P, class T>
using WalkKernel0 = WalkKernelT<P, T, false>;
}  // namespace ops::detail
