// Few rows, in one short launch whose time hardly depends on the ids. A block loads a narrow column
// tile of all the rows, counting-sorts them into shared memory, and reduces each segment there by a
// radix-8 tree. Loads are scalar, which takes the fewest instructions. With 4 threads on 2 columns:
//
//   row         0  1  2  3
//   its id     t0 t1 t2 t3
//   column 0   t0 t2 t0 t2
//   column 1   t1 t3 t1 t3
#pragma once

#include <algorithm>

#include "ops/core/vector_io.hpp"
#include "ops/segment/kernel/block_rank.hpp"
#include "ops/segment/kernel/validate.hpp"
#include "ops/segment/small_layout.hpp"

namespace ops::detail {

struct BlockSortPlan {
    int threads;
    int log2_columns;
    Divisor column_tiles;
};

template <class M, class T>
struct BlockSortKernel {
    using State = typename M::State;
    static constexpr int threads = BlockRank::max_rows;
    static constexpr int items = 8;
    static constexpr int radix = BlockRank::radix;
    static constexpr int capacity = std::min(threads * items, states_in_shared<State>);
    static_assert(capacity >= threads, "a tile holds a state for each row");

    BlockSortPlan plan;
    SmallLayout<T> layout;
    Reporter reporter;

    OPS_DEVICE void operator()() const {
        const int rows = layout.rows;
        const int block = static_cast<int>(block_index());
        const int first_segment = plan.column_tiles.divide(block) * plan.threads;
        const int left = layout.segments - first_segment;
        const int own_segments = left < plan.threads ? left : plan.threads;
        typename SmallLayout<T>::Id id;
        if (thread_index() < rows) id = layout.id_at(thread_index());

        // 1. Issue the loads, which the ranking then overlaps.
        const int lane = thread_index() & ((1 << plan.log2_columns) - 1);
        const int column = (plan.column_tiles.remainder(block) << plan.log2_columns) + lane;
        const int first = column < layout.columns ? thread_index() >> plan.log2_columns : threads;
        const int stride = plan.threads >> plan.log2_columns;
        Array<Scalar<T>, items> read;
        OPS_UNROLL
        for (int k = 0; k < items; ++k) {
            if (first + k * stride >= rows) break;
            read[k] = Scalar<T>::load(layout.of_ids.at(first + k * stride, column));
        }

        // 2. Rank the rows of the block's segments.
        auto& [ranking, states] = shared<Storage>();
        const bool is_own =
            id.high == 0 && id.low >= first_segment && id.low - first_segment < own_segments;
        const bool is_dropped = thread_index() < rows && !layout.keeps(id);
        ranking.sort(is_own ? id.low - first_segment : -1);

        // 3. Scatter them to shared memory.
        State* tile = states.items + lane;
        OPS_UNROLL
        for (int k = 0; k < items; ++k) {
            if (first + k * stride >= rows) break;
            const auto [segment, rank] = ranking.ranks[first + k * stride];
            if (segment >= 0) {
                tile[(ranking.extents[segment].start + rank) << plan.log2_columns] =
                    M::lift(read[k].value());
            }
        }
        sync_block();

        // 4. Reduce the long segments to at most 8 partials.
        OPS_NO_UNROLL
        for (int round = 0, gap = 1; round < ranking.rounds(); ++round, gap *= radix) {
            OPS_NO_UNROLL
            for (int head = first; head < ranking.head_count; head += stride) {
                reduce_node(tile, ranking, head, gap);
            }
            sync_block();
        }

        // 5. Merge the partials of each segment, and store it.
        OPS_NO_UNROLL
        for (int segment = first; segment < own_segments; segment += stride) {
            *layout.of_segments.at(first_segment + segment, column) =
                convert<T>(M::lower(total(tile, ranking.extents[segment])));
        }
        if (is_dropped || layout.id_memory().is_planned()) [[unlikely]] {
            validate();
        }
    }

  private:
    struct Storage {
        BlockRank ranking;
        Array<State, capacity> states;
    };

    OPS_DEVICE void validate() const {
        const IdMemory ids = layout.id_memory();
        validate_plan(ids, layout.rows, reporter);
        if (!ids.validates_each() || block_index() != 0) return;
        validate_id(ids, layout.value_of(layout.id_at(thread_index())), reporter);
    }

    /// One node of the tree: merges 8 partials, which lie `gap` rows apart, into the first.
    OPS_DEVICE void reduce_node(State* tile, const BlockRank& ranking, int head, int gap) const {
        const auto [segment, rank] = ranking.heads[head];
        if ((rank & (gap * radix - 1)) != 0) return;
        const auto [start, count] = ranking.extents[segment];
        if (count <= gap * radix) return;
        State* own = tile + ((start + rank) << plan.log2_columns);
        State sum = *own;
        OPS_UNROLL
        for (int k = 1; k < radix; ++k) {
            if (rank + k * gap < count) sum = M::merge(sum, own[k * gap << plan.log2_columns]);
        }
        *own = sum;
    }

    OPS_DEVICE State total(const State* tile, BlockRank::Extent extent) const {
        int left = extent.count;
        int step = 1 << plan.log2_columns;
        OPS_NO_UNROLL
        while (left > radix) {
            left = ceil_div(left, radix);
            step *= radix;
        }
        int at = extent.start << plan.log2_columns;
        State sum = M::identity();
        // Most segments have two rows at most. Outside the loop, their loads overlap.
        if (left > 0) sum = M::merge(sum, tile[at]);
        if (left > 1) sum = M::merge(sum, tile[at + step]);
        at += 2 * step;
        OPS_NO_UNROLL
        for (left -= 2; left > 0; --left, at += step) sum = M::merge(sum, tile[at]);
        return sum;
    }
};

}  // namespace ops::detail
