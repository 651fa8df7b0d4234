// Few rows, in one short launch whose time hardly depends on the ids. A block reads a narrow strip
// of all the rows, puts them into shared memory in the order of their segments, and reduces each
// segment there. A thread takes single elements, which needs the fewest instructions.
#pragma once

#include <algorithm>
#include <cstdint>

#include "ops/core/integer.hpp"
#include "ops/core/vector_io.hpp"
#include "ops/segment/kernel/inspect.hpp"
#include "ops/segment/kernel/tile_order.hpp"
#include "ops/segment/small_layout.hpp"

namespace ops::detail {

struct TilePlan {
    int threads;
    int log2_columns;
    Divisor strips;
};

template <class M, class T>
struct TileKernel {
    using State = typename M::State;
    static constexpr int threads = tile_rows;
    static constexpr int capacity = std::min(threads * tile_depth, states_in_shared<State>);
    static_assert(capacity >= tile_rows, "a tile holds a state for each row");

    TilePlan plan;
    SmallLayout<T> layout;
    Reporter reporter;

    OPS_DEVICE void operator()() const {
        const int rows = layout.rows;
        const int block = static_cast<int>(block_index());
        const int first_segment = plan.strips.divide(block) * plan.threads;
        const int left = layout.segments - first_segment;
        const int own_segments = left < plan.threads ? left : plan.threads;
        typename SmallLayout<T>::Id id;
        if (thread_index() < rows) id = layout.id_at(thread_index());

        const int lane = thread_index() & ((1 << plan.log2_columns) - 1);
        const int column = (plan.strips.remainder(block) << plan.log2_columns) + lane;
        const int first = column < layout.columns ? thread_index() >> plan.log2_columns : tile_rows;
        const int hop = plan.threads >> plan.log2_columns;
        Array<Scalar<T>, tile_depth> read;
        OPS_UNROLL
        for (int k = 0; k < tile_depth; ++k) {
            if (first + k * hop >= rows) break;
            read[k] = Scalar<T>::load(layout.of_ids.at(first + k * hop, column));
        }

        auto& [order, states] = shared<Storage>();
        const bool is_own =
            id.high == 0 && id.low >= first_segment && id.low - first_segment < own_segments;
        const bool is_dropped = thread_index() < rows && !layout.keeps(id);
        order.sort(is_own ? id.low - first_segment : -1);

        State* tile = states.items + lane;
        OPS_UNROLL
        for (int k = 0; k < tile_depth; ++k) {
            if (first + k * hop >= rows) break;
            const auto [segment, rank] = order.places[first + k * hop];
            if (segment >= 0) {
                tile[(order.extents[segment].start + rank) << plan.log2_columns] =
                    M::lift(read[k].value());
            }
        }
        sync_block();

        OPS_NO_UNROLL
        for (int round = 0, gap = 1; round < order.rounds(); ++round, gap *= tile_depth) {
            OPS_NO_UNROLL
            for (int head = first; head < order.listed; head += hop) {
                condense(tile, order, head, gap);
            }
            sync_block();
        }

        OPS_NO_UNROLL
        for (int segment = first; segment < own_segments; segment += hop) {
            *layout.of_segments.at(first_segment + segment, column) =
                convert<T>(M::lower(total(tile, order.extents[segment])));
        }
        if (is_dropped || layout.id_memory().is_planned()) [[unlikely]] {
            inspect();
        }
    }

  private:
    struct Storage {
        TileOrder order;
        Array<State, capacity> states;
    };

    OPS_DEVICE void inspect() const {
        const IdMemory ids = layout.id_memory();
        inspect_plan(ids, layout.rows, reporter);
        if (!ids.inspects_each() || block_index() != 0) return;
        inspect_id(ids, layout.value_of(layout.id_at(thread_index())), reporter);
    }

    /// Of the partial results that lie `gap` apart in a long segment, each eighth takes in the next
    /// seven.
    OPS_DEVICE void condense(State* tile, const TileOrder& order, int head, int gap) const {
        const auto [segment, rank] = order.heads[head];
        if ((rank & (gap * tile_depth - 1)) != 0) return;
        const auto [start, count] = order.extents[segment];
        if (count <= gap * tile_depth) return;
        State* own = tile + ((start + rank) << plan.log2_columns);
        State sum = *own;
        OPS_UNROLL
        for (int k = 1; k < tile_depth; ++k) {
            if (rank + k * gap < count) sum = M::merge(sum, own[k * gap << plan.log2_columns]);
        }
        *own = sum;
    }

    OPS_DEVICE State total(const State* tile, TileOrder::Extent extent) const {
        int left = extent.count;
        int step = 1 << plan.log2_columns;
        OPS_NO_UNROLL
        while (left > tile_depth) {
            left = ceil_div(left, tile_depth);
            step *= tile_depth;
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
