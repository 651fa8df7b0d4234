// Decoupled look-back through a tree of fixed shape. CUB's look-back stops at whichever inclusive
// prefix it finds first, so its order of additions depends on timing. Here a tile always reads the
// same nodes, as in a Fenwick tree: the bits are the same in every run, and a value goes through
// a number of roundings logarithmic in the length.
//
// The tiles of a line are the leaves. Each publishes the total of the largest subtree that ends
// with it, and reads as many subtrees at each level as that digit of its index says. With radix 4:
//
//     tile        0 1 2 3     4 5 6 7     8 9 10
//     publishes   0 1 2 0..3  4 5 6 4..7  8 9 10
//
// Tile 10, which is 22 in base 4, reads nodes 8 and 9 at level 0, and nodes 3 and 7 at level 1.
//
// If a line has few tiles, and there are enough lines to hide a serial chain, the tree is *flat*: a
// node holds the whole prefix in place of a subtree, and a look-back is one round of loads. Tile 7
// then publishes 0..7, and tile 10 reads nodes 7, 8 and 9.
#pragma once

#include <algorithm>
#include <cstdint>

#include "ops/scan/wave_scan.hpp"
#include "ops/tile/tile.hpp"
#include "ops/tile/tile_status.hpp"

namespace ops::detail {

/// Which threads of a block look back. Each line of the tile has a logical warp, with a lane for
/// each sibling in the tree. A *group* is those logical warps, rounded up to whole waves. Group i
/// reads level i, so that the latencies overlap, and the last group all the levels that are left.
struct LookBackThreads {
    int log2_radix = 0;  // and so of the lanes in a logical warp
    int log2_group_size = 0;
    int groups = 0;
    int levels = 0;
    bool is_flat = false;

    OPS_DEVICE auto preload(auto load) const {
        return load(log2_radix, log2_group_size, groups, levels);
    }

    LookBackThreads() = default;

    /// A sum `in_series` is rounded once for each tile of a flat tree, and any other once for each
    /// set of siblings. A batch-invariant tile that looks back has one line, so it is never flat.
    LookBackThreads(const Tiling& tiling, int threads, bool in_series) {
        const int log2_lines = log2_ceil(tiling.lines);
        log2_radix = std::min(log2_ceil(threads + 1) - 1 - log2_lines, log2_ceil(min_wave_size));
        log2_group_size = std::max(log2_lines + log2_radix, log2_ceil(max_wave_size));
        is_flat = tiling.lines > 1 && tiling.across >= 32 &&
                  tiling.along <= (in_series ? 64 : 32 << log2_radix);
        levels = is_flat ? 1 : ceil_div(log2_ceil(tiling.along), log2_radix);
        groups = std::min(levels, threads >> log2_group_size);
    }

    OPS_DEVICE int group() const { return thread_index() >> log2_group_size; }
    OPS_DEVICE int in_group() const { return thread_index() - (group() << log2_group_size); }
    OPS_DEVICE int line_in_tile() const { return in_group() >> log2_radix; }
    OPS_DEVICE bool is_first_lane() const { return line_in_tile() << log2_radix == in_group(); }
};

/// The trees of all lines. Every lane of a wave must make each call, and a logical warp without a
/// line passes `line` < 0. States are taken from, and returned in, its first lane.
template <class M>
struct LookBackTree {
    using State = typename M::State;

    TileStatus<State>* nodes = nullptr;  // [tile][line]; the last tile has no reader and no node
    std::int64_t lines = 0;
    int log2_radix = 0;
    bool is_flat = false;

    OPS_DEVICE auto preload(auto load) const { return load(nodes, lines, log2_radix, is_flat); }

    LookBackTree() = default;
    LookBackTree(TileStatus<State>* first, std::int64_t count, const LookBackThreads& readers)
        : nodes(first), lines(count), log2_radix(readers.log2_radix), is_flat(readers.is_flat) {}

    /// Publishes a tile's node, given its aggregate. It waits only for the subtrees below the node.
    OPS_DEVICE void publish(std::int64_t line, int tile, State total) const {
        OPS_NO_UNROLL
        for (int level = 0; digit(tile, level) == last_digit() && !is_cut_off(line, total);
             ++level) {
            total = M::merge(earlier_siblings(line, tile, level), total);
            if (is_flat) break;
        }
        if (lane() == 0 && line >= 0) node(tile, line).publish(total);
    }

    OPS_DEVICE void wait_for(std::int64_t line, int tile) const { node(tile, line).wait(); }

    /// The part of a tile's prefix from levels `first` up to `end`. Higher ones are earlier.
    OPS_DEVICE State look_back(std::int64_t line, int tile, int first, int end) const {
        State prefix = M::identity();
        OPS_NO_UNROLL
        for (int level = first; level < end; ++level) {
            prefix = M::merge(earlier_siblings(line, tile, level), prefix);
            if (is_cut_off(line, prefix)) break;
        }
        return prefix;
    }

    /// Whether a head flag makes earlier tiles count for nothing, in every line of the wave.
    OPS_DEVICE bool is_cut_off([[maybe_unused]] std::int64_t line,
                               [[maybe_unused]] State later) const {
        if constexpr (HasHeadFlags<M>) {
            return ballot(lane() == 0 && line >= 0 && later.has_head == 0) == 0;
        } else {
            return false;
        }
    }

  private:
    OPS_DEVICE int last_digit() const { return (1 << log2_radix) - 1; }
    OPS_DEVICE int lane() const { return lane_index() & last_digit(); }
    OPS_DEVICE int digit(int tile, int level) const {
        return tile >> level * log2_radix & last_digit();
    }

    OPS_DEVICE TileStatus<State>& node(int tile, std::int64_t line) const {
        return nodes[tile * lines + line];
    }

    /// The total of the subtrees at one level that come before the tile's own.
    OPS_DEVICE State earlier_siblings(std::int64_t line, int tile, int level) const {
        const int shift = level * log2_radix;
        const int count = digit(tile, level) + (is_flat && tile > last_digit() ? 1 : 0);
        State total = M::identity();
        if (lane() < count && line >= 0) {
            total = node((((tile >> shift) - count + lane() + 1) << shift) - 1, line).wait();
        }
        if constexpr (Monotone<M>) {
            return in_series(total, count);
        } else {
            OPS_NO_UNROLL
            for (int distance = 1; distance < count; distance *= 2) {
                total = M::merge(total, shuffle_down_unclamped(total, distance));
            }
            return total;
        }
    }

    /// A monotone sum adds in series, so that the next tile's sum is this one's plus one term.
    OPS_DEVICE static State in_series(State own, int count) {
        constexpr int batch = 4;
        State total = M::identity();
        OPS_NO_UNROLL
        for (int first = 0; first < count; first += batch) {
            OPS_UNROLL
            for (int i = 0; i < batch; ++i) {
                const State next = shuffle_down_unclamped(own, first + i);
                if (first + i < count) total = M::merge(total, next);
            }
        }
        return total;
    }
};

}  // namespace ops::detail
