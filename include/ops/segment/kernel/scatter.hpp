// Adds rows to their segments' sums in device memory, in any order. A thread takes one column of a
// few consecutive rows, and merges those that share an id first.
#pragma once

#include <cstdint>

#include "ops/segment/kernel/inspect.hpp"
#include "ops/segment/kernel/strip.hpp"

namespace ops::detail {

template <class M, class T>
struct ScatterKernel {
    using State = typename M::State;
    static constexpr int threads = segment_threads;
    static constexpr int depth = 8;

    SegmentLayout layout;  // whose matrix by segment holds the sums
    Teams teams;
    Divisor strips;
    Reporter reporter;

    OPS_DEVICE void operator()() const {
        inspect_plan(layout.ids, layout.ids.count(), reporter);
        const int block = static_cast<int>(block_index());
        const std::int64_t column =
            std::int64_t{strips.remainder(block)} * teams.lanes() + teams.lane();
        const std::int64_t first =
            (std::int64_t{strips.divide(block)} * teams.slots() + teams.slot()) * depth;
        const int rows = clamp_count(layout.ids.count() - first, depth);
        if (column >= layout.width() || rows == 0) return;

        Array<std::int64_t, depth> numbers;
        OPS_UNROLL
        for (int d = 0; d < depth; ++d) numbers[d] = first + (d < rows ? d : 0);
        const T* data =
            static_cast<const T*>(layout.data[by_id]) + layout.columns.offset(by_id, column);
        const auto down = offsets_in(layout.rows, 0, numbers);
        Array<Scalar<T>, depth> values;
        OPS_UNROLL
        for (int d = 0; d < depth; ++d) values[d] = Scalar<T>::load(data + down[d]);
        const auto ids = layout.ids.at(numbers);

        State* sums = static_cast<State*>(layout.data[by_segment]) +
                      layout.columns.offset(by_segment, column);
        State total = M::identity();
        std::int64_t highest = -1;  // of the ids that are dropped
        OPS_UNROLL
        for (int d = 0; d < depth; ++d) {
            if (d >= rows) break;
            total = M::append(total, values[d].value());
            if (d + 1 < rows && ids[(d + 1) % depth] == ids[d]) continue;
            if (layout.ids.keeps(ids[d])) {
                add_atomic(sums + ids[d] * layout.segment_stride, total);
            } else {
                highest = higher(highest, ids[d]);
            }
            total = M::identity();
        }
        inspect_id(layout.ids, highest, reporter);
    }
};

}  // namespace ops::detail
