// Merges the states of a row's spans, and gives every thread of the row the total.
//
// The spans of a tile meet in shared memory, where a logical warp merges them by shuffles. If the
// row has more tiles, each block publishes its tile's state and waits for the others, with its own
// items still in registers, so memory is read once. Nothing says that those blocks are running. So
// the wait has a limit, after which the block works out a missing state itself: the *decoupled
// fallback* of Smith, Levien and Owens. That gives the same bits.
#pragma once

#include <cstdint>

#include "ops/reduce/wave_reduce.hpp"
#include "ops/tile/span.hpp"
#include "ops/tile/tile_status.hpp"

namespace ops::detail {

template <class M, class Tile>
struct RowReduce {
    using State = typename M::State;

    /// About 40 µs of polls on an H100.
    static constexpr int full_patience = 64;
    static constexpr int most_tiles_per_lane = Tile::most_lanes > 1 ? 2 : 4;

    int log2_lanes = 0;                     // that merge a row
    int tiles = 1;                          // in a row, if they wait for each other
    TileStatus<State>* statuses = nullptr;  // [row][tile]

    /// A span of several lanes has its row to itself in the block, if there are others.
    static int lanes_for(const SpanMap& map) {
        return Tile::most_lanes > 1 ? min_wave_size : map.warps;
    }

    /// Replaces the state of a span with that of the tile's part of its row, or of all `tiles`.
    /// Returns -1, or else a tile that has not published after so many polls, and then no state.
    OPS_DEVICE int operator()(const typename Tile::Plan& plan, const Tile& tile, int across,
                              int along, int patience, State& state) const {
        const int warps = plan.map.warps;
        if (warps == 1) return -1;
        auto& [spans, totals, missing] = shared<Storage, Storage>();
        const SpanCoord own = tile.coord();
        if (own.lane == 0) spans[own.line * warps + own.warp] = state;
        sync_block();

        const int merging = plan.tiling.lines << log2_lanes;
        if (thread_index() - lane_index() < merging) {
            const int line = thread_index() >> log2_lanes;
            const int lane = thread_index() & (lanes() - 1);
            const bool is_merging = thread_index() < merging;
            State total = is_merging && lane < warps ? spans[line * warps + lane] : M::identity();
            total = reduce_lanes<M>(total, warps);
            if (tiles > 1) {
                const std::int64_t row = std::int64_t{across} * plan.tiling.lines + line;
                const bool exists = is_merging && tile.line() - own.line + line < plan.lines.count;
                const int late = exchange(exists ? row : -1, lane, along, patience, total);
                if (lane_index() == 0) missing[wave_index()] = late;
            }
            if (is_merging && lane == 0) totals[line] = total;
        }
        sync_block();

        state = totals[own.line];
        int late = -1;
        OPS_NO_UNROLL
        for (int wave = 0; tiles > 1 && wave * wave_size() < merging && late < 0; ++wave) {
            late = missing[wave];
        }
        return late;
    }

  private:
    static constexpr int most_spans = Tile::threads / Tile::most_lanes;

    struct Storage {
        Array<State, most_spans> spans;
        Array<State, most_spans / 2> totals;
        Array<int, Tile::threads / min_wave_size> missing;
    };

    OPS_DEVICE int lanes() const { return 1 << log2_lanes; }

    /// Publishes the first lane's `total`, and leaves the row's there. The result is the wave's.
    OPS_DEVICE int exchange(std::int64_t row, int lane, int along, int patience,
                            State& total) const {
        if (row >= 0 && lane == 0) statuses[row * tiles + along].publish(total);
        sync_wave();
        total = M::identity();
        int late = -1;
        OPS_NO_UNROLL
        for (int other = lane; row >= 0 && other < tiles && late < 0;) {
            State state;
            if (statuses[row * tiles + other].poll(state)) {
                total = M::merge(total, state);
                other += lanes();
            } else if (patience-- > 0) {
                back_off();
            } else {
                late = other;
            }
        }
        total = reduce_lanes<M>(total, tiles < lanes() ? tiles : lanes());
        const std::uint64_t votes = ballot(late >= 0);
        if (votes == 0) return -1;
        const auto low = static_cast<std::uint32_t>(votes);
        const auto high = static_cast<std::uint32_t>(votes >> 32);
        return shuffle_from(late, low != 0 ? lowest_bit(low) : 32 + lowest_bit(high));
    }
};

}  // namespace ops::detail
