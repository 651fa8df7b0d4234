// Short lines, laid end to end. A block copies a stretch of them to shared memory in vectors,
// whatever their length and alignment, and then a thread or a few reduce each.
#pragma once

#include <cstdint>

#include "ops/reduce/kernel/rows.hpp"

namespace ops::detail {

template <class Program, class Input>
struct PackedKernel {
    using Element = typename Input::Element;
    using Staged = typename Input::Staged;
    using Local = typename Program::Local;
    using State = typename Local::State;
    using Unit = Vector<Element>;
    static constexpr int threads = block_threads;
    static constexpr int depth = depth_of(Reading::packed);

    Program program;
    Input x;
    int lines, length, pitch;
    int held;  // lines in a block
    int log2_lanes;
    int share;  // consecutive steps that a lane takes

    OPS_DEVICE void operator()() const {
        const int first = static_cast<int>(block_index()) * held;
        const int count = clamp_count(lines - first, held);
        const Staged* staged =
            stage(x.at(std::int64_t{first} * pitch), (count - 1) * pitch + length);

        const int lanes = 1 << log2_lanes;
        const int lane = thread_index() & (lanes - 1);
        const int from = lane * share;
        const int steps = clamp_count(length - from, share);
        OPS_NO_UNROLL
        for (int round = 0; round < count; round += threads >> log2_lanes) {
            const int line = round + (thread_index() >> log2_lanes);
            State state = Local::identity();
            if (line < count) state = gather(staged + (line * pitch + from), from, steps);
            state = reduce_lanes<Local>(state, lanes);
            if (line < count && lane == 0) {
                program.finish(first + line, Program::close(state, [](int step) { return step; }));
            }
        }
    }

  private:
    static constexpr int in_flight = Input::in_flight(depth);
    static constexpr int hop = threads * Unit::size;
    static constexpr int chunk = 8;

    /// The slack lets `gather` read a whole chunk at the end.
    struct alignas(vector_bytes) Buffer {
        Staged elements[depth * hop + chunk];
    };

    /// The copy is as far off alignment as the original, so vectors stay vectors.
    OPS_DEVICE const Staged* stage(typename Input::Cursor origin, int size) const {
        const Stretch<Element> tile(Input::position(origin), size);
        Staged* copy = shared<Buffer>().elements + tile.phase;
        OPS_NO_UNROLL
        for (int done = 0; done < depth; done += in_flight) {
            const int own = thread_index() * Unit::size + done * hop;
            const auto each_vector = [&](const auto& action) {
                OPS_UNROLL
                for (int u = 0; u < in_flight; ++u) {
                    if (own + u * hop < tile.body) action(u, u * hop);
                }
            };
            const auto source = origin + (tile.head + own);
            Array<decltype(x.template read<Unit>(source)), in_flight> units{};
            each_vector(
                [&](int u, int place) { units[u] = x.template read<Unit>(source + place); });
            if (done == 0 && thread_index() < tile.ends) {
                copy[tile.end(thread_index())] = x.staged(origin + tile.end(thread_index()));
            }
            Staged* target = copy + (tile.head + own);
            each_vector([&](int u, int place) { x.stage(units[u], target + place); });
        }
        sync_block();
        return copy;
    }

    OPS_DEVICE State gather(const Staged* elements, int first_step, int steps) const {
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
