// Short lines. A block copies consecutive lines to shared memory in vectors, whatever their length
// and alignment. A logical warp then rakes each line there, and merges by shuffles. With two lanes
// and lines of 5 steps:
//
//     line     0 0 0 0 0 1 1 1 1 1
//     thread   0 0 0 1 1 2 2 2 3 3
#pragma once

#include <cstdint>

#include "ops/reduce/kernel/pass.hpp"
#include "ops/reduce/wave_reduce.hpp"

namespace ops::detail {

template <class Program, class Input>
struct PackedKernel {
    using Staged = typename Input::Staged;
    using Local = typename Program::Local;
    using State = typename Local::State;
    static constexpr int threads = block_threads;
    static constexpr int depth = loads_in_flight(Reading::packed);

    Program program;
    Input x;
    int lines, length, pitch;
    int lines_per_block;
    int log2_lanes;
    int items;  // consecutive steps that a lane takes

    OPS_DEVICE void operator()() const {
        const int first = static_cast<int>(block_index()) * lines_per_block;
        const int count = clamp_count(lines - first, lines_per_block);
        const Staged* staged =
            load_to_shared<threads, depth>(x, x.at(std::int64_t{first} * pitch),
                                           (count - 1) * pitch + length, shared<Buffer>().elements);

        const int lanes = 1 << log2_lanes;
        const int lane = thread_index() & (lanes - 1);
        const int from = lane * items;
        const int steps = clamp_count(length - from, items);
        OPS_NO_UNROLL
        for (int round = 0; round < count; round += threads >> log2_lanes) {
            const int line = round + (thread_index() >> log2_lanes);
            State state = Local::identity();
            if (line < count) state = rake(staged + (line * pitch + from), from, steps);
            state = reduce_lanes<Local>(state, lanes);
            if (line < count && lane == 0) {
                program.finish(first + line, Program::close(state, [](int step) { return step; }));
            }
        }
    }

  private:
    static constexpr int chunk = 8;

    /// The slack lets `rake` read a whole chunk at the end.
    struct alignas(vector_bytes) Buffer {
        Staged elements[depth * threads * Vector<typename Input::Element>::size + chunk];
    };

    OPS_DEVICE State rake(const Staged* elements, int first_step, int steps) const {
        State state = Local::identity();
        OPS_NO_UNROLL
        for (int done = 0; done < steps; done += chunk) {
            Array<Scalar<Staged>, chunk> read;
            OPS_UNROLL
            for (int i = 0; i < chunk; ++i) read[i] = Scalar<Staged>::load(elements + done + i);
            if constexpr (Program::adds_batches) {
                const auto element = [&](int i) { return read[i].value(); };
                state = program.template add_batch<chunk>(state, element, steps - done);
            } else {
                OPS_UNROLL
                for (int i = 0; i < chunk; ++i) {
                    if (i > 0 && i >= steps - done) break;
                    state = program.add(state, read[i].value(), first_step + done + i);
                }
            }
        }
        return state;
    }
};

}  // namespace ops::detail
