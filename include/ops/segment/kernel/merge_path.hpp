// Merge-path segmented reduction of one column at a time. A block takes one span of the path
// (partition.hpp), so its work is the same however the segments' lengths are spread.
//
// Its tile starts at a whole vector. Its rows are cut into *pieces*: one for each segment that ends
// in the span, and one for the segment that is left open. Each thread has consecutive items, and
// reduces those of the piece that goes on past them. A segmented scan joins these. Then a thread
// for each piece adds the piece's last items.
//
//   item      0  1  2  3  4  5  6  7  8  9 10 11
//   thread   t0 t0 t0 t0 t1 t1 t1 t1 t2 t2 t2 t2
//   piece     -  A  A  B  B  B  B  B  B  C  D  D      A goes on from earlier spans, and D is open
//   scanned           [t0][    t1    ]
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
#include "ops/segment/small_layout.hpp"

namespace ops::detail {

/// The inclusive scan over a logical warp of what each lane leaves open. A lane in which that
/// `starts` takes nothing from those before it.
template <class M>
OPS_DEVICE typename M::State scan_open(typename M::State open, bool starts) {
    const std::uint32_t earlier = warp_ballot(starts) & (~0U >> (min_wave_size - 1 - warp_lane()));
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
        State state;
    };

    void* data;
    bool keeps_states;  // which are not lowered to `T`
    std::int64_t segment_stride;
    Batch<2> columns;
    Fill<T> fill;
    Head* heads;     // for each column and span
    State* carries;  // the same: what the span leaves open

