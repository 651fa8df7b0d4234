// Steps at any strides. A unit is one element, or a vector across neighbouring lines. Logical warps
// have any size and are interleaved where the lines are column-major (thread_map.hpp), so they
// merge by a tree in shared memory. With two lanes, and vectors of two lines:
//
//     line     0 1 2 3 4 5
//     step 0   0 0 1 1 2 2       the thread that reads each element
//     step 1   3 3 4 4 5 5
//     step 2   0 0 1 1 2 2
#pragma once

#include <cstdint>
#include <type_traits>

#include "ops/reduce/kernel/pass.hpp"
#include "ops/tile/thread_map.hpp"

namespace ops::detail {

/// A logical warp takes the tasks that make a `Unit`.
template <class Program, class Input, class Unit, int Threads, class TaskSet = Tasks>
struct StridedKernel {
    using Pass = ReducePass<Program, Input, TaskSet>;
    using Index = typename TaskSet::Index;
    using Local = typename Program::Local;
    using State = typename Local::State;
    static constexpr int threads = Threads;
    static constexpr int width = Unit::size;
    // With four states of three words nvcc would take 50, at which a block fewer is resident.
    static constexpr int registers =
        std::is_same_v<Input, Stored<float>> && width == 4 && sizeof(State) == 12 ? 48 : 0;
    static constexpr bool starts_early = requires { Program::combines; };
    static constexpr int depth =
        Input::in_flight(loads_in_flight(width == 1 ? Reading::elements : Reading::columns));

    ThreadMap map;
    int warps;
    int first_distance;  // of the tree: the largest power of two below `lanes`
    Pass pass;

    OPS_DEVICE auto preload(auto load) const { return load(map, warps, first_distance, pass); }

    static StridedKernel of(const ReducePlan& plan, const Pass& pass) {
        return {{plan.lanes, plan.interleave},
                plan.warps,
                power_of_two_for(plan.lanes, plan.lanes) / 2,
                pass};
    }

    OPS_DEVICE void operator()() const {
        if constexpr (starts_early) wait_for_previous_kernel();
        let_next_kernel_start();
        const int lanes = map.lanes();
        const int lane = map.lane(thread_index());
        const int warp = map.warp(thread_index());
        const Index first = static_cast<Index>(block_index()) * (warps * width);
        const int count = clamp_count(pass.tasks.count() - first, warps * width);

        // The padding avoids bank conflicts, if there is room for it. On AMD it must not be what
        // keeps a fourth block off a CU.
        constexpr std::size_t bytes = threads * width * sizeof(State);
        constexpr bool has_room = (threads + 4) * width * sizeof(State) <= 48 * 1024 &&
                                  (backend != Backend::hip || bytes != 16 * 1024);
        constexpr int padding = has_room ? 4 : 0;
        auto& states = shared<Array<Array<State, threads + padding>, width>>();
        const bool valid = warp < warps && warp * width < count;
        if (valid) {
            const Index task = first + warp * width;
            const auto totals = pass.template thread_reduce<Unit, width, depth>(
                pass.start(task), lane, lanes, pass.tasks.steps(task));
            OPS_UNROLL
            for (int i = 0; i < width; ++i) states[i][thread_index()] = totals[i];
        }

        OPS_NO_UNROLL
        for (int distance = first_distance; distance > 0; distance /= 2) {
            sync_block();
            if (valid && lane < distance && lane + distance < lanes) {
                const int other = thread_index() + distance * map.interleave();
                OPS_UNROLL
                for (auto& column : states.items) {
                    column[thread_index()] = Local::merge(column[thread_index()], column[other]);
                }
            }
        }

        if constexpr (width > 1) {
            sync_block();
            OPS_NO_UNROLL
            for (int i = thread_index(); i < count; i += threads) {
                pass.store(first + i, states[i % width][map.first_thread(i / width)]);
            }
        } else if (valid && lane == 0) {
            pass.store(first + warp, states[0][thread_index()]);
        }
    }
};

template <class Program, class Input, class TaskSet = Tasks>
using ElementsKernel =
    StridedKernel<Program, Input, Scalar<typename Input::Element>, block_threads, TaskSet>;

}  // namespace ops::detail
