// Contiguous steps: a team of consecutive threads reads them in vectors and merges by shuffles.
#pragma once

#include <cstdint>

#include "ops/reduce/block_reduce.hpp"
#include "ops/reduce/kernel/pass.hpp"

namespace ops::detail {

/// A stretch of elements at any position, as whole vectors and the odd elements at its two ends.
template <class T>
struct Stretch {
    static constexpr int width = Vector<T>::size;

    int phase;  // how far into a vector it starts
    int head;   // elements before the first whole vector
    int body;   // elements in whole vectors
    int ends;   // elements outside them

    OPS_DEVICE Stretch(std::uintptr_t position, int size)
        : phase(static_cast<int>(position % width)),
          head(clamp_count(-phase & (width - 1), size)),
          body((size - head) & -width),
          ends(size - body) {}

    /// The position of the i-th odd element.
    OPS_DEVICE int end(int i) const { return i < head ? i : i + body; }
};

template <class Program, class Input>
struct RowsKernel {
    using Element = typename Input::Element;
    using Local = typename Program::Local;
    static constexpr int threads = block_threads;
    static constexpr int width = Vector<Element>::size;
    static constexpr int depth = Input::in_flight(depth_of(Reading::rows));

    ReducePass<Program, Input> pass;
    int log2_lanes;

    OPS_DEVICE void operator()() const {
        const int lanes = 1 << log2_lanes;
        const int lane = thread_index() & (lanes - 1);
        const std::int64_t task =
            (std::int64_t{block_index()} * threads + thread_index()) >> log2_lanes;
        const bool taken = task < pass.tasks.starts.count;

        auto state = taken ? gather(task, lane, lanes) : Local::identity();
        state = reduce_lanes<Local>(state, lanes);
        if (lanes > wave_size()) {
            const int waves = lane == 0 ? lanes / wave_size() : 0;
            state = reduce_waves<Local, threads>(state, wave_index(), waves,
                                                 shared<WaveTotals<Local, threads>>());
        }
        if (taken && lane == 0) pass.deliver(task, state);
    }

  private:
    OPS_DEVICE typename Local::State gather(std::int64_t task, int lane, int lanes) const {
        const auto origin = pass.start(task);
        const Stretch<Element> row(Input::position(origin), pass.tasks.steps(task));
        const auto body = pass.template walk<Vector<Element>, 1, depth>(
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
