// Up to about 10^5 rows, in one launch and without a sort: owner computes. A block holds a tile of
// the output in fixed-point bins: some columns of the segments that share its low bits, which
// spreads skewed ids. It reads all the ids, lists its own rows in shared memory, in any order, and
// reads those once for each pass. With 2 columns and 2 items:
//
//   entry of the list   0  1  2  3
//   column 0           t0 t0 t2 t2
//   column 1           t1 t1 t3 t3
#pragma once

#include <cstdint>

#include "ops/segment/kernel/fixed_point.hpp"
#include "ops/segment/small_layout.hpp"
#include "ops/tile/boundaries.hpp"

namespace ops::detail {

struct OutputTilePlan {
    static constexpr int max_threads = 1024;
    static constexpr int items = 2;
    static constexpr int capacity = 2048;  // in elements of the output
    static constexpr int list_size = 5120;

    int threads;  // a power of two
    int log2_columns;
    int log2_segment_tiles;
    int id_stride;  // in bytes
};

/// The ids and the rows are evenly spaced.
template <class Format, class T, class Terms, class Finisher>
struct OutputTileKernel {
    static constexpr int threads = OutputTilePlan::max_threads;
    static constexpr int items = OutputTilePlan::items;

    OutputTilePlan plan;
    SegmentLayout layout;
    Terms terms;
    Finisher finisher;
    Reporter reporter;

    OPS_DEVICE void operator()() const {
        auto& storage = shared<Storage, OutputTileKernel>();
        const int column_tile = static_cast<int>(block_index()) >> plan.log2_segment_tiles;
        const int column = (column_tile << plan.log2_columns) + own_column();
        const auto width = static_cast<int>(layout.width());
        const int last = static_cast<int>(layout.ids.segments) - 1 - low_bits();
        const int used = ((last >> plan.log2_segment_tiles) + 1) << plan.log2_columns;

        // 1. Clear the bins, and list the rows.
        OPS_NO_UNROLL
        for (int bin = thread_index(); bin < used; bin += plan.threads) storage.bins.clear(bin);
        if (thread_index() == 0) storage.length = 0;
        sync_block();
        const Rows rows = list_rows(storage);

        // 2. Make the two passes. A thread that has one batch reads it only once.
        const int start = (thread_index() >> plan.log2_columns) * items;
        const int stride = (plan.threads >> plan.log2_columns) * items;
        const int end = column < width ? rows.count : 0;
        const int read = column < width ? column : 0;
        const T* data =
            opaque(static_cast<const T*>(layout.data[by_id]) + layout.columns.offset(by_id, read));
        const auto own_terms = terms.columns(Array<std::int64_t, 1>{{read}});
        bool drops = false;
        Items held;
        OPS_NO_UNROLL
        for (int pass = 0; pass < 2; ++pass) {
            OPS_NO_UNROLL
            for (int first = start; first < end; first += stride) {
                if (pass == 0 || start + stride < end) {
                    held = load(storage, rows, first, data, own_terms, drops);
                }
                storage.bins.accumulate(FixedPointPass{pass}, held);
            }
            sync_block();
        }

        // 3. Finish the tile.
        OPS_NO_UNROLL
        for (int bin = thread_index(); bin < used && column < width; bin += plan.threads) {
            const int segment = (bin >> plan.log2_columns << plan.log2_segment_tiles) + low_bits();
            finisher.finish(segment * width + column, storage.bins.state_of(bin));
        }
        if (drops && column == 0) [[unlikely]] {
            validate(storage, rows, start, stride);
        }
        validate_plan(layout.ids, layout.ids.count(), reporter);
    }

  private:
    using Items = KeyedItems<int, float, items>;

    struct Storage {
        FixedPointBins<Format, OutputTilePlan::capacity> bins;
        Array<int, OutputTilePlan::list_size> list;
        int length;
    };

    /// The rows that the block reads: those of its list, or else all.
    struct Rows {
        bool is_listed;
        int count;

        OPS_DEVICE int at(const Storage& storage, int i) const {
            return is_listed ? storage.list[i] : i;
        }
    };

    OPS_DEVICE int own_column() const { return thread_index() & ((1 << plan.log2_columns) - 1); }
    OPS_DEVICE int low_mask() const { return (1 << plan.log2_segment_tiles) - 1; }
    OPS_DEVICE int low_bits() const { return static_cast<int>(block_index()) & low_mask(); }
    OPS_DEVICE bool owns(int id) const { return ((id ^ low_bits()) & low_mask()) == 0; }

