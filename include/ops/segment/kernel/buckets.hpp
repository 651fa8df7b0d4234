// Many narrow rows, in two launches and without atomics on device memory. The output is dealt out
// to *buckets*, each of which fits a block's fixed-point bins. They take turns at *granules* of 8
// elements, which spreads skewed ids and still stores whole sectors.
//
// `MultisplitKernel` groups each tile of terms (runs.hpp) by bucket, within the tile's own part of
// the workspace, so no block needs another's counts. `BucketKernel` then reduces one bucket, from
// its span in every tile. Integer sums do not depend on order, so the multisplit is not stable.
//
//   tile 0   A A B C C C      starts   A 0 0
//   tile 1   A B B B B C               B 2 1
//                                      C 3 5
//                                        6 6
#pragma once

#include <cstdint>

#include "ops/core/match.hpp"
#include "ops/scan/block_scan.hpp"
#include "ops/segment/kernel/fixed_point.hpp"

namespace ops::detail {

struct alignas(8) BucketTerm {
    int bin;
    float value;
};

struct Buckets {
    static constexpr int threads = 512;
    static constexpr int items = 8;
    static constexpr int tile_size = threads * items;
    static constexpr int max_count = 3584;
    static constexpr int capacity = 3584;  // of a bucket, in elements of the output

    static constexpr int log2_granule = 3;
    static constexpr int granule = 1 << log2_granule;

    using Scan = BlockScan<reduce::Add, int, threads>;

    Divisor count;
    int tiles;
    BucketTerm* terms;      // `tile_size` for each tile
    std::uint16_t* starts;  // `count` + 1 rows of `tiles`

    /// An element of the output is counted through the columns and then the segments.
    OPS_DEVICE int bucket_of(int element) const { return count.remainder(element >> log2_granule); }

    OPS_DEVICE int bin_of(int element) const {
        return count.divide(element >> log2_granule) << log2_granule | in_granule(element);
    }

    OPS_DEVICE int element_of(int bucket, int bin) const {
        return ((bin >> log2_granule) * count.value() + bucket) << log2_granule | in_granule(bin);
    }

    OPS_DEVICE static int in_granule(int index) { return index & (granule - 1); }

    OPS_DEVICE std::uint16_t& start(int bucket, int tile) const {
        return starts[bucket * tiles + tile];
    }
};

template <class Format, class Reader>
struct MultisplitKernel {
    static constexpr int threads = Buckets::threads;
    static constexpr int items = Buckets::items;
    static constexpr int registers = 64;

    Buckets buckets;
    Divisor width;
    Reader reader;

    OPS_DEVICE void operator()() const {
        auto& storage = shared<Storage, MultisplitKernel>();
        Counts& counts = storage.counts;
        const int tile = static_cast<int>(block_index());
        OPS_NO_UNROLL
        for (int i = thread_index(); i <= buckets.count.value(); i += threads) counts[i] = 0;
        const auto terms = load(tile * threads + thread_index());
        sync_block();

        // 1. Count the terms of each bucket, which ranks them.
        const auto bucket_of = [&](int d) {
            return terms.keys[d] >= 0 ? buckets.bucket_of(terms.keys[d]) : -1;
        };
        const auto ranks = generate_array<items>([&](int d) { return rank(counts, bucket_of(d)); });
        sync_block();

        // 2. Scan the counts into starts.
        scan_counts(counts, storage.scan, tile);
        sync_block();

        // 3. Scatter the terms to shared memory, and store them coalesced.
        OPS_UNROLL
        for (int d = 0; d < items; ++d) {
            if (terms.keys[d] < 0) continue;
            storage.staged[counts[bucket_of(d)] + ranks[d]] = {buckets.bin_of(terms.keys[d]),
                                                               terms.values[d]};
        }
        sync_block();
        BucketTerm* output = buckets.terms + tile * Buckets::tile_size;
        const int total = counts[buckets.count.value()];
        OPS_UNROLL
        for (int d = 0; d < items; ++d) {
            const int i = d * threads + thread_index();
            if (i < total) output[i] = storage.staged[i];
        }
    }

