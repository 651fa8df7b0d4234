// Steps at any strides. A unit is one element, or a vector that holds one step of several lines.
// Teams have any size and may be interleaved, so they merge through shared memory.
#pragma once

#include <cstdint>

#include "ops/reduce/kernel/pass.hpp"

namespace ops::detail {

/// Which thread is which lane of which team.
struct Seating {
    Divisor fastest;  // the teams if they are interleaved, else the lanes
    bool across;
    int lanes, teams;
    int first_fold;  // the largest power of two below `lanes`

    explicit Seating(const ReducePlan& plan)
        : fastest(plan.across ? plan.teams : plan.lanes),
          across(plan.across),
          lanes(plan.lanes),
          teams(plan.teams),
          first_fold(power_of_two_for(lanes, lanes) / 2) {}

    OPS_DEVICE int lane(int thread) const { return part_of(thread, across); }
    OPS_DEVICE int team(int thread) const { return part_of(thread, !across); }
    OPS_DEVICE int thread(int team, int lane) const {
        return across ? lane * teams + team : team * lanes + lane;
    }

  private:
    OPS_DEVICE int part_of(int thread, bool slower) const {
        return slower ? fastest.divide(thread) : fastest.remainder(thread);
    }
};

template <class Program, class Input, class Unit, int Threads>
struct StridedKernel {
    using Local = typename Program::Local;
    using State = typename Local::State;
    static constexpr int threads = Threads;
    static constexpr int width = Unit::size;
    static constexpr int depth =
        Input::in_flight(depth_of(width == 1 ? Reading::elements : Reading::columns));

    ReducePass<Program, Input> pass;
    Seating seating;

    OPS_DEVICE void operator()() const {
        const int lane = seating.lane(thread_index());
        const int team = seating.team(thread_index());
        const std::int64_t first = std::int64_t{block_index()} * (seating.teams * width);
        const int held = clamp_count(pass.tasks.starts.count - first, seating.teams * width);

        // The padding spreads one thread's states over the banks.
        auto& states = shared<Array<Array<State, threads + 4>, width>>();
        const bool taken = lane < seating.lanes && team * width < held;
        if (taken) {
            const std::int64_t task = first + team * width;
            const auto totals = pass.template walk<Unit, width, depth>(
                pass.start(task), lane, seating.lanes, pass.tasks.steps(task));
            OPS_UNROLL
            for (int i = 0; i < width; ++i) states[i][thread_index()] = totals[i];
        }
        sync_block();

        OPS_NO_UNROLL
        for (int fold = seating.first_fold; fold > 0; fold /= 2) {
            if (taken && lane < fold && lane + fold < seating.lanes) {
                const int other = seating.thread(team, lane + fold);
                OPS_UNROLL
                for (auto& column : states.items) {
                    column[thread_index()] = Local::merge(column[thread_index()], column[other]);
                }
            }
            sync_block();
        }

        OPS_NO_UNROLL
        for (int i = thread_index(); i < held; i += threads) {
            pass.deliver(first + i, states[i % width][seating.thread(i / width, 0)]);
        }
    }
};

template <class Program, class Input>
using ElementsKernel =
    StridedKernel<Program, Input, Scalar<typename Input::Element>, block_threads>;

}  // namespace ops::detail
