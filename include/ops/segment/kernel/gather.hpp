// Row gather: copies to each row that of its segment, as raw bits in the widest possible accesses.
// Threads are striped over vectors in row-major order: by `GatherKernel` within a tile whose width
// is a power of two, and by `FlatGatherKernel` over the whole matrix. With 4 threads of 2 items:
//
//   tiled   row 0   t0 t1 t2 (t3 is idle)      flat   row 0   t0 t1 t2
//           row 1   t0 t1 t2                          row 1   t3 t0 t1
#pragma once

#include <cstdint>
#include <type_traits>

#include "ops/backend/device.hpp"
#include "ops/segment/kernel/validate.hpp"
#include "ops/segment/layout.hpp"
#include "ops/segment/small_layout.hpp"

namespace ops::detail {

template <int Bytes>
struct __attribute__((aligned(Bytes), may_alias)) RawVector {
    std::conditional_t<Bytes == 2, std::uint16_t, std::uint32_t> words[(Bytes + 3) / 4];
};

/// Copies one of a thread's `Items` vectors. Clang spills an array of vectors that are only copied
/// whole. A lone vector copied by words costs nvcc four registers, a quarter of the occupancy.
template <int Items, int Bytes>
OPS_DEVICE void copy_vector(RawVector<Bytes>& kept, RawVector<Bytes> vector) {
    if constexpr (Items == 1) {
        kept = vector;
    } else {
        OPS_UNROLL
        for (int i = 0; i < (Bytes + 3) / 4; ++i) kept.words[i] = vector.words[i];
    }
}

/// A block fills a tile of 2^`log2_columns` vectors across. Blocks go down the rows first, so that
/// a segment that many rows name is read from the cache.
template <int Bytes, int Items>
struct GatherKernel {
    static constexpr int threads = 256;
    static constexpr int vectors = threads * Items;

    SegmentLayout layout;  // in vectors
    int log2_columns;
    Divisor row_tiles;
    Reporter reporter;

    OPS_DEVICE void operator()() const {
        const int block = static_cast<int>(block_index());
        const std::int64_t top =
            std::int64_t{row_tiles.remainder(block)} * (vectors >> log2_columns);
        const std::int64_t left = std::int64_t{row_tiles.divide(block)} << log2_columns;
        const int height = clamp_count(layout.ids.count() - top, vectors);
        const int width = clamp_count(layout.width() - left, vectors);

        Array<std::int64_t, Items> rows, columns;
        Array<bool, Items> inside;
        OPS_UNROLL
        for (int k = 0; k < Items; ++k) {
            const int vector = thread_index() + k * threads;
            const int row = vector >> log2_columns;
            const int column = vector & ((1 << log2_columns) - 1);
            inside[k] = row < height && column < width;
            rows[k] = top + (inside[k] ? row : 0);
            columns[k] = left + (inside[k] ? column : 0);
        }

        // Every offset comes before the loads, since a division needs most of the registers.
        auto targets = offsets_in(layout.rows, 0, rows);
        const auto column_offsets = offsets_in(layout.columns, by_id, columns);
        OPS_UNROLL
        for (int k = 0; k < Items; ++k) targets[k] += column_offsets[k];
        const auto ids = layout.ids.at(rows);
        const auto sources = offsets_in(layout.columns, by_segment, columns);

        const auto* from = static_cast<const RawVector<Bytes>*>(layout.data[by_segment]);
        Array<RawVector<Bytes>, Items> read{};
        OPS_UNROLL
        for (int k = 0; k < Items; ++k) {
            if (inside[k] && layout.ids.keeps(ids[k])) {
                copy_vector<Items>(read[k], from[ids[k] * layout.segment_stride + sources[k]]);
            }
        }
        auto* to = static_cast<RawVector<Bytes>*>(layout.data[by_id]);
        OPS_UNROLL
        for (int k = 0; k < Items; ++k) {
            if (inside[k]) to[targets[k]] = read[k];
        }
        validate_id(layout.ids, highest_of(ids), reporter);
    }
};

template <int Bytes, int Items>
struct FlatGatherKernel {
    static constexpr int threads = Items == 1 ? 512 : 256;
    static constexpr int registers = Bytes < 16 ? 32 : 0;

    int block_size;
    Divisor width;
    SmallLayout<RawVector<Bytes>> layout;
    Reporter reporter;

    OPS_DEVICE void operator()() const {
        const int first = first_vector(block_index());
        const auto row = [&](int k) { return width.divide(first + k * threads); };
        const auto column = [&](int k) { return width.remainder(first + k * threads); };
        if (row(0) >= layout.rows) return;

        Array<typename SmallLayout<RawVector<Bytes>>::Id, Items> ids;
        OPS_UNROLL
        for (int k = 0; k < Items; ++k) {
            if (row(k) < layout.rows) ids[k] = layout.id_at(row(k));
        }
        Array<RawVector<Bytes>, Items> read{};
        bool drops = false;
        OPS_UNROLL
        for (int k = 0; k < Items; ++k) {
            drops |= !layout.keeps(ids[k]);
            if (layout.keeps(ids[k])) {
                copy_vector<Items>(read[k], *layout.of_segments.at(ids[k].low, column(k)));
            }
        }
        OPS_UNROLL
        for (int k = 0; k < Items; ++k) {
            if (row(k) < layout.rows) *layout.of_ids.at(row(k), column(k)) = read[k];
        }
        if (drops) [[unlikely]] {
            validate();
        }
    }

  private:
    OPS_DEVICE int first_vector(std::uint32_t block) const {
        return static_cast<int>(block) * (block_size * Items) + thread_index();
    }

    /// Reads the thread's ids again, so that nothing holds a register while the data moves.
    OPS_DEVICE void validate() const {
        if (!layout.id_memory().validates_each()) return;
        const int first = first_vector(opaque(block_index()));
        OPS_NO_UNROLL
        for (int k = 0; k < Items; ++k) {
            const int row = width.divide(first + k * threads);
            if (row >= layout.rows) break;
            validate_id(layout.id_memory(), layout.value_of(layout.id_at(row)), reporter);
        }
    }
};

}  // namespace ops::detail
