// Few wide rows, in one launch and without a sort. A block has one segment and some column tiles.
// Each logical warp lists the segment's rows for itself, by ballot-based stream compaction, so
// there is no block barrier. It then reduces them as in column_tile.hpp, with one task to a block.
//
//   lane = row % 32    0  1  2  3  4 ...
//   id is the segment  1  0  1  1  0        the list in shared memory: 0, 2, 3, ...
#pragma once

#include <cstdint>

#include "ops/core/match.hpp"
#include "ops/segment/kernel/column_tile.hpp"
#include "ops/segment/kernel/validate.hpp"

namespace ops::detail {

/// One thread may have to add them all, in batches, which stays within the error bound.
inline constexpr int max_searched_rows = 512;
static_assert(max_searched_rows <= validation_tile);

struct alignas(2 * rows_in_flight) RowBatch : Array<std::uint16_t, rows_in_flight> {};

/// An iterator over one segment's rows, which it lists in shared memory.
class ListedRows {
  public:
    using List = Array<RowBatch, max_searched_rows / rows_in_flight>;

    /// Every lane of the wave must make the call.
    OPS_DEVICE ListedRows(const SegmentIds& ids, std::int64_t segment, List& list)
        : next_(list.items) {
        constexpr int items = 4;
        const int count = static_cast<int>(ids.count());
        OPS_NO_UNROLL
        for (int first = warp_lane(); first - warp_lane() < count; first += items * min_wave_size) {
            const auto rows = generate_array<items>(
                [&](int k) { return clamp_count(first + k * min_wave_size, count - 1); });
            const auto read = ids.at(rows);
            OPS_UNROLL
            for (int k = 0; k < items; ++k) {
                met_large_id_ |= read[k] >= ids.segments;
                const bool belongs = read[k] == segment && first + k * min_wave_size < count;
                const std::uint32_t found = warp_ballot(belongs);
                if (belongs) {
                    const int at = left_ + warp_rank(found);
                    const auto row = static_cast<std::uint16_t>(rows[k]);
                    list[at / rows_in_flight][at % rows_in_flight] = row;
                }
                left_ += count_bits(found);
            }
        }
        met_large_id_ = warp_ballot(met_large_id_) != 0;
        sync_wave();
    }

    OPS_DEVICE int left() const { return left_; }
    OPS_DEVICE bool met_large_id() const { return met_large_id_; }

    OPS_DEVICE Array<int, rows_in_flight> next() {
        const RowBatch listed = *next_++;
        left_ -= rows_in_flight;
        return generate_array<rows_in_flight>([&](int d) { return int{listed[d]}; });
    }

  private:
    const RowBatch* next_;
    int left_ = 0;
    bool met_large_id_ = false;
};

template <class M, class T, class Unit>
struct SearchKernel {
    static constexpr int threads = segment_threads;
    using Reduce = ColumnTileReduce<M, T, Unit>;
    static constexpr int registers = Reduce::register_budget(64, 80, 80);

    SegmentThreadMap map;  // of one row
    Divisor segments;
    int tiles_per_block;
    SegmentLayout layout;
    Reporter reporter;

    OPS_DEVICE void operator()() const {
        const int block = static_cast<int>(block_index());
        const int segment = segments.remainder(block);
        const std::int64_t first_tile = std::int64_t{segments.divide(block)} * tiles_per_block;
        auto& lists = shared<Array<ListedRows::List, threads / min_wave_size>>();
        const ListedRows rows(layout.ids, segment, lists[logical_warp_index()]);
        OPS_NO_UNROLL
        for (int i = 0; i < tiles_per_block; ++i) {
            const Reduce tile(layout, map, first_tile + i);
            tile.template store_results<T>(tile.reduce(rows), segment);
        }
        if (block == 0 && (rows.met_large_id() || layout.ids.is_planned())) [[unlikely]] {
            validate_tile(layout.ids, map.threads_per_row(), reporter);
        }
    }
};

}  // namespace ops::detail
