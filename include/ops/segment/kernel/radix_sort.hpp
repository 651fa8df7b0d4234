// One pass of a least-significant-digit radix sort of a plan's keys, by reduce-then-scan: count the
// digits of each block's even share, scan those counts, and scatter. Digits have up to 10 bits, so
// two passes sort a million segments. The first pass packs the keys as it reads the ids.
//
// A tile is warp-striped. With 2 items:
//
//   key of the tile   0 ... 31 32 ... 63 | 64 ... 95
//   thread            0 ... 31  0 ... 31 | 32 ... 63
#pragma once

#include <cstdint>

#include "ops/core/match.hpp"
#include "ops/scan/block_scan.hpp"
#include "ops/segment/kernel/order.hpp"
#include "ops/segment/kernel/validate.hpp"

namespace ops::detail {

/// What the three kernels share. There are fewer than 2^30 ids.
template <class Word>
struct RadixPass {
    static constexpr int threads = 512;
    static constexpr int items = 10;  // at most
    static constexpr int max_digit_bits = 10;
    static constexpr int max_digits = 1 << max_digit_bits;
    static constexpr int max_blocks = threads - 1;

    using Scan = BlockScan<reduce::Add, int, threads>;
    using Keys = Array<Word, items>;

    int rows, blocks;
    int share, tile_size;  // multiples of `threads`
    int row_bits, first_bit, digits;
    const Word* from;  // null in the first pass
    Word* to;
    int* counts;  // for each digit, that of each block and then their total
    SegmentIds ids;

    OPS_DEVICE int& count(int digit, int block) const {
        return counts[digit * (blocks + 1) + block];
    }
    OPS_DEVICE int digit_of(Word key) const {
        return static_cast<int>(key >> first_bit) & (digits - 1);
    }

    /// Calls `action(tile)` with the positions of each tile of the block's share.
    template <class Action>
    OPS_DEVICE void for_each_tile(const Action& action) const {
        const int start = static_cast<int>(block_index()) * share;
        const int end = start + clamp_count(rows - start, share);
        OPS_NO_UNROLL
        for (int first = start; first < end; first += tile_size) {
            action(Range{first, first + clamp_count(end - first, tile_size)});
        }
    }

    /// The positions of the thread's items, which lie a logical warp apart.
    OPS_DEVICE Range own_part(Range tile) const {
        const int size = tile_size / (threads / min_wave_size);
        const int first = tile.first + logical_warp_index() * size;
        return {first + warp_lane(), first + clamp_count(tile.end - first, size)};
    }

    /// Items past the end of the part have no meaning. It raises `highest` to any id that it reads.
    OPS_DEVICE Keys load(Range part, std::int64_t& highest) const {
        const auto position = [&](int d) { return part.first + d * min_wave_size; };
        const auto exists = [&](int d) { return position(d) < part.end; };
        if (from != nullptr) {
            return load_if<items>(exists, [&](int d) { return from[position(d)]; });
        }
        const auto read =
            ids.at(generate_array<items>([&](int d) { return exists(d) ? position(d) : 0; }));
        highest = higher(highest, highest_of(read));
        return generate_array<items>([&](int d) {
            return (ids.keeps(read[d]) ? read[d] : ids.segments) << row_bits | position(d);
        });
    }
};

/// In the first pass it also validates the ids, and copies them to a caller's plan.
template <class Word>
struct RadixCountKernel {
    using Pass = RadixPass<Word>;
    static constexpr int threads = Pass::threads;
    static constexpr int registers = 64;

    PlanCopy copy;
    Pass pass;
    Reporter reporter;

    OPS_DEVICE void operator()() const {
        auto& counts = shared<Array<int, Pass::max_digits>, RadixCountKernel>();
        for (int digit = thread_index(); digit < pass.digits; digit += threads) counts[digit] = 0;
        sync_block();
        std::int64_t highest = -1;
        pass.for_each_tile([&](Range tile) {
            const Range part = pass.own_part(tile);
            const auto keys = pass.load(part, highest);
            if (copy.header != nullptr && pass.from == nullptr) copy_ids(tile);
            OPS_UNROLL
            for (int d = 0; d < Pass::items; ++d) {
                if (part.first + d * min_wave_size >= part.end) break;
                add_atomic(&counts[pass.digit_of(keys[d])], 1);
            }
        });
        sync_block();
        for (int digit = thread_index(); digit < pass.digits; digit += threads) {
            pass.count(digit, static_cast<int>(block_index())) = counts[digit];
        }
        validate_id(pass.ids, highest, reporter);
    }

  private:
    OPS_DEVICE void copy_ids(Range tile) const {
        OPS_NO_UNROLL
        for (int row = tile.first + thread_index(); row < tile.end; row += threads) {
            copy.keep(pass.ids, pass.rows, row, pass.ids.at(row));
        }
    }
};

/// A block scans the counts of one digit.
template <class Word>
struct RadixScanKernel {
    using Pass = RadixPass<Word>;
    static constexpr int threads = Pass::threads;

    Pass pass;

