// An all-reduce within a tile: every thread receives the total of its line, with the same bits.
// Each form holds one barrier, and needs another before it is called again with the same monoid.
#pragma once

#include "ops/backend/shuffles.hpp"
#include "ops/tile/tile.hpp"

namespace ops::detail {

/// Merges the totals of the threads of a line, in order.
template <class M, LineTile Tile>
OPS_DEVICE typename M::State reduce_tile(const Tile& tile, typename M::State total) {
    constexpr bool is_row = requires { tile.segment(true); };
    const ThreadCoord coord = tile.coord();
    int stride = 1;
    if constexpr (is_row) {
        // A segmented reduction by shuffles, for the first lane that the line has in each wave.
        const int reach = clamp_count(tile.segment(true).reach, wave_size() - 1 - lane_index());
        OPS_NO_UNROLL
        for (int distance = 1; distance < coord.threads && distance < wave_size(); distance *= 2) {
            const auto later = shuffle_down_unclamped(total, distance);
            if (distance <= reach) total = M::merge(total, later);
        }
    } else {
        stride = tile.interleave();
    }
    auto& totals = shared<Array<typename M::State, Tile::threads>, M>();
    totals[thread_index()] = total;
    sync_block();

    const auto next = [&](int thread) {
        return (is_row ? thread | (wave_size() - 1) : thread) + stride;
    };
    const int first = thread_index() - coord.thread * stride;
    const int end = coord.valid ? first + coord.threads * stride : 0;
    total = totals[first];
    OPS_NO_UNROLL
    for (int thread = next(first); thread < end; thread = next(thread)) {
        total = M::merge(total, totals[thread]);
    }
    return total;
}

/// In a packed tile only a thread's first and last lines go on in other threads. Takes its totals
/// of those two, which are equal if it has no head flag, and returns those of the whole lines.
template <class M, BlockTile Tile>
OPS_DEVICE auto reduce_tile(const Tile& tile, Array<typename M::State, 2> ends) {
    auto& totals = shared<Array<decltype(ends), Tile::threads>, M>();
    const int own = thread_index();
    totals[own] = ends;
    sync_block();

    const auto line_total = [&](int first, int last) {
        auto total = totals[first][1];
        OPS_NO_UNROLL
        for (int next = first + 1; next <= last; ++next) total = M::merge(total, totals[next][0]);
        return total;
    };
    const ThreadSegment earlier = tile.segment(false);
    ends[1] =
        line_total(earlier.has_head ? own : own - earlier.reach, own + tile.segment(true).reach);
    if (!earlier.has_head) ends[0] = ends[1];
    if (earlier.has_head && earlier.reach > 0) ends[0] = line_total(own - earlier.reach, own);
    return ends;
}

}  // namespace ops::detail