  private:
    using Counts = Array<int, Buckets::max_count + 1>;

    struct Storage {
        Array<BucketTerm, Buckets::tile_size> staged;
        Counts counts;
        Buckets::Scan::Storage scan;
    };

    /// The terms of the launch's `thread`, keyed by their elements of the output.
    OPS_DEVICE KeyedItems<int, float, items> load(int thread) const {
        const int first = width.divide(thread) * items;
        const int column = width.remainder(thread);
        if (first >= reader.layout.ids.count()) {
            return {generate_array<items>([](int /*d*/) { return -1; }), {}};
        }
        auto terms = reader.template read<int>(first, column);
        if constexpr (Format::reduces_runs) {
            terms.reduce_runs([](float a, float b) { return a + b; });
        }
        OPS_UNROLL
        for (int& key : terms.keys.items) key = key >= 0 ? key * width.value() + column : -1;
        return terms;
    }

    /// Neighbouring lanes of one bucket, as in a wide row or under sorted ids, share one atomic.
    OPS_DEVICE static int rank(Counts& counts, int bucket) {
        const bool is_head = shuffle_up(bucket, 1) != bucket || warp_lane() == 0;
        const std::uint32_t heads = warp_ballot(is_head);
        const std::uint32_t later = heads & ~1U << warp_lane();
        const int length = (later != 0 ? lowest_bit(later) : min_wave_size) - warp_lane();
        const int first = is_head && bucket >= 0 ? add_atomic(&counts[bucket], length) : 0;
        const int distance = warp_lane() - highest_bit(heads ^ later);
        return shuffle_from(first, lane_index() - distance) + distance;
    }

    OPS_DEVICE void scan_counts(Counts& counts, Buckets::Scan::Storage& scan, int tile) const {
        const int each = buckets.count.value() / threads + 1;
        const int first = thread_index() * each;
        const int end = first + clamp_count(buckets.count.value() + 1 - first, each);
        int total = 0;
        OPS_NO_UNROLL
        for (int i = first; i < end; ++i) total += counts[i];
        int start = Buckets::Scan::exclusive(total, scan);
        OPS_NO_UNROLL
        for (int i = first; i < end; ++i) {
            const int count = counts[i];
            counts[i] = start;
            buckets.start(i, tile) = static_cast<std::uint16_t>(start);
            start += count;
        }
    }
};

/// Goes through the tiles in *groups* of one for each thread, and shares out a group's terms by a
/// load-balanced search. Before the bins could overflow, it folds them into states and starts
/// another round.
template <class Format, class Finisher>
struct BucketKernel {
    static constexpr int threads = Buckets::threads;
    static constexpr int items = 4;
    static constexpr int registers = 40;
    using M = typename Format::M;
    using Bins = FixedPointBins<Format, Buckets::capacity>;
    static constexpr int bins_per_thread = Buckets::capacity / threads;
    static constexpr int round_size = max_fixed_point_terms - threads * Buckets::tile_size;

    Buckets buckets;
    int elements;  // of the output
    Finisher finisher;

    OPS_DEVICE void operator()() const {
        auto& storage = shared<Storage, BucketKernel>();
        const auto element = [&](int bin) { return buckets.element_of(bucket(), bin); };
        auto earlier = generate_array<bins_per_thread>([](int /*k*/) { return M::identity(); });
        OPS_NO_UNROLL
        for (int tile = 0;;) {
            OPS_NO_UNROLL
            for (int bin = thread_index(); element(bin) < elements; bin += threads) {
                storage.bins.clear(bin);
            }
            tile = run_round(storage, tile);
            if (tile >= buckets.tiles) [[likely]] {
                break;
            }
            OPS_NO_UNROLL
            for (int bin = thread_index(); bin < Buckets::capacity; bin += threads) {
                shift_down(earlier, element(bin) < elements
                                        ? M::merge(earlier[0], storage.bins.state_of(bin))
                                        : earlier[0]);
            }
        }
        OPS_NO_UNROLL
        for (int bin = thread_index(); element(bin) < elements; bin += threads) {
            finisher.finish(element(bin), M::merge(shift_down(earlier, M::identity()),
                                                   storage.bins.state_of(bin)));
        }
    }