    OPS_DEVICE void operator()() const {
        const auto digit = static_cast<int>(block_index());
        const int block = thread_index();
        const int before =
            Pass::Scan::exclusive(block < pass.blocks ? pass.count(digit, block) : 0,
                                  shared<typename Pass::Scan::Storage, RadixScanKernel>());
        if (block <= pass.blocks) pass.count(digit, block) = before;
    }
};

/// Thread t keeps the books of digits 2t and 2t + 1.
template <class Word>
struct RadixScatterKernel {
    using Pass = RadixPass<Word>;
    static constexpr int threads = Pass::threads;
    static constexpr int items = Pass::items;
    static constexpr int warps = threads / min_wave_size;
    static constexpr int registers = 64;
    static_assert(Pass::max_digits == 2 * threads);

    Pass pass;

    OPS_DEVICE void operator()() const {
        auto& storage = shared<Storage, RadixScatterKernel>();
        Array<int, 2> next = first_places(storage);
        pass.for_each_tile([&](Range tile) {
            const Range part = pass.own_part(tile);
            std::int64_t unused = 0;
            const auto keys = pass.load(part, unused);
            const auto exists = [&](int d) { return part.first + d * min_wave_size < part.end; };

            // 1. Rank the keys within each logical warp, by match mask.
            sync_block();
            Counters& own = storage.counters[logical_warp_index()];
            OPS_UNROLL
            for (int k = 0; k < threads / min_wave_size; ++k) {
                own[k * min_wave_size + warp_lane()] = {};
            }
            sync_wave();
            Array<int, items> places{};
            OPS_UNROLL
            for (int d = 0; d < items; ++d) {
                if (d * threads >= pass.tile_size) break;
                places[d] = rank(own, pass.digit_of(keys[d]), exists(d));
            }
            sync_block();

            // 2. Scan the counters into places in the tile.
            scan_counters(storage, next);
            sync_block();
            OPS_UNROLL
            for (int d = 0; d < items; ++d) places[d] += counter(own, pass.digit_of(keys[d]));
            sync_block();

            // 3. Sort the tile in shared memory, so that each digit's keys are stored coalesced.
            OPS_UNROLL
            for (int d = 0; d < items; ++d) {
                if (exists(d)) storage.sorted[places[d]] = keys[d];
            }
            sync_block();
            OPS_UNROLL
            for (int d = 0; d < items; ++d) {
                const int place = d * threads + thread_index();
                if (place >= tile.end - tile.first) break;
                const Word key = storage.sorted[place];
                pass.to[storage.shifts[pass.digit_of(key)] + place] = key;
            }
        });
    }

  private:
    struct alignas(4) CounterPair : Array<std::uint16_t, 2> {};
    using Counters = Array<CounterPair, threads>;  // of a logical warp

    struct Storage {
        union {
            Array<Counters, warps> counters;
            Array<Word, threads * items> sorted;
        };
        Array<int, Pass::max_digits> shifts;  // from a digit's places in the tile to those in `to`
        typename Pass::Scan::Storage scan;
    };

    OPS_DEVICE static std::uint16_t& counter(Counters& counters, int digit) {
        return counters[digit >> 1][digit & 1];
    }

    /// Where the block's first key of each of the thread's digits goes.
    OPS_DEVICE Array<int, 2> first_places(Storage& storage) const {
        const auto counts_of = [&](int block) {
            return load_if<2>([&](int k) { return 2 * thread_index() + k < pass.digits; },
                              [&](int k) { return pass.count(2 * thread_index() + k, block); });
        };
        const auto totals = counts_of(pass.blocks);
        const auto before = counts_of(static_cast<int>(block_index()));
        const int start = Pass::Scan::exclusive(totals[0] + totals[1], storage.scan);
        return {{start + before[0], start + totals[0] + before[1]}};
    }

    OPS_DEVICE static int rank(Counters& counters, int digit, bool exists) {
        const std::uint32_t mask = match_any<Pass::max_digit_bits>(digit, exists);
        const int before = counter(counters, digit);
        sync_wave();
        if (is_leader(mask)) {
            counter(counters, digit) = static_cast<std::uint16_t>(before + count_bits(mask));
        }
        sync_wave();
        return before + warp_rank(mask);
    }

    /// Both counters of a pair are added at once, as one word. It moves `next` past the tile.
    OPS_DEVICE static void scan_counters(Storage& storage, Array<int, 2>& next) {
        const auto word_of = [&](int warp) {
            return bit_cast<int>(storage.counters[warp][thread_index()]);
        };
        int totals = 0;
        OPS_UNROLL
        for (int warp = 0; warp < warps; ++warp) totals += word_of(warp);
        const int low = totals & 0xffff;
        const int high = totals >> 16;
        const int start = Pass::Scan::exclusive(low + high, storage.scan);
        int starts = start | (start + low) << 16;
        OPS_UNROLL
        for (int warp = 0; warp < warps; ++warp) {
            const int counts = word_of(warp);
            storage.counters[warp][thread_index()] = bit_cast<CounterPair>(starts);
            starts += counts;
        }
        storage.shifts[2 * thread_index()] = next[0] - start;
        storage.shifts[2 * thread_index() + 1] = next[1] - (start + low);
        next = {{next[0] + low, next[1] + high}};
    }
};

}  // namespace ops::detail
