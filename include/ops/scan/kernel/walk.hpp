// Many long lines: a block owns a group of them and walks their tiles.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/scan/cost.hpp"
#include "ops/scan/kernel/lookahead.hpp"
#include "ops/scan/program.hpp"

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
    OPS_DEVICE auto enter(const Tile& tile, State total, const Leave& leave) {
        // The barrier of the tile's scan separates the two uses of each mailbox.
        auto& mailboxes = shared<Array<Array<Carry, Threads>, 2>, Carrier>();
        const int line = tile.seat().line;
        auto prefix = tile.template scan<M, D>(total);
        const bool first = visited_ == 0 || !tile.seat().taken;
        Carry carry;
        OPS_UNROLL
        for (int k = 0; k < Carry::size; ++k) {
            carry[k] = first ? M::identity() : mailboxes[visited_ % 2][line][k];
        }
        ++visited_;
        if (tile.seat().template is_exit<D>()) {
            recent_ = M::merge(recent_, state_after<M>(prefix, total));
            mailboxes[visited_ % 2][line] = carry_of(older_, recent_);
            const State leaving = M::merge(older_, recent_);
            leave(leaving);
            if (visited_ % period == 0) {
                older_ = leaving;
                recent_ = M::identity();
                if (Monotone<M>) mailboxes[visited_ % 2][line] = carry_of(older_, recent_);
            }
        }
        OPS_UNROLL
        for (const State& part : carry.items) prefix = M::merge(part, prefix);
        return prefix;
    }

  private:
    /// The parts of a carry, innermost first. A monotone sum keeps them apart.
    using Carry = Array<State, Monotone<M> ? 2 : 1>;

    OPS_DEVICE static Carry carry_of(State older, State recent) {
        if constexpr (Monotone<M>) {
            return {{recent, older}};
        } else {
            return {{M::merge(older, recent)}};
        }
    }

    State older_ = M::identity();
    State recent_ = M::identity();
    unsigned visited_ = 0;
};

template <class Program, class Tile, int Registers>
struct WalkKernel {
    using Plan = typename Tile::Plan;
    using Forward = typename Program::Forward;
    using State = typename Forward::State;
    static constexpr int threads = Tile::threads;
    static constexpr int registers = Registers;
    static constexpr bool unwinds = Program::pass == Pass::unwind;
    using Walker = Carrier<Travelling<Program>, travel<Program>, threads>;

    Program program;
    Plan plan;
    State* recorded;  // [tile][line]: the forward state on leaving each tile but the last

    struct Rest {
        Walker carrier;
        State* record;  // this line's, for the current tile
        State entering;

        OPS_DEVICE auto before(const Tile& tile, State total) {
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
        const std::int64_t line = strip.line();
        const int tiles = static_cast<int>(plan.tiling.depth) - (Program::pass == Pass::record);
        const auto index = [&](int visit) { return passed<travel<Program>>(visit, tiles); };
        const auto record = [&](int tile) { return recorded + (tile * plan.lines.count + line); };

        Rest rest{};
        decltype(Program::load(strip)) next;
        if (Tile::reads_ahead) next = Program::load(strip.at(index(0)));
        OPS_NO_UNROLL
        for (int visit = 0; visit < tiles; ++visit) {
            const int here = index(visit);
            if constexpr (Program::pass == Pass::record) rest.record = record(here);
            if constexpr (unwinds) {
                rest.entering =
                    here > 0 && strip.seat().taken ? *record(here - 1) : Forward::identity();
            }
            if constexpr (!Tile::reads_ahead && Program::pass != Pass::scan) {
                // Lines side by side may make too few blocks to hide each other's waits. The short
                // runs of a gradient then have too little in flight.
                if (plan.reads_bundles() && plan.tiling.groups < 1024 && visit + 1 < tiles) {
                    Program::load(Lookahead<Tile>{strip.at(index(visit + 1))});
                }
            }
            if (!Tile::reads_ahead) next = Program::load(strip.at(here));
            const auto inputs = next;
            if (Tile::reads_ahead && visit + 1 < tiles) {
                next = Program::load(strip.at(index(visit + 1)));
            }
            program(strip.at(here), inputs, rest);
        }
    }

    static constexpr std::size_t bytes_per_carry = unwinds ? sizeof(State) : 0;

    /// A tile narrows, down to 16 lines, if there would otherwise be too few blocks to fill a GPU.
    template <class Problem>
    static Plan make_plan(const Problem& problem, int abreast) {
        while (abreast > 16 && problem.lines.count < 384 * abreast) abreast /= 2;
        return Tile::plan(problem.lines, {abreast, steps_for_workspace<Program>(bytes_per_carry)});
    }

    static Estimate estimate(const Plan& plan) {
        const std::int64_t depth = plan.tiling.depth;
        if (depth > Walker::period * Walker::period) return {"a line is longer than 1,024 tiles"};
        const Overheads overheads{
            .walks = true,
            .wait_us = (Tile::reads_ahead ? 0.3 : 0.43) * (unwinds ? 18.0 : 1),
            .fixed_us = unwinds && depth > 1 ? 0.19 : 7.1e-3,
            .per_scan = 950.0,
            .slowdown = 1.01};
        return {nullptr, static_cast<std::size_t>((depth - 1) * plan.lines.count) * bytes_per_carry,
                microseconds<Program, Tile>(plan, overheads)};
    }

    static RuntimeError run(const Program& program, const Plan& plan, void* workspace,
                            Stream stream) {
        const auto blocks = static_cast<std::uint32_t>(plan.tiling.groups);
        auto* recorded = static_cast<State*>(workspace);
        if constexpr (unwinds) {
            const WalkKernel<typename Program::Recorder, Tile, 0> recorder{{}, plan, recorded};
            if (auto error = launch(recorder, plan.tiling.depth > 1 ? blocks : 0, stream)) {
                return error;
            }
        }
        return launch(WalkKernel{program, plan, recorded}, blocks, stream);
    }
};

}  // namespace ops::detail
