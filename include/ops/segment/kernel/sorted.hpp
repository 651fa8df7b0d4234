// Load-balanced segmented reduction, in passes and without atomics. Rows are visited in the order
// of their ids, through sorted keys, and a *position* is an index into that order.
//
// A *task* is the serial work of one group of threads (column_tile.hpp). A segment of at most one
// chunk is a single task. A longer one is split: chunk k belongs to the segment that holds position
// k · size, and a segment's unaligned head joins its first chunk. Each chunk stores a row of
// partial states. Those of one segment are consecutive, so the next pass reduces them in the same
// way.
//
//   position    0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15     chunks of 4
//   segment     A  A  A  B  B  B  B  B  B  B  B  B  B  C  C  C
//   pass 1     [   A   ][   chunk 1   ][ chunk 2  ][3][   C   ]    chunk 0 is idle
//   pass 2              [   B, from partials 1 to 3  ]
#pragma once

#include <cstdint>
#include <type_traits>

#include "ops/segment/kernel/column_tile.hpp"
#include "ops/segment/kernel/order.hpp"
#include "ops/segment/kernel/validate.hpp"

namespace ops::detail {

/// One pass. Its items are the sorted rows at first, and later the partials of the pass before.
struct Level {
    int shift;                // item i stands for position i · 2^shift
    int log2_chunk;           // in items
    int log2_previous_chunk;  // of the pass before, or 0
    std::int64_t items;

    OPS_HOST_DEVICE std::int64_t chunk() const { return std::int64_t{1} << log2_chunk; }
    OPS_HOST_DEVICE std::int64_t chunks() const {
        return items > chunk() ? (items + chunk() - 1) >> log2_chunk : 0;
    }

    OPS_HOST_DEVICE Level next() const {
        return {shift + log2_chunk, /*log2_chunk=*/5, log2_chunk, chunks()};
    }
};

/// Iterates over the rows of a span. Without keys, each position is its own row. A negative
/// position then says so, which saves a register.
template <bool AlwaysHasKeys>
class OrderedRows {
  public:
    OPS_DEVICE OrderedRows(const RowOrder& order, bool has_keys, std::int64_t rows, Span span)
        : keys_(has_keys || !AlwaysHasKeys ? order.keys : nullptr),
          mask_(order.row_mask()),
          highest_(rows - 1),
          position_(has_keys || AlwaysHasKeys ? span.first : span.first | INT64_MIN),
          left_(clamp_count(span.size(), INT32_MAX)) {}

    OPS_DEVICE int left() const { return left_; }

    OPS_DEVICE Array<std::int64_t, rows_in_flight> next() {
        Array<std::int64_t, rows_in_flight> rows;
        OPS_UNROLL
        for (int d = 0; d < rows_in_flight; ++d) {
            const bool has_key = d < left_ && (AlwaysHasKeys ? keys_ != nullptr : position_ >= 0);
            rows[d] = has_key ? keys_[position_ + d] : position_ + d;
        }
        OPS_UNROLL
        for (std::int64_t& row : rows.items) row = RowOrder::at_most(row & mask_, highest_);
        position_ += rows_in_flight;
        left_ -= rows_in_flight;
        return rows;
    }

  private:
    const std::int64_t* keys_;
    std::int64_t mask_, highest_, position_;
    int left_;
};

/// What is stored for a segment: its row of the output, or a dense row of unrounded states. A later
/// pass may also leave those in the place of the segment's first partials.
enum class SortedOutput { results, states, in_place };

/// A task's segment, and its span of a pass's items.
struct SortedTask {
    std::int64_t segment = -1;  // if the task is idle
    Span items{};
};

/// Finds the tasks of a pass.
struct SortedTasks {
    const SegmentIds& ids;
    const RowOrder& order;
    const Level& level;

    /// The chunk that starts at `item`, if that lies in a segment long enough to be split.
    OPS_DEVICE SortedTask chunk_at(std::int64_t item) const {
        const std::int64_t segment = order.segment_at(ids, item << level.shift);
        if (!ids.keeps(segment)) return {};
        const Span all = order.span_of(ids, segment).ceil_shifted(level.shift);
        if (all.size() <= level.chunk()) return {};
        const std::int64_t end = item + level.chunk();
        const std::int64_t first = item - all.first < level.chunk() ? all.first : item;
        return {segment, {first, end < all.last ? end : all.last}};
    }

