// Scatter-add with global atomics. A thread takes one column of 8 consecutive rows, and issues one
// atomic for each run of equal ids among them. With 2 threads per row:
//
//   row         0 ...  7  8 ... 15
//   column 0   t0 ... t0 t2 ... t2
//   column 1   t1 ... t1 t3 ... t3
#pragma once

#include <cstdint>

#include "ops/segment/kernel/column_tile.hpp"
#include "ops/segment/kernel/validate.hpp"

namespace ops::detail {

template <class M, class T>
struct ScatterKernel {
    using State = typename M::State;
    static constexpr int threads = segment_threads;
    static constexpr int items = 8;

    SegmentLayout layout;  // whose matrix by segment holds the sums
    SegmentThreadMap map;
    Divisor column_tiles;
    Reporter reporter;

    OPS_DEVICE void operator()() const {
        validate_plan(layout.ids, layout.ids.count(), reporter);
        const int block = static_cast<int>(block_index());
        const std::int64_t column =
            std::int64_t{column_tiles.remainder(block)} * map.threads_per_row() +
            map.thread_column();
        const std::int64_t first =
            (std::int64_t{column_tiles.divide(block)} * map.tasks_per_block() +
             map.task_in_block()) *
            items;
        const int rows = clamp_count(layout.ids.count() - first, items);
        if (column >= layout.width() || rows == 0) return;

        const auto indices =
            generate_array<items>([&](int d) { return first + (d < rows ? d : 0); });
        const T* data =
            static_cast<const T*>(layout.data[by_id]) + layout.columns.offset(by_id, column);
        const auto row_offsets = offsets_in(layout.rows, 0, indices);
        const auto values =
            generate_array<items>([&](int d) { return Scalar<T>::load(data + row_offsets[d]); });
        const auto ids = layout.ids.at(indices);

        State* sums = static_cast<State*>(layout.data[by_segment]) +
                      layout.columns.offset(by_segment, column);
        State total = M::identity();
        std::int64_t highest = -1;  // of the ids that are dropped
        OPS_UNROLL
        for (int d = 0; d < items; ++d) {
            if (d >= rows) break;
            total = M::append(total, values[d].value());
            if (d + 1 < rows && ids[(d + 1) % items] == ids[d]) continue;
            if (layout.ids.keeps(ids[d])) {
                add_atomic(sums + ids[d] * layout.segment_stride, total);
            } else {
                highest = higher(highest, ids[d]);
            }
            total = M::identity();
        }
        validate_id(layout.ids, highest, reporter);
    }
};

}  // namespace ops::detail