  private:
    using Items = KeyedItems<int, float, items>;

    /// A *position* counts through the bucket's terms in a group.
    struct Storage {
        Bins bins;
        Array<int, threads + 1> positions;  // of each tile's first
        Array<int, threads> shifts;         // from a tile's positions to its indices in `terms`
        Buckets::Scan::Storage scan;
    };

    OPS_DEVICE static int bucket() { return static_cast<int>(block_index()); }

    /// Both passes over the groups from tile `first` on. Returns the tile after them.
    OPS_DEVICE int run_round(Storage& storage, int first) const {
        int tile = first;
        Items held;
        OPS_NO_UNROLL
        for (int pass = 0; pass < 2; ++pass) {
            const bool is_listed = tile == first + threads;  // it is the only group
            tile = first;
            OPS_NO_UNROLL
            for (int count = 0; count < round_size && tile < buckets.tiles; tile += threads) {
                if (!is_listed) list_group(storage, tile);
                count += accumulate_group(storage, FixedPointPass{pass}, tile, is_listed, held);
                sync_block();
            }
        }
        return tile;
    }

    OPS_DEVICE void list_group(Storage& storage, int first_tile) const {
        const int tile = first_tile + thread_index();
        const int start = tile < buckets.tiles ? buckets.start(bucket(), tile) : 0;
        const int end = tile < buckets.tiles ? buckets.start(bucket() + 1, tile) : 0;
        if (tile + threads < buckets.tiles) prefetch(&buckets.start(bucket(), tile + threads));
        const int position = Buckets::Scan::exclusive(end - start, storage.scan);
        storage.positions[thread_index()] = position;
        storage.shifts[thread_index()] = tile * Buckets::tile_size + start - position;
        if (thread_index() == threads - 1) storage.positions[threads] = position + end - start;
        sync_block();
    }

    /// Returns the number of terms. If the group `repeats`, a thread that has one batch of it still
    /// `held` that.
    OPS_DEVICE int accumulate_group(Storage& storage, FixedPointPass pass, int first_tile,
                                    bool repeats, Items& held) const {
        const int count = storage.positions[threads];
        const int start = logical_warp_index() * min_wave_size * items + warp_lane();
        const bool is_held = repeats && start + threads * items >= count;
        OPS_NO_UNROLL
        for (int first = start; first < count; first += threads * items) {
            if (!is_held) {
                held = load(storage, clamp_count(buckets.tiles - first_tile, threads), first);
            }
            storage.bins.accumulate(pass, held);
        }
        return count;
    }

    /// The terms from position `first` on, striped over the logical warp.
    OPS_DEVICE Items load(const Storage& storage, int tiles, int first) const {
        const auto position = [&](int d) { return first + d * min_wave_size; };
        Array<int, items> found{};
        OPS_NO_UNROLL
        for (int step = 1 << highest_bit(static_cast<std::uint32_t>((tiles - 1) | 1)); step > 0;
             step >>= 1) {
            OPS_UNROLL
            for (int d = 0; d < items; ++d) {
                if (storage.positions[found[d] + step] <= position(d)) found[d] += step;
            }
        }
        Items terms;
        OPS_UNROLL
        for (int d = 0; d < items; ++d) {
            BucketTerm term{-1, 0};
            if (position(d) < storage.positions[threads]) {
                term = buckets.terms[storage.shifts[found[d]] + position(d)];
            }
            terms.keys[d] = term.bin;
            terms.values[d] = term.value;
        }
        return terms;
    }
};

}  // namespace ops::detail
