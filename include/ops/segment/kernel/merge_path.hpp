// Merge-path segmented reduction of one column at a time. A block takes one span of the path
// (partition.hpp), so its work is the same however the segments' lengths are spread.
//
// Its tile starts at a whole vector, and is cut into *pieces*: the items before its first row, a
// piece for each segment that ends in the span, and that of the segment which is left open. Each
// thread reduces its consecutive items, and sets a total aside at the *tail* of each piece.
//
//   item      0  1  2  3  4  5  6  7  8  9 10 11
//   thread   t0 t0 t0 t0 t1 t1 t1 t1 t2 t2 t2 t2
//   piece     -  A  A  B  B  B  B  B  B  C  D  D      A goes on from earlier spans, and D is open
//   tail      *     *                 *  *     *      B is t2's total, after what t0 and t1 left
//
// `CarryKernel` then finishes each span's first segment, with what the earlier spans left open.
#pragma once

#include <cstdint>

#include "ops/core/match.hpp"
#include "ops/core/vector_io.hpp"
#include "ops/reduce/block_reduce.hpp"
#include "ops/scan/wave_scan.hpp"
#include "ops/segment/kernel/partition.hpp"
#include "ops/segment/program.hpp"

namespace ops::detail {

/// The inclusive scan over a logical warp of what each lane leaves open. A lane that `ends` a
/// segment takes nothing from those before it.
template <class M>
OPS_DEVICE typename M::State scan_open(typename M::State open, bool ends) {
    const std::uint32_t earlier = warp_ballot(ends) & (~0U >> (min_wave_size - 1 - warp_lane()));
    const int reach = warp_lane() - highest_bit(earlier | 1U);
    return scan_lanes<M, Direction::forward>(open, reach, min_wave_size - 1);
}

/// What the two kernels share: where the results go, and what passes between the spans.
template <class M, class T>
struct MergePathOutput {
    using State = typename M::State;

    /// A span's part of the first segment that ends in it.
    struct Head {
        std::int64_t segment;  // or -1 if none does
        std::int64_t first_span;
        State state;
        bool is_empty;
    };

    void* data;
    bool keeps_states;  // which are not lowered to `T`
    std::int64_t segment_stride;
    Batch<2> columns;
    Fill<T> fill;
    Head* heads;     // for each column and span
    State* carries;  // the same: what the span leaves open

    OPS_DEVICE void store(std::int64_t column_offset, std::int64_t segment, State state,
                          bool is_empty) const {
        const std::int64_t offset = column_offset + segment * segment_stride;
        if (keeps_states) {
            static_cast<State*>(data)[offset] = state;
        } else {
            static_cast<T*>(data)[offset] = convert<T>(fill.unless(!is_empty, M::lower(state)));
        }
    }
};

template <class M, class T>
struct MergePathKernel {
    using State = typename M::State;
    static constexpr int threads = sizeof(T) == 2 && sizeof(State) <= 16 ? 256 : 128;
    static constexpr int items = sizeof(T) == 8 ? 16 : 32;
    static constexpr int size = Vector<T>::size;
    static constexpr int vectors = items / size;
    static constexpr int span = threads * items - size;
    // A span has room for a state of each of its segments.
    static constexpr int weight = sizeof(State) > 4 ? static_cast<int>(sizeof(State)) : 4;

    Partition path;
    const T* data;
    std::int64_t row_stride;
    Divisor width;
    MergePathOutput<M, T> output;

    OPS_DEVICE void operator()() const {
        Storage& storage = shared<Storage>();
        const auto block = static_cast<int>(block_index());
        const int index = width.divide(block);
        const int column = width.remainder(block);
        const auto column_offsets = output.columns.locate(column).offsets;

        // 1. Find the span's rows and segments.
        const Tile tile = tile_at(index);
        storage.tails[thread_index()] = 0;
        sync_block();

        // 2. Stage the rows in shared memory, and meanwhile mark the tails of the pieces.
        const T* first = data + (column_offsets[by_id] + tile.base * row_stride);
        const bool in_vectors = row_stride == 1 && tile.base + tile.rows.end + size <= length() &&
                                reinterpret_cast<std::uintptr_t>(first) % vector_bytes == 0;
        const auto vector = [](int k) { return thread_index() + k * threads; };
        const auto read =
            load_if<vectors>([&](int k) { return in_vectors && vector(k) * size < tile.rows.end; },
                             [&](int k) { return Vector<T>::load(first + vector(k) * size); });
        mark_tails(tile, storage);
        if (in_vectors) {
            OPS_UNROLL
            for (int k = 0; k < vectors; ++k) storage.staged[padded_index(vector(k))] = read[k];
        } else {
            stage_elements(first, tile.rows, storage);
        }
        sync_block();

        // 3. Reduce each thread's items, and scan what the threads leave open.
        const std::uint32_t tails = storage.tails[thread_index()];
        const bool has_rows = thread_index() * items < tile.rows.end;
        const State open = has_rows ? reduce_items(tails, storage) : M::identity();
        storage.open[thread_index()] = scan_open<M>(open, tails != 0);
        sync_block();

        // 4. Put each piece together, and store it.
        const std::int64_t slot = column * path.spans + index;
        OPS_NO_UNROLL
        for (int piece = thread_index() + 1; piece <= tile.ending + 1; piece += threads) {
            const Range own = range_of(tile, piece);
            const State total = total_of(own, storage);
            if (piece > tile.ending) {
                output.carries[slot] = total;
                if (piece == 1) output.heads[slot].segment = -1;
            } else if (piece == 1) {
                output.heads[slot] = head_of(tile, index, total, own);
            } else {
                output.store(column_offsets[by_segment], tile.segment + piece - 1, total,
                             own.first == own.end);
            }
        }
    }