    using Id = typename SmallLayout<T>::Id;

    OPS_DEVICE const IdWord* words_of(int row) const {
        const auto* bytes = static_cast<const std::byte*>(layout.ids.data);
        return reinterpret_cast<const IdWord*>(bytes + std::int64_t{row} * plan.id_stride);
    }

    OPS_DEVICE Id id_at(int row) const {
        return {words_of(row)[0].bits, layout.ids.wide ? words_of(row)[1].bits : 0};
    }

    OPS_DEVICE bool keeps(Id id) const {
        return id.names_one_of(static_cast<int>(layout.ids.segments));
    }

    /// A dropped row has an owner too, which validates it.
    OPS_DEVICE Rows list_rows(Storage& storage) const {
        const auto count = static_cast<int>(layout.ids.count());
        if (plan.log2_segment_tiles == 0) return {false, count};
        OPS_NO_UNROLL
        for (int first = thread_index(); first < count; first += 32 * plan.threads) {
            std::uint32_t own = find_own(first, count);
            if (own == 0) continue;
            int entry = add_atomic(&storage.length, count_bits(own));
            OPS_NO_UNROLL
            for (; own != 0 && entry < OutputTilePlan::list_size; own &= own - 1) {
                storage.list[entry++] = first + lowest_bit(own) * plan.threads;
            }
        }
        sync_block();
        const bool fits = storage.length <= OutputTilePlan::list_size;
        return {fits, fits ? storage.length : count};
    }

    /// A bit for each of 32 striped rows. It reads only the low word of an id.
    OPS_DEVICE std::uint32_t find_own(int first, int count) const {
        constexpr int in_flight = 8;
        const int last = count - 1;
        const int rows =
            ((last - first) >> lowest_bit(static_cast<std::uint32_t>(plan.threads))) + 1;
        std::uint32_t own = 0;
        OPS_NO_UNROLL
        for (int done = 0; done < 32 && done < rows; done += in_flight) {
            const auto ids = generate_array<in_flight>([&](int k) {
                const int row = first + (done + k) * plan.threads;
                return words_of(row < last ? row : last)->bits;
            });
            std::uint32_t found = 0;
            OPS_UNROLL
            for (int k = 0; k < in_flight; ++k) found |= owns(ids[k]) ? 1U << k : 0;
            own |= found << done;
        }
        return own & bits_below<32>(rows);
    }

    /// The terms from the `first` of those rows on, keyed by their bins.
    OPS_DEVICE Items load(const Storage& storage, const Rows& rows, int first, const T* data,
                          const Array<std::int64_t, 1>& own_terms, bool& drops) const {
        const auto indices = generate_array<items>(
            [&](int d) { return rows.at(storage, first + d < rows.count ? first + d : first); });
        const auto ids = generate_array<items>([&](int d) { return id_at(indices[d]); });
        const auto batch = terms.issue(
            own_terms, generate_array<items>([&](int d) { return std::int64_t{indices[d]}; }));
        const std::int64_t row_stride = layout.rows.batch[0].stride[0];
        const auto units = load_if<items>(
            [&](int d) { return batch.has(d); },
            [&](int d) { return Scalar<T>::load(data + batch.rows[d] * row_stride); });
        Items own;
        OPS_UNROLL
        for (int d = 0; d < items; ++d) {
            const int id = ids[d].low;
            const bool counts = keeps(ids[d]) && owns(id) && first + d < rows.count;
            own.keys[d] =
                counts ? (id >> plan.log2_segment_tiles << plan.log2_columns) + own_column() : -1;
            own.values[d] = batch.value(units[d], d, 0, 0);
            drops |= !keeps(ids[d]) || !batch.has(d);
        }
        return own;
    }

    OPS_DEVICE void validate(const Storage& storage, const Rows& rows, int start,
                             int stride) const {
        OPS_NO_UNROLL
        for (int first = start; first < rows.count; first += stride) {
            OPS_NO_UNROLL
            for (int i = first; i < first + items && i < rows.count; ++i) {
                validate_row(layout.ids, terms, rows.at(storage, i), reporter);
            }
        }
    }
};

}  // namespace ops::detail
