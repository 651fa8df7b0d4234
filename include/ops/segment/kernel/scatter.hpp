// Scatter-add with global atomics: one for each run of equal ids among a thread's items (runs.hpp).
#pragma once

#include <cstdint>

#include "ops/segment/kernel/column_tile.hpp"
#include "ops/segment/kernel/runs.hpp"

namespace ops::detail {

template <class M, class T, class Terms>
struct ScatterKernel {
    using State = typename M::State;
    static constexpr int threads = segment_threads;
    using Reader = RunReader<T, Terms>;
    static constexpr int items = Reader::items;

    SegmentThreadMap map;
    Divisor column_tiles;
    Reader reader;  // whose matrix by segment holds the sums

    OPS_DEVICE void operator()() const {
        const SegmentLayout& layout = reader.layout;
        const int block = static_cast<int>(block_index());
        const std::int64_t column =
            std::int64_t{column_tiles.remainder(block)} * map.threads_per_row() +
            map.thread_column();
        const std::int64_t first =
            (std::int64_t{column_tiles.divide(block)} * map.tasks_per_block() +
             map.task_in_block()) *
            items;
        if (column < layout.width() && first < layout.ids.count()) scatter(first, column);
        reader.check_plan();
    }

  private:
    OPS_DEVICE void scatter(std::int64_t first, std::int64_t column) const {
        const SegmentLayout& layout = reader.layout;
        const auto terms = reader.template read<std::int64_t>(first, column);
        KeyedItems<std::int64_t, State, items> runs{
            terms.keys, generate_array<items>([&](int d) { return M::lift(terms.values[d]); })};
        runs.reduce_runs([](State a, State b) { return M::merge(a, b); });

        State* sums = static_cast<State*>(layout.data[by_segment]) +
                      layout.columns.offset(by_segment, column);
        OPS_UNROLL
        for (int d = 0; d < items; ++d) {
            if (runs.keys[d] < 0) continue;
            scatter_add(sums + runs.keys[d] * layout.segment_stride, runs.values[d]);
        }
    }
};

}  // namespace ops::detail