    /// A segment of at most one chunk. After the first pass, only one that the pass before split is
    /// left to do, and it is the task of its first item.
    OPS_DEVICE SortedTask segment_at(std::int64_t index) const {
        const bool is_first = level.shift == 0;
        if (!is_first && index >= level.items) return {};
        const std::int64_t segment = is_first ? index : order.segment_at(ids, index << level.shift);
        if (!ids.keeps(segment)) return {};
        const Span rows = order.span_of(ids, segment);
        const Span all = rows.ceil_shifted(level.shift);
        if (all.size() > level.chunk()) return {};
        const int previous = level.log2_previous_chunk;
        const bool was_split = rows.ceil_shifted(level.shift - previous).size() > 1 << previous;
        return is_first || (was_split && all.first == index) ? SortedTask{segment, all}
                                                             : SortedTask{};
    }
};

/// Reduces `Terms` in the monoid `M`, from units of `Element` to an output of `T`. The tasks are
/// the chunks, and then the segments in the first pass or the items in a later one. The grid starts
/// with `validators` extra blocks, which check a plan and the sources of the terms.
/// Blocks go through the column tiles first, but through the tasks if the terms are `CacheBlocked`.
template <class M, class Element, class Unit, class T, class Terms>
struct SortedKernel {
    static constexpr int threads = segment_threads;
    using State = typename M::State;
    static constexpr bool is_split = std::is_same_v<Terms, SplitRows>;
    static constexpr bool is_plain = std::is_same_v<Terms, PlainRows> || is_split;
    static constexpr bool is_blocked = CacheBlocked<Terms>;
    using Reduce = ColumnTileReduce<M, Element, Unit, vectors_per_row<Terms, Element>()>;
    static constexpr bool is_later = std::is_same_v<Element, State> && !std::is_same_v<State, T>;
    static constexpr bool is_capped = (is_plain || is_blocked) && (!is_later || sizeof(State) <= 8);
    static constexpr int registers = is_split    ? Reduce::register_budget(56, 64, 72)
                                     : is_capped ? Reduce::register_budget(72, 80, 96)
                                                 : 0;

    SegmentLayout layout;  // in a later pass, its input is the partials
    RowOrder order;
    Level level;
    SegmentThreadMap map;
    Divisor inner_tiles;  // of the kind that blocks go through first
    SortedOutput output;
    int validators;
    State* partials;
    Terms terms;
    FinishOf<M> finish;
    Fill<T> fill;
    Reporter reporter;

    OPS_DEVICE auto preload(auto load) const {
        return load(layout, order, level.shift, level.log2_chunk, level.items,
                    map.log2_threads_per_row, inner_tiles, output, validators, fill.is_set);
    }

    OPS_DEVICE void operator()() const {
        const int block = static_cast<int>(block_index()) - validators;
        if (block < 0) [[unlikely]] {
            return validate();
        }

        // 1. Find the task's segment, and its span of the items.
        const std::int64_t task =
            std::int64_t{task_tile(block)} * map.tasks_per_block() + map.task_in_block();
        const bool is_chunk = task < level.chunks();
        const SortedTasks tasks{layout.ids, order, level};
        const SortedTask work = is_chunk ? tasks.chunk_at(task << level.log2_chunk)
                                         : tasks.segment_at(task - level.chunks());
        if (work.segment < 0) return;

        // 2. Turn positions into rows. Only the first pass needs the sorted keys for that. Scaled
        // rows have no registers to spare for the choice, so a plan for them always has keys.
        const bool has_keys = !is_blocked && level.shift == 0 && (!is_plain || order.has_keys());
        const OrderedRows<!is_plain> rows(order, has_keys, level.items, work.items);

        // 3. Reduce those rows serially, in the block's column tile.
        const std::int64_t row = is_chunk ? task : work.segment;
        const Reduce tile(layout, map, column_tile(block));
        const auto totals = tile.reduce(rows, terms_of(terms, work.segment));

        // 4. Store a chunk's partials for the next pass, or a finished segment.
        if (is_chunk || output == SortedOutput::states) {
            auto* states = is_chunk ? partials : static_cast<State*>(layout.data[by_segment]);
            tile.store_states(totals, states + row * layout.width());
        } else if (is_later && output == SortedOutput::in_place) {
            auto* states = static_cast<State*>(layout.data[by_id]);
            tile.store_states(totals, states + work.items.first * layout.width());
        } else if (fill.is_set && !has_rows(row)) {
            tile.template store_results<T>(totals, row, [&](State /*none*/) { return fill.value; });
        } else {
            tile.template store_results<T, is_blocked>(totals, row, finish);
        }
    }

  private:
    OPS_DEVICE int task_tile(int block) const {
        return is_blocked ? inner_tiles.remainder(block) : inner_tiles.divide(block);
    }

    OPS_DEVICE int column_tile(int block) const {
        return is_blocked ? inner_tiles.divide(block) : inner_tiles.remainder(block);
    }

    /// Reads the span again, so that nothing holds a register while the rows are reduced.
    OPS_DEVICE bool has_rows(std::int64_t segment) const {
        RowOrder again = order;
        again.starts = opaque(order.starts);
        return again.span_of(layout.ids, segment).size() > 0;
    }

    OPS_DEVICE void validate() const {
        validate_plan(layout.ids, layout.ids.count(), reporter);
        if constexpr (requires { terms.sources; }) {
            validate_tile<8>(terms.sources, threads, reporter);
        }
    }
};

}  // namespace ops::detail