  private:
    struct Storage {
        Array<Vector<T>, threads*(vectors + 1)> staged;  // padded, against bank conflicts
        Array<std::uint32_t, threads> tails;             // a bit for each item
        Array<int, threads> first_piece;                 // of those that end among a thread's items
        Array<State, threads> open;
        Array<State, span / weight + 3> totals;  // a thread's follow that of its first piece
    };

    struct Tile {
        std::int64_t base;     // the row of item 0
        Range rows;            // as items
        std::int64_t segment;  // of piece 1
        int ending;            // how many segments end in the span
    };

    OPS_DEVICE std::int64_t length() const { return path.offsets.length; }

    OPS_DEVICE static int padded_index(int vector) { return vector + vector / vectors; }

    /// Under bad offsets, the spans share the segments out and have no rows.
    OPS_DEVICE Tile tile_at(int index) const {
        const PathCoordinate from = path.coordinates[index];
        const PathCoordinate to = path.coordinates[index + 1];
        if (*path.is_invalid != 0) [[unlikely]] {
            constexpr int share = span / weight + 1;
            const std::int64_t first = std::int64_t{index} * share;
            return {0, {0, 0}, first, clamp_count(path.offsets.segments - first, share)};
        }
        const std::int64_t base = from.row & -size;
        return {base,
                {static_cast<int>(from.row - base), static_cast<int>(to.row - base)},
                from.segment,
                static_cast<int>(to.segment - from.segment)};
    }

    OPS_DEVICE Range range_of(const Tile& tile, int piece) const {
        const auto start_of = [&](int later) {
            if (later <= 1) return later == 0 ? 0 : tile.rows.first;
            if (later > tile.ending + 1) return tile.rows.end;
            return clamp_count(path.offsets.unchecked(tile.segment + later - 1) - tile.base,
                               tile.rows.end);
        };
        return {start_of(piece), start_of(piece + 1)};
    }

    OPS_DEVICE void mark_tails(const Tile& tile, Storage& storage) const {
        OPS_NO_UNROLL
        for (int piece = thread_index(); piece <= tile.ending + 1; piece += threads) {
            const Range own = range_of(tile, piece);
            if (own.first == own.end) continue;
            const auto tail = static_cast<unsigned>(own.end - 1);
            const auto thread = static_cast<int>(tail / items);
            add_atomic(&storage.tails[thread], 1U << tail % items);
            if (own.first <= thread * items) storage.first_piece[thread] = piece;
        }
    }

    /// For rows that are strided, off alignment, or the column's last.
    OPS_DEVICE void stage_elements(const T* first, Range rows, Storage& storage) const {
        constexpr int in_flight = 16;
        T* staged = reinterpret_cast<T*>(&storage.staged);
        OPS_NO_UNROLL
        for (int done = 0; done < items; done += in_flight) {
            const auto item = [&](int k) { return thread_index() + (done + k) * threads; };
            const auto read = load_if<in_flight>(
                [&](int k) { return rows.holds(item(k)); },
                [&](int k) { return Scalar<T>::load(first + item(k) * row_stride); });
            OPS_UNROLL
            for (int k = 0; k < in_flight; ++k) {
                read[k].store(staged + item(k) + item(k) / items * size);
            }
        }
    }

