// Short lines. A block copies consecutive lines to shared memory in vectors, whatever their length
// and alignment. A logical warp then rakes each line there, and merges by shuffles. With two lanes
// and lines of 5 steps:
//
//     line     0 0 0 0 0 1 1 1 1 1
//     thread   0 0 0 1 1 2 2 2 3 3
#pragma once

#include <cstdint>
#include <type_traits>

#include "ops/reduce/kernel/pass.hpp"
#include "ops/reduce/wave_reduce.hpp"

namespace ops::detail {

/// Lines that are too far apart, or too unevenly, to be copied with their gaps. Only an invariant
/// plan packs those, so that one order, and one piece of code, serves every layout.
struct ScatteredLines {
    bool given = false;
    Divisor length{};
    Batch<1> starts{};
};

struct NoScatteredLines {};

template <class Program, class Input>
struct PackedKernel {
    using Staged = typename Input::Staged;
    using Local = typename Program::Local;
    using State = typename Local::State;
    static constexpr int threads = block_threads;
    static constexpr int depth = loads_in_flight(Reading::packed);
    static constexpr bool may_gather =
        std::is_same_v<Input, Stored<typename Input::Element>> && !IsExact<Program>;

    Program program;
    Input x;
    int lines, length, pitch;
    int lines_per_block;
    int log2_lanes;
    int items;  // consecutive steps that a lane takes
    std::conditional_t<may_gather, ScatteredLines, NoScatteredLines> scattered{};

    OPS_DEVICE auto preload(auto load) const {
        return load(program, x, lines, length, pitch, lines_per_block, log2_lanes, items);
    }

    OPS_DEVICE void operator()() const {
        const int first = static_cast<int>(block_index()) * lines_per_block;
        const int count = clamp_count(lines - first, lines_per_block);
        const Staged* staged = stage(first, count, dynamic_shared<Buffer, PackedKernel>().elements);

        const int lanes = 1 << log2_lanes;
        const int lane = thread_index() & (lanes - 1);
        const int from = lane * items;
        const int steps = clamp_count(length - from, items);
        const int warps = threads >> log2_lanes;
        // These advance by addition, or nvcc would work them out afresh for every line.
        int line = thread_index() >> log2_lanes;
        staged += line * pitch + from;
        OPS_NO_UNROLL
        for (int left = count; left > 0; left -= warps, line += warps, staged += warps * pitch) {
            State state = Local::identity();
            if (line < count) state = rake(staged, from, steps);
            state = reduce_lanes<Local>(state, lanes);
            if (line < count && lane == 0) {
                program.finish(first + line, Program::close(state, [](int step) { return step; }));
            }
        }
    }

    int dynamic_shared_bytes() const {
        const int spanned = (clamp_count(lines, lines_per_block) - 1) * pitch + length;
        const int elements = Vector<typename Input::Element>::size + spanned + chunk;
        return elements * static_cast<int>(sizeof(Staged));
    }

  private:
    static constexpr int chunk = 8;

    /// The slack lets `rake` read a whole chunk at the end.
    struct alignas(vector_bytes) Buffer {
        Staged elements[depth * threads * Vector<typename Input::Element>::size + chunk];
    };

    /// Copies `count` lines to shared memory, `pitch` apart, and holds a barrier.
    OPS_DEVICE const Staged* stage(int first, int count, Staged* buffer) const {
        if constexpr (may_gather) {
            if (scattered.given) [[unlikely]] {
                gather(first, count * length, buffer);
                sync_block();
                return buffer;
            }
        }
        return load_to_shared<threads, depth>(x, x.at(std::int64_t{first} * pitch),
                                              (count - 1) * pitch + length, buffer);
    }

    /// One element at a time: more would take registers from the usual path.
    OPS_DEVICE void gather(int first, int size, Staged* buffer) const {
        OPS_NO_UNROLL
        for (int place = thread_index(); place < size; place += threads) {
            const int line = scattered.length.divide(place);
            const std::int64_t start =
                scattered.starts.offsets(0, Array<int, 1>{{first + line}})[0];
            Scalar<Staged>::load(x.at(start + (place - line * length))).store(buffer + place);
        }
    }

    OPS_DEVICE State rake(const Staged* elements, int first_step, int steps) const {
        State state = Local::identity();
        OPS_NO_UNROLL
        for (int done = 0; done < steps; done += chunk) {
            Array<Scalar<Staged>, chunk> read;
            OPS_UNROLL
            for (int i = 0; i < chunk; ++i) read[i] = Scalar<Staged>::load(elements + done + i);
            state = add_steps(program, state, read, first_step + done, steps - done);
        }
        return state;
    }
};

}  // namespace ops::detail
