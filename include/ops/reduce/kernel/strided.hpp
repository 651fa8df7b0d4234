// Steps at any strides. A unit is one element, or one step of several lines: a vector of
// neighbours, or a sheaf of elements. Teams have any size and may be interleaved, so they merge
// through shared memory.
#pragma once

#include <cstdint>

#include "ops/reduce/kernel/pass.hpp"

namespace ops::detail {

/// Which thread is which lane of which team. Threads count through the teams that are abreast, then
/// through their lanes, and then through such groups.
struct Seating {
    Divisor abreast, lanes;
    int teams;
    int first_fold;  // the largest power of two below `lanes`

    explicit Seating(const ReducePlan& plan)
        : abreast(plan.abreast),
          lanes(plan.lanes),
          teams(plan.teams),
          first_fold(power_of_two_for(plan.lanes, plan.lanes) / 2) {}

    OPS_DEVICE int lane(int thread) const { return lanes.remainder(abreast.divide(thread)); }
    OPS_DEVICE int team(int thread) const {
        return lanes.divide(abreast.divide(thread)) * abreast.value() + abreast.remainder(thread);
    }
    OPS_DEVICE int first_thread(int team) const {
        return abreast.divide(team) * abreast.value() * lanes.value() + abreast.remainder(team);
    }
};

/// A team takes `Width` tasks: consecutive ones if they make a `Unit`, and else every `teams`-th.
template <class Program, class Input, class Unit, int Threads, int Width = Unit::size>
struct StridedKernel {
    using Local = typename Program::Local;
    using State = typename Local::State;
    static constexpr int threads = Threads;
    static constexpr bool in_vectors = Unit::size > 1;
    static constexpr int depth =
        Input::in_flight(depth_of(Width == 1 ? Reading::elements : Reading::columns));

    Seating seating;
    ReducePass<Program, Input> pass;

    OPS_DEVICE void operator()() const {
        const int lanes = seating.lanes.value();
        const int lane = seating.lane(thread_index());
        const int team = seating.team(thread_index());
        const std::int64_t first = std::int64_t{block_index()} * (seating.teams * Width);
        const int held = clamp_count(pass.tasks.starts.count - first, seating.teams * Width);

        // The padding spreads one thread's states over the banks, if there is room for it.
        constexpr int padding = (threads + 4) * Width * sizeof(State) <= 48 * 1024 ? 4 : 0;
        auto& states = shared<Array<Array<State, threads + padding>, Width>>();
        const bool taken = team < seating.teams && team * Unit::size < held;
        if (taken) {
            const auto totals = gather(first, team * Unit::size, held, lane);
            OPS_UNROLL
            for (int i = 0; i < Width; ++i) states[i][thread_index()] = totals[i];
        }

        OPS_NO_UNROLL
        for (int fold = seating.first_fold; fold > 0; fold /= 2) {
            sync_block();
            if (taken && lane < fold && lane + fold < lanes) {
                const int other = thread_index() + fold * seating.abreast.value();
                OPS_UNROLL
                for (auto& column : states.items) {
                    column[thread_index()] = Local::merge(column[thread_index()], column[other]);
                }
            }
        }

        if constexpr (in_vectors) {
            sync_block();
            OPS_NO_UNROLL
            for (int i = thread_index(); i < held; i += threads) {
                pass.deliver(first + i, states[i % Width][seating.first_thread(i / Width)]);
            }
        } else if (taken && lane == 0) {
            OPS_NO_UNROLL
            for (int i = 0; i < Width && team + i * seating.teams < held; ++i) {
                pass.deliver(first + team + i * seating.teams, states[i][thread_index()]);
            }
        }
    }

  private:
    OPS_DEVICE Array<State, Width> gather(std::int64_t first, int own, int held, int lane) const {
        const int lanes = seating.lanes.value();
        if constexpr (Width == Unit::size) {
            return pass.template walk<Unit, Width, depth>(pass.start(first + own), lane, lanes,
                                                          pass.tasks.steps(first + own));
        } else {
            Array<std::int64_t, Width> tasks;  // one that does not exist repeats the first
            OPS_UNROLL
            for (int i = 0; i < Width; ++i) {
                const int task = own + i * seating.teams;
                tasks[i] = first + (task < held ? task : own);
            }
            return pass.template walk_sheaf<depth>(tasks, lane, lanes);
        }
    }
};

template <class Program, class Input>
using SheavesKernel =
    StridedKernel<Program, Input, Scalar<typename Input::Element>, block_threads, sheaf_lines>;

template <class Program, class Input>
using ElementsKernel =
    StridedKernel<Program, Input, Scalar<typename Input::Element>, block_threads>;

}  // namespace ops::detail