    OPS_DEVICE void store(int column, std::int64_t segment, State state, bool is_empty) const {
        const std::int64_t offset = columns.offset(by_segment, column) + segment * segment_stride;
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
    static constexpr int threads = sizeof(State) <= 64 ? 256 : 128;
    static constexpr int items = (backend == Backend::hip ? 32 : 64) / sizeof(T);  // for LDS
    static constexpr int size = Vector<T>::size;
    static constexpr int vectors = items / size;
    static constexpr int span = threads * items - size;
    static constexpr int weight = sizeof(T) == 2 ? 8 : 4;  // of a segment, in rows
    static constexpr int registers = sizeof(State) > 8                      ? 0
                                     : sizeof(T) == 4 && sizeof(State) == 4 ? 32
                                                                            : 40;

    Partition path;
    const T* data;
    std::int64_t row_stride;
    Divisor width;
    MergePathOutput<M, T> output;

    OPS_DEVICE auto preload(auto load) const {
        return load(path, data, row_stride, width, output.data, output.segment_stride,
                    output.columns.rank, output.columns.batch[0].stride, output.heads,
                    output.carries);
    }

    OPS_DEVICE void operator()() const {
        Storage& storage = shared<Storage>();
        const auto block = static_cast<int>(block_index());
        const int index = width.divide(block);
        const int column = width.remainder(block);
        const T* top = data + output.columns.offset(by_id, column);
        storage.heads[thread_index()] = no_head;

        // 1. Find the span's rows and segments, and issue their loads.
        const Tile tile = tile_at(index);
        const T* first = top + tile.base * row_stride;
        const int left = clamp_count(path.offsets.length - tile.base, INT32_MAX);
        const bool in_vectors = row_stride == 1 && tile.rows.end + size <= left &&
                                reinterpret_cast<std::uintptr_t>(first) % vector_bytes == 0;
        const auto read = load_vectors(first, in_vectors ? tile.rows.end : 0, left);
        const Range first_piece = range_of(tile, thread_index());
        sync_block();

        // 2. Stage the rows in shared memory, and mark where each piece that spans threads starts.
        if (in_vectors) {
            Vector<T>* staged = &storage.staged[thread_index() + thread_index() / vectors];
            OPS_UNROLL
            for (int k = 0; k < vectors; ++k) {
                staged[k * threads / vectors * (vectors + 1)] = read[k];
            }
        } else {
            stage_elements(first, tile.rows, storage);
        }
        for_each_piece(tile, first_piece, [&](int /*piece*/, Range range) {
            const int thread = thread_of(range.first);
            if (range.end > (thread + 1) * items) storage.heads[thread] = range.first;
        });
        sync_block();

        // 3. Scan what the threads leave open.
        const int head = storage.heads[thread_index()];
        const int end = (thread_index() + 1) * items;
        const State open = end < tile.rows.end
                               ? reduce_items({head == no_head ? end - items : head, end}, storage)
                               : M::identity();
        storage.open[thread_index()] = scan_open<M>(open, head != no_head);
        sync_block();

        // 4. Put each piece together, and store it.
        const std::int64_t slot = column * path.spans + index;
        for_each_piece(tile, first_piece, [&](int piece, Range range) {
            const State total = total_of(range, storage);
            if (piece == tile.ending) output.carries[slot] = total;
            if (piece == 0) {
                output.heads[slot] = {tile.ending > 0 ? tile.segment : -1, total};
            } else if (piece < tile.ending) {
                output.store(column, tile.segment + piece, total, range.first == range.end);
            }
        });
    }

  private:
    static constexpr int no_head = -1;

    struct Storage {
        Array<Vector<T>, threads*(vectors + 1)> staged;  // padded, against bank conflicts
        Array<int, threads> heads;
        Array<State, threads> open;
    };

    struct Tile {
        std::int64_t base;     // the row of item 0
        Range rows;            // as items
        std::int64_t segment;  // of the first piece
        int ending;            // how many segments end in the span
    };

    OPS_DEVICE static int thread_of(int item) {
        return static_cast<int>(static_cast<unsigned>(item) / items);
    }

    /// Under bad offsets, the spans share the segments out and have no rows.
    OPS_DEVICE Tile tile_at(int index) const {
        const PathCoordinate from = path.coordinates[index];
        const PathCoordinate to = path.coordinates[index + 1];
        // Only bad offsets make the rows fall, but to ask keeps the three loads in flight together.
        if ((*path.is_invalid | (to.row < from.row ? 1U : 0U)) != 0) [[unlikely]] {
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

    /// The first `count` of the `left` rows, striped. While a block reduces it has no loads in
    /// flight, so it also prefetches as many rows from further on.
    OPS_DEVICE static auto load_vectors(const T* first, int count, int left) {
        const int own = thread_index() * size;
        const auto read = load_if<vectors>(
            [&](int k) { return k * threads * size < count - own; },
            [&](int k) { return Vector<T>::load(first + own + k * threads * size); });
        constexpr int distance = (6 << 20) / static_cast<int>(sizeof(T));
        const int line = thread_index() * (128 / static_cast<int>(sizeof(T)));
        if (line < count && distance + line < left) prefetch(first + distance + line);
        return read;
    }

    /// For rows that are strided, off alignment, or the column's last.
    OPS_DEVICE void stage_elements(const T* first, Range rows, Storage& storage) const {
        constexpr int in_flight = items < 8 ? items : 8;
        T* staged =
            reinterpret_cast<T*>(&storage.staged[thread_of(thread_index())]) + thread_index();
        const T* next = first + thread_index() * row_stride;
        rows = rows.from(thread_index());
        OPS_NO_UNROLL
        for (int done = 0; done < items; done += in_flight) {
            const auto read = generate_array<in_flight>([&](int k) {
                const T* address = advance(next, threads * row_stride);
                return rows.holds((done + k) * threads) ? Scalar<T>::load(address) : Scalar<T>{};
            });
            OPS_UNROLL
            for (int k = 0; k < in_flight; ++k) {
                read[k].store(staged + (done + k) * (threads / items) * (items + size));
            }
        }
    }

    /// The offsets between the pieces lie in the tile, so their low words are enough.
    OPS_DEVICE Range range_of(const Tile& tile, int piece) const {
        if (piece > tile.ending || tile.rows.end == 0) return {};
        const Offsets& offsets = path.offsets;
        const std::int64_t stride = offsets.stride * (offsets.is_wide ? 2 : 1);
        const IdWord* words =
            static_cast<const IdWord*>(offsets.data) + (tile.segment + piece) * stride;
        const auto item = [&](IdWord low) {
            return static_cast<int>(static_cast<unsigned>(low.bits) -
                                    static_cast<unsigned>(tile.base));
        };
        const Range read{item(words[0]), item(words[piece < tile.ending ? stride : 0])};
        return {piece > 0 ? read.first : tile.rows.first,
                piece < tile.ending ? read.end : tile.rows.end};
    }

    /// The pieces are striped over the threads, each of which keeps the range of its first.
    template <class Action>
    OPS_DEVICE void for_each_piece(const Tile& tile, Range range, const Action& action) const {
        OPS_NO_UNROLL
        for (int piece = thread_index(); piece <= tile.ending; piece += threads) {
            if (piece >= threads) range = range_of(tile, piece);
            action(piece, range);
        }
    }

    /// Some of one thread's items.
    OPS_DEVICE static State reduce_items(Range range, const Storage& storage) {
        const auto first = static_cast<unsigned>(range.first);
        const Vector<T>* next = &storage.staged[static_cast<int>(first / size + first / items)];
        State state = M::identity();
        OPS_NO_UNROLL
        for (std::uint32_t left = ~0U >> (32 - (range.end - range.first)) << first % size;
             left != 0; left >>= size) {
            const Vector<T> own = *next++;
            OPS_UNROLL
            for (int i = 0; i < size; ++i) {
                if ((left >> i & 1) != 0) state = M::append(state, own.get(i));
            }
        }
        return state;
    }

    /// A piece's last items, after what each logical warp before them left open of it.
    OPS_DEVICE static State total_of(Range piece, const Storage& storage) {
        if (piece.first == piece.end) return M::identity();
        int thread = thread_of(piece.end - 1);
        State total = reduce_items(
            {piece.first > thread * items ? piece.first : thread * items, piece.end}, storage);
        OPS_NO_UNROLL
        for (; piece.first < thread * items; thread = (thread - 1) & -min_wave_size) {
            total = M::merge(storage.open[thread - 1], total);
        }
        return total;
    }
};

/// A block finishes the heads of a logical warp's worth of spans, in one column. Only the first of
/// them can have begun in another block's spans, whose carries all the threads reduce.
template <class M, class T>
struct CarryKernel {
    using State = typename M::State;
    static constexpr int threads = 256;
    static constexpr int spans_per_block = min_wave_size;

    Partition path;
    MergePathOutput<M, T> output;
    Divisor width;

    OPS_DEVICE void operator()() const {
        const auto block = static_cast<int>(block_index());
        const int column = width.remainder(block);
        const std::int64_t first = std::int64_t{width.divide(block)} * spans_per_block;
        const std::int64_t spans = path.spans;
        const State* carries = output.carries + column * spans;

        // Each logical warp works the same out, so they all take the same branches.
        const std::int64_t own = first + warp_lane();
        typename MergePathOutput<M, T>::Head head{-1, M::identity()};
        if (own < spans) head = output.heads[column * spans + own];
        const State carry = own < spans ? carries[own] : M::identity();
        const std::uint32_t ending = warp_ballot(head.segment >= 0);
        if (ending == 0) return;
        const int leader = lowest_bit(ending);
        const std::int64_t segment = head.segment >= 0 ? head.segment : 0;
        const std::int64_t start = path.offsets[segment];
        const bool is_empty = start == path.offsets[segment + 1] || *path.is_invalid != 0;
        const std::int64_t begun = shuffle_from(start + path.weight * segment, leader);
        const State earlier = reduce_carries(carries, begun / MergePathKernel<M, T>::span, first);
        const State nearer = shuffle_up(scan_open<M>(carry, head.segment >= 0), 1);

        if (thread_index() >= spans_per_block || head.segment < 0) return;
        State total = thread_index() > 0 ? M::merge(nearer, head.state) : head.state;
        if (thread_index() == leader) total = M::merge(earlier, total);
        output.store(column, head.segment, total, is_empty);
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
