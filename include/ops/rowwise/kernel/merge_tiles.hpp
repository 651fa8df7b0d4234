// Merges the states that a launch left for the tiles of each row, in a tree whose shape depends on
// their number alone. A logical warp takes up to 256 consecutive ones, striped:
//
//     state    0 1 2 3 4 5 6 7
//     lane     0 1 0 1 0 1 0 1
#pragma once

#include <cstdint>

#include "ops/core/integer.hpp"
#include "ops/reduce/wave_reduce.hpp"
#include "ops/rowwise/program.hpp"

namespace ops::detail {

inline constexpr int states_per_merge = 256;

/// A program without `map` finishes its rows here, once they have one state.
template <class Program>
struct MergeTilesKernel {
    using M = typename Program::M;
    using State = typename M::State;
    static constexpr int threads = 128;

    Program program;
    const State* states;  // [row][count]
    State* merged;        // [row][left]
    int count;
    Divisor left;
    int log2_lanes;
    std::int64_t word_stride;
    Lines<row_operands> lines;

    OPS_DEVICE void operator()() const {
        const int lanes = 1 << log2_lanes;
        const int lane = thread_index() & (lanes - 1);
        const std::int64_t task =
            (std::int64_t{block_index()} * threads + thread_index()) >> log2_lanes;
        const std::int64_t row = left.value() == 1 ? task : left.divide(static_cast<int>(task));
        const int first = static_cast<int>(task - row * left.value()) * states_per_merge;
        const int size = row < lines.count ? clamp_count(count - first, states_per_merge) : 0;

        State total = M::identity();
        OPS_NO_UNROLL
        for (int i = lane; i < size; i += lanes) {
            total = M::merge(total, states[row * count + first + i]);
        }
        total = reduce_lanes<M>(total, lanes);
        if (size == 0 || lane > 0) return;
        if constexpr (!Program::maps) {
            if (left.value() == 1) {
                const Row<typename Program::Element> own{lines, word_stride, offsets_of(lines, row),
                                                         row, true};
                program.finish(own, program.read(own), total);
                return;
            }
        }
        merged[task] = total;
    }
};

/// The states of each row in all the levels of the tree.
inline std::int64_t states_to_merge(std::int64_t tiles) {
    return tiles == 1 ? 1
                      : tiles + states_to_merge(ceil_div<std::int64_t>(tiles, states_per_merge));
}

/// Puts each level behind the one before, and moves `states` on to the last.
template <class Program>
RuntimeError merge_tiles(const Program& program, const RowProblem& problem,
                         typename Program::M::State*& states, int count, Stream stream) {
    using Kernel = MergeTilesKernel<Program>;
    while (count > 1) {
        const int left = ceil_div(count, states_per_merge);
        const int log2_lanes = log2_ceil(clamp_count(ceil_div(count, 2), min_wave_size));
        auto* merged = states + problem.lines.count * count;
        const auto blocks =
            ceil_div<std::int64_t>(problem.lines.count * left << log2_lanes, Kernel::threads);
        const Kernel kernel{
            program,      states, merged, count, Divisor(left), log2_lanes, problem.word_stride,
            problem.lines};
        if (auto error = launch(kernel, static_cast<std::uint32_t>(blocks), stream)) return error;
        states = merged;
        count = left;
    }
    return {};
}

}  // namespace ops::detail
