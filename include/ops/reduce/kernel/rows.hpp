// Contiguous steps: a team of consecutive threads reads them in vectors and merges by shuffles.
#pragma once

#include <cstdint>

#include "ops/reduce/block_reduce.hpp"
#include "ops/reduce/kernel/pass.hpp"

namespace ops::detail {

/// A stretch of elements at any address, as whole vectors and the odd elements at its two ends.
template <class T>
struct Stretch {
    static constexpr int width = Vector<T>::size;

    int phase;  // how far into a vector it starts
    int head;   // elements before the first whole vector
    int body;   // elements in whole vectors
    int ends;   // elements outside them

    OPS_DEVICE Stretch(const T* first, int size)
        : phase(static_cast<int>(reinterpret_cast<std::uintptr_t>(first) / sizeof(T) % width)),
          head(clamp_count(-phase & (width - 1), size)),
          body((size - head) & -width),
          ends(size - body) {}

    /// The position of the i-th odd element.
    OPS_DEVICE int end(int i) const { return i < head ? i : i + body; }
};

template <class Program>
struct RowsKernel {
    using Element = typename Program::Element;
    using Local = typename Program::Local;
    static constexpr int threads = block_threads;
    static constexpr int width = Vector<Element>::size;
    static constexpr int depth = depth_of(Reading::rows);

    ReducePass<Program> pass;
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
        const Element* origin = pass.start(task);
        const Stretch<Element> row(origin, pass.tasks.steps(task));
        const auto body = pass.template walk<Vector<Element>, 1, depth>(
            origin, row.head + lane * width, lanes * width, row.head + row.body)[0];
        if (row.ends == 0) return body;

        auto ends = Local::identity();
        OPS_NO_UNROLL
        for (int i = lane; i < row.ends; i += lanes) {
            const int step = row.end(i);
            ends = pass.program.add(ends, Scalar<Element>::load(origin + step).value(), step);
        }
        return Local::merge(body, ends);
    }
};

}  // namespace ops::detail
