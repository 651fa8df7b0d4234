// The last pass over few lines: a block reduction for each, of the partial results striped over its
// threads. It has little code, because it is all latency.
//
//     part     0 1 2 ... 255 256 257 ...
//     thread   0 1 2 ... 255   0   1 ...
#pragma once

#include "ops/reduce/block_reduce.hpp"
#include "ops/reduce/plan.hpp"

namespace ops::detail {

template <class Program>
struct TotalKernel {
    using Global = typename Program::Global;
    using State = typename Global::State;
    static constexpr int threads = block_threads;
    static constexpr int depth = 8;
    static constexpr bool starts_early = true;

    const State* states;
    int lines, parts;
    Program program;

    OPS_DEVICE void operator()() const {
        const int line = static_cast<int>(block_index());
        wait_for_previous_kernel();
        State total = Global::identity();
        OPS_NO_UNROLL
        for (int first = thread_index(); first < parts; first += depth * threads) {
            const auto read = generate_array<depth>([&](int u) {
                const int part = first + u * threads;
                return part < parts ? states[part * lines + line] : Global::identity();
            });
            OPS_UNROLL
            for (const State& state : read.items) total = Global::merge(total, state);
        }
        total = reduce_waves<Global, threads>(reduce_lanes<Global>(total, max_wave_size), 0,
                                              threads / wave_size(),
                                              shared<WaveTotals<Global, threads>>());
        if (thread_index() == 0) program.finish(line, total);
    }
};

}  // namespace ops::detail
