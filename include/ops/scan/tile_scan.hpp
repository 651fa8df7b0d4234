// The exclusive scan of the threads' totals within a tile, segmented by line. Each form holds a
// barrier, and returns what `prefix_of` makes.
#pragma once

#include <cstdint>

#include "ops/scan/block_scan.hpp"
#include "ops/tile/tile.hpp"

namespace ops::detail {

/// Gives each scan of a kernel its own shared memory.
template <class M, Direction D>
struct ScanTag;

/// A monoid whose merges wait long for each other, and which has a `merge_all` for that. It matters
/// in tiles of many items, of which an SM holds too few to hide the wait.
template <class M>
concept SlowInSeries = requires { requires M::is_slow_in_series; };

/// Consecutive tiles of a line alternate between two buffers, so they need no barrier between them.
/// On AMD a second large buffer would cost resident blocks, so there they have the barrier.
template <class Storage, class M, Direction D, BlockTile Tile>
OPS_DEVICE Storage& scan_storage(const Tile& tile) {
    if constexpr (backend == Backend::hip && sizeof(Storage) > 3072) {
        sync_block();
        return shared<Storage, ScanTag<M, D>>();
    } else if constexpr (LineTile<Tile>) {
        return shared<Array<Storage, 2>, ScanTag<M, D>>()[tile.index_along() & 1];
    } else {
        return shared<Storage, ScanTag<M, D>>();
    }
}

/// The totals of a column tile, a row for each thread of a line. The rows are padded against bank
/// conflicts.
template <class M, class Tile>
using ColumnTotals = Array<typename M::State, Tile::threads + Tile::Plan::most_threads_per_line>;

/// For columns of many threads: the totals are transposed, so that a logical warp scans each line.
template <class M, Direction D, class Tile>
OPS_DEVICE typename M::State scan_transposed(const Tile& tile, typename M::State total,
                                             ColumnTotals<M, Tile>& totals) {
    const ThreadCoord& own = tile.coord();
    const int pitch = tile.interleave() + 1;
    totals[own.thread * pitch + own.line] = total;
    sync_block();
    const int lane = thread_index() & (own.threads - 1);
    auto& taken = totals[lane * pitch + thread_index() * tile.interleave() / Tile::threads];
    taken = scan_lanes<M, D>(taken, scan_order<D>(lane, own.threads), own.threads - 2);
    sync_block();
    if (scan_order<D>(own.thread, own.threads) == 0) return M::identity();
    return totals[(own.thread + (D == Direction::forward ? -1 : 1)) * pitch + own.line];
}

template <class M, Direction D, BlockTile Tile>
OPS_DEVICE auto scan_tile(const Tile& tile, typename M::State total) {
    if constexpr (requires { tile.segment(false); }) {
        const ThreadSegment segment = tile.segment(D == Direction::backward);
        constexpr bool at_once = SlowInSeries<M> && Tile::items >= 32;
        return scan_threads<M, D, Tile::threads, at_once>(
            total, segment, scan_storage<WaveTotals<M, Tile::threads>, M, D>(tile));
    } else {
        auto& totals = scan_storage<ColumnTotals<M, Tile>, M, D>(tile);
        if constexpr (!Monotone<M>) {
            constexpr bool is_slow = sizeof(total) > 8 || (SlowInSeries<M> && Tile::items >= 16);
            constexpr int few = is_slow ? 4 : 8;
            if (tile.coord().threads > few) return scan_transposed<M, D>(tile, total, totals);
        }
        // Of a few threads, each merges the earlier totals itself.
        totals[thread_index()] = total;
        sync_block();
        const int back = D == Direction::forward ? -tile.interleave() : tile.interleave();
        auto prefix = M::identity();
        OPS_NO_UNROLL
        for (int i = scan_order<D>(tile.coord().thread, tile.coord().threads); i > 0; --i) {
            prefix = M::merge(prefix, totals[thread_index() + i * back]);
        }
        return prefix_of<M>(prefix, M::merge(prefix, total));
    }
}

/// A forward scan that also restarts at the caller's `flags`: bit i for item i, bit 0 included.
/// `total` is that of the items from the last head on, whether the tile's or the caller's.
template <class M, BlockTile Tile>
OPS_DEVICE typename M::State scan_tile(const Tile& tile, typename M::State total,
                                       std::uint32_t flags) {
    static_assert(Tile::items <= 32, "the head flags are bits of one word");
    const auto prefix =
        scan_tile<Segmented<M, false>, Direction::forward>(tile, {total, flags != 0});
    return (flags & 1) != 0 ? M::identity() : prefix.value;
}

}  // namespace ops::detail
