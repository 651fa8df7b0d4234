// Steps at any strides. A unit is one element, or one step of `Width` lines: a vector across
// neighbours, or separate elements. Logical warps have any size and are interleaved where the lines
// are column-major (thread_map.hpp), so they merge by a tree in shared memory. With two lanes, and
// vectors of two lines:
//
//     line     0 1 2 3 4 5
//     step 0   0 0 1 1 2 2       the thread that reads each element
//     step 1   3 3 4 4 5 5
//     step 2   0 0 1 1 2 2
#pragma once

#include <cstdint>

#include "ops/reduce/kernel/pass.hpp"
#include "ops/tile/thread_map.hpp"

namespace ops::detail {

/// A logical warp takes `Width` tasks: consecutive ones if they make a `Unit`, and else every
/// `warps`-th.
template <class Program, class Input, class Unit, int Threads, int Width = Unit::size>
struct StridedKernel {
    using Local = typename Program::Local;
    using State = typename Local::State;
    static constexpr int threads = Threads;
    static constexpr bool in_vectors = Unit::size > 1;
    static constexpr int depth =
        Input::in_flight(loads_in_flight(Width == 1 ? Reading::elements : Reading::columns));

    ThreadMap map;
    int warps;
    int first_distance;  // of the tree: the largest power of two below `lanes`
    ReducePass<Program, Input> pass;

    static StridedKernel of(const ReducePlan& plan, const ReducePass<Program, Input>& pass) {
        return {{plan.lanes, plan.interleave},
                plan.warps,
                power_of_two_for(plan.lanes, plan.lanes) / 2,
                pass};
    }

    OPS_DEVICE void operator()() const {
        const int lanes = map.lanes();
        const int lane = map.lane(thread_index());
        const int warp = map.warp(thread_index());
        const std::int64_t first = std::int64_t{block_index()} * (warps * Width);
        const int count = clamp_count(pass.tasks.starts.count - first, warps * Width);

        // The padding avoids bank conflicts, if there is room for it.
        constexpr int padding = (threads + 4) * Width * sizeof(State) <= 48 * 1024 ? 4 : 0;
        auto& states = shared<Array<Array<State, threads + padding>, Width>>();
        const bool valid = warp < warps && warp * Unit::size < count;
        if (valid) {
            const auto totals = thread_reduce(first, warp * Unit::size, count, lane);
            OPS_UNROLL
            for (int i = 0; i < Width; ++i) states[i][thread_index()] = totals[i];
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

        if constexpr (in_vectors) {
            sync_block();
            OPS_NO_UNROLL
            for (int i = thread_index(); i < count; i += threads) {
                pass.store(first + i, states[i % Width][map.first_thread(i / Width)]);
            }
        } else if (valid && lane == 0) {
            OPS_NO_UNROLL
            for (int i = 0; i < Width && warp + i * warps < count; ++i) {
                pass.store(first + warp + i * warps, states[i][thread_index()]);
            }
        }
    }

  private:
    OPS_DEVICE Array<State, Width> thread_reduce(std::int64_t first, int own, int count,
                                                 int lane) const {
        const int lanes = map.lanes();
        if constexpr (Width == Unit::size) {
            return pass.template thread_reduce<Unit, Width, depth>(
                pass.start(first + own), lane, lanes, pass.tasks.steps(first + own));
        } else {
            const auto tasks = generate_array<Width>([&](int i) {
                const int task = own + i * warps;  // one that does not exist repeats the first
                return first + (task < count ? task : own);
            });
            return pass.template thread_reduce_lines<depth>(tasks, lane, lanes);
        }
    }
};

template <class Program, class Input>
using MultiRowKernel =
    StridedKernel<Program, Input, Scalar<typename Input::Element>, block_threads, lines_per_thread>;

template <class Program, class Input>
using ElementsKernel =
    StridedKernel<Program, Input, Scalar<typename Input::Element>, block_threads>;

}  // namespace ops::detail
