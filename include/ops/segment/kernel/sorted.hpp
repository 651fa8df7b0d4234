// Rows in the order of their segments, in passes that give no team more than two chunks of them.
//
// A segment with at most a chunk of rows is one team's task. A longer one is cut at the positions
// that are multiples of the chunk: a team takes the chunk from each such *anchor* on, and that of
// the first anchor also takes the rows before it. Each leaves a row of states. Those of one segment
// are consecutive, so the next pass treats them as this one treats the rows.
#pragma once

#include <cstdint>
#include <type_traits>

#include "ops/segment/kernel/column_tile.hpp"
#include "ops/segment/kernel/order.hpp"
#include "ops/segment/kernel/validate.hpp"

namespace ops::detail {

/// A pass. Its items are the rows at first, and later the anchors of the pass before.
struct Level {
    int shift;       // item i stands at position i · 2^shift
    int log2_chunk;  // in items
    int earlier;     // the `log2_chunk` of the pass before, or 0
    std::int64_t items;

    OPS_HOST_DEVICE std::int64_t chunk() const { return std::int64_t{1} << log2_chunk; }
    OPS_HOST_DEVICE std::int64_t chunks() const {
        return items > chunk() ? (items + chunk() - 1) >> log2_chunk : 0;
    }

    Level next() const { return {shift + log2_chunk, 5, log2_chunk, chunks()}; }
};

/// What becomes of a segment's totals: its row of the output, or a dense row of states in its
/// place.
enum class SortedOutput { results, states };

/// `M` reduces `Terms` in units of `Element` to an output of `T`. The tasks are the anchors, and
/// then the segments in the first pass or the items in a later one. Before them come the
/// `validators`: blocks that inspect a plan and the sources of the terms.
template <class M, class Element, class Unit, class T, class Terms>
struct SortedKernel {
    static constexpr int threads = segment_threads;
    using Reduce = ColumnTileReduce<M, Element, Unit>;
    static constexpr bool is_plain = std::is_same_v<Terms, PlainRows>;
    static constexpr int registers = is_plain ? Reduce::register_budget(72, 80, 96) : 0;

    SegmentLayout layout;  // whose rows are the items
    RowOrder order;
    Level level;
    SegmentThreadMap map;
    Divisor column_tiles;
    SortedOutput output;
    int validators;
    typename M::State* partials;
    Terms terms;
    Reporter reporter;

    OPS_DEVICE void operator()() const {
        const int block = static_cast<int>(block_index()) - validators;
        if (block < 0) [[unlikely]] {
            return validate();
        }
        const std::int64_t task =
            std::int64_t{column_tiles.divide(block)} * map.rows_per_block() + map.thread_row();
        const bool is_chunk = task < level.chunks();
        const Work work =
            is_chunk ? find_chunk(task << level.log2_chunk) : find_segment(task - level.chunks());
        if (work.segment < 0) return;

        // Scaled rows have no registers to spare for the choice, so their plan always has words.
        const bool has_keys = level.shift == 0 && (!is_plain || order.has_keys());
        const OrderedRows<!is_plain> rows(order, has_keys, level.items, work.items);
        const std::int64_t row = is_chunk ? task : work.segment;
        const Reduce tile(layout, map, column_tiles.remainder(block));
        const auto totals = tile.reduce(rows, terms);
        if (is_chunk || output == SortedOutput::states) {
            auto* kept =
                is_chunk ? partials : static_cast<typename M::State*>(layout.data[by_segment]);
            tile.store_states(totals, kept + row * layout.width());
        } else {
            tile.template store_results<T>(totals, row);
        }
    }

  private:
    struct Work {
        std::int64_t segment = -1;  // none
        Span items{};
    };

    OPS_DEVICE void validate() const {
        validate_plan(layout.ids, layout.ids.count(), reporter);
        if constexpr (!is_plain) validate_tile<8>(terms.sources, threads, reporter);
    }

    OPS_DEVICE Work find_chunk(std::int64_t item) const {
        const std::int64_t segment = order.segment_at(layout.ids, item << level.shift);
        if (!layout.ids.keeps(segment)) return {};
        const Span all = order.span_of(layout.ids, segment).coarsened(level.shift);
        if (all.size() <= level.chunk()) return {};
        const std::int64_t end = item + level.chunk();
        return {
            segment,
            {item - all.first < level.chunk() ? all.first : item, end < all.last ? end : all.last}};
    }

    /// In a later pass, a segment that the one before cut is the task of its first item.
    OPS_DEVICE Work find_segment(std::int64_t index) const {
        const bool is_first = level.shift == 0;
        if (!is_first && index >= level.items) return {};
        const std::int64_t segment =
            is_first ? index : order.segment_at(layout.ids, index << level.shift);
        if (!layout.ids.keeps(segment)) return {};
        const Span rows = order.span_of(layout.ids, segment);
        const Span all = rows.coarsened(level.shift);
        if (all.size() > level.chunk()) return {};
        const bool was_cut =
            rows.coarsened(level.shift - level.earlier).size() > 1 << level.earlier;
        return is_first || (was_cut && all.first == index) ? Work{segment, all} : Work{};
    }
};

}  // namespace ops::detail
