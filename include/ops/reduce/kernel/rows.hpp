// Contiguous steps. A logical warp of consecutive threads reads a task's body in striped vectors,
// then its head and tail (peel.hpp), and merges by shuffles. With two lanes and vectors of four:
//
//     step   0 1 | 2 3 4 5 | 6 7 8 9 | 10 11 12 13 | 14
//     lane   0 1 | 0 0 0 0 | 1 1 1 1 |  0  0  0  0 |  0
#pragma once

#include <cstdint>

#include "ops/reduce/block_reduce.hpp"
#include "ops/reduce/kernel/pass.hpp"

namespace ops::detail {

template <class Program, class Input>
struct RowsKernel {
    using Element = typename Input::Element;
    using Local = typename Program::Local;
    static constexpr int threads = block_threads;
    static constexpr int width = Vector<Element>::size;
    static constexpr int depth = Input::in_flight(loads_in_flight(Reading::rows));

    ReducePass<Program, Input> pass;
    int log2_lanes;

    OPS_DEVICE auto preload(auto load) const { return load(pass, log2_lanes); }

    OPS_DEVICE void operator()() const {
        let_next_kernel_start();
        const int lanes = 1 << log2_lanes;
        const int lane = thread_index() & (lanes - 1);
        const std::int64_t task =
            (std::int64_t{block_index()} * threads + thread_index()) >> log2_lanes;
        const bool valid = task < pass.tasks.starts.count;

        auto state = valid ? thread_reduce(task, lane, lanes) : Local::identity();
        state = reduce_lanes<Local>(state, lanes);
        if (lanes > wave_size()) {
            const int waves = lane == 0 ? lanes / wave_size() : 0;
            state = reduce_waves<Local, threads>(state, wave_index(), waves,
                                                 shared<WaveTotals<Local, threads>>());
        }
        if (valid && lane == 0) pass.store(task, state);
    }

  private:
    OPS_DEVICE typename Local::State thread_reduce(std::int64_t task, int lane, int lanes) const {
        const auto origin = pass.start(task);
        const PeeledSpan<Element> row(Input::position(origin), pass.tasks.steps(task));
        const auto body = pass.template thread_reduce<Vector<Element>, 1, depth>(
            origin, row.head + lane * width, lanes * width, row.head + row.body)[0];
        if (row.ends == 0) return body;

        auto ends = Local::identity();
        OPS_NO_UNROLL
        for (int i = lane; i < row.ends; i += lanes) {
            const int step = row.end(i);
            const auto unit = pass.x.template read<Scalar<Element>>(origin + step);
            ends = pass.program.add(ends, pass.x.value(unit, 0), step);
        }
        return Local::merge(body, ends);
    }
};

}  // namespace ops::detail