    /// Returns the state of the items after the last tail.
    OPS_DEVICE static State reduce_items(std::uint32_t tails, Storage& storage) {
        int piece = tails != 0 ? storage.first_piece[thread_index()] : 0;
        State state = M::identity();
        OPS_NO_UNROLL
        for (int v = 0; v < vectors; ++v, tails >>= size) {
            const Vector<T> own = storage.staged[thread_index() * (vectors + 1) + v];
            OPS_UNROLL
            for (int i = 0; i < size; ++i) {
                state = M::append(state, own.get(i));
                if ((tails >> i & 1) == 0) continue;
                storage.totals[piece++] = state;
                state = M::identity();
            }
        }
        return state;
    }

    /// The total at a piece's tail, after what each logical warp before that left open of it.
    OPS_DEVICE static State total_of(Range piece, const Storage& storage) {
        if (piece.first == piece.end) return M::identity();
        const auto tail = static_cast<unsigned>(piece.end - 1);
        auto thread = static_cast<int>(tail / items);
        const int rank = count_bits(storage.tails[thread] & ~(~0U << tail % items));
        State total = storage.totals[storage.first_piece[thread] + rank];
        OPS_NO_UNROLL
        for (; piece.first < thread * items; thread = (thread - 1) & -min_wave_size) {
            total = M::merge(storage.open[thread - 1], total);
        }
        return total;
    }

    OPS_DEVICE auto head_of(const Tile& tile, int index, State total, Range piece) const {
        const std::int64_t start = path.offsets[tile.segment];
        const bool is_empty = piece.first == piece.end && start >= tile.base + piece.first;
        return typename MergePathOutput<M, T>::Head{
            tile.segment, clamp_count((start + weight * tile.segment) / span, index), total,
            is_empty};
    }
};

/// A block finishes the heads of a logical warp's worth of spans, in one column. Only the first of
/// them can have begun in another block's spans, whose carries all the threads reduce.
template <class M, class T>
struct CarryKernel {
    using State = typename M::State;
    static constexpr int threads = 256;
    static constexpr int spans_per_block = min_wave_size;

    MergePathOutput<M, T> output;
    std::int64_t spans;
    Divisor width;

    OPS_DEVICE void operator()() const {
        const auto block = static_cast<int>(block_index());
        const int column = width.remainder(block);
        const std::int64_t first = std::int64_t{width.divide(block)} * spans_per_block;
        const State* carries = output.carries + column * spans;

        // Each logical warp works the same out, so they all take the same branches.
        const std::int64_t own = first + warp_lane();
        typename MergePathOutput<M, T>::Head head{-1, 0, M::identity(), true};
        if (own < spans) head = output.heads[column * spans + own];
        const State carry = own < spans ? carries[own] : M::identity();
        const std::uint32_t ending = warp_ballot(head.segment >= 0);
        if (ending == 0) return;
        const int leader = lowest_bit(ending);
        const State earlier = reduce_carries(carries, shuffle_from(head.first_span, leader), first);
        const State nearer = shuffle_up(scan_open<M>(carry, head.segment >= 0), 1);

        if (thread_index() >= spans_per_block || head.segment < 0) return;
        State total = thread_index() > 0 ? M::merge(nearer, head.state) : head.state;
        if (thread_index() == leader) total = M::merge(earlier, total);
        output.store(output.columns.offset(by_segment, column), head.segment, total, head.is_empty);
    }

  private:
    /// A thread's additions are in three levels, which keeps the error bound at any length.
    OPS_DEVICE static State reduce_carries(const State* carries, std::int64_t first,
                                           std::int64_t last) {
        if (last - first <= 1) return first < last ? carries[first] : M::identity();
        constexpr int in_flight = 8;
        State total = M::identity();
        OPS_NO_UNROLL
        for (std::int64_t next = first + thread_index(); next < last;) {
            State part = M::identity();
            OPS_NO_UNROLL
            for (int turn = 0; turn < 64 && next < last; ++turn, next += in_flight * threads) {
                const auto read = generate_array<in_flight>([&](int k) {
                    return next + k * threads < last ? carries[next + k * threads] : M::identity();
                });
                State batch = read[0];
                OPS_UNROLL
                for (int k = 1; k < in_flight; ++k) batch = M::merge(batch, read[k]);
                part = M::merge(part, batch);
            }
            total = M::merge(total, part);
        }
        auto& totals = shared<Array<State, threads / min_wave_size>>();
        total = reduce_lanes<M>(total, min_wave_size);
        if (warp_lane() == 0) totals[logical_warp_index()] = total;
        sync_block();
        total = totals[0];
        OPS_NO_UNROLL
        for (int warp = 1; warp < totals.size; ++warp) total = M::merge(total, totals[warp]);
        return total;
    }
};

}  // namespace ops::detail
