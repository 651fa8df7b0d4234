// Verifies that ids are sorted, and takes the padding out from among them, by reduce-then-scan.
//
// `IdSummaryKernel` reduces each block's ids. If the kept ones form a single ascending run, as they
// nearly always do, `CompactKernel` only notes where it lies. Otherwise it does a stream compaction
// into the keys of the plan, and reports any id out of order. The arrangement is blocked:
//
//   id of the tile    0 ...  7  8 ... 15
//   thread           t0 ... t0 t1 ... t1      t1 also loads id 7, to compare with
#pragma once

#include <cstdint>

#include "ops/reduce/functors.hpp"
#include "ops/scan/block_scan.hpp"
#include "ops/segment/kernel/validate.hpp"

namespace ops::detail {

/// What some ids hold, as a commutative monoid. Only those that name a segment count.
struct IdSummary {
    using State = IdSummary;

    std::int64_t kept;
    std::int64_t runs;     // ascending ones, which start among these ids
    std::int64_t first;    // the row at which the last of those runs starts, or 0
    std::int64_t highest;  // or 0

    OPS_DEVICE static State identity() { return {}; }
    OPS_DEVICE static State merge(State a, State b) {
        return {a.kept + b.kept, a.runs + b.runs, higher(a.first, b.first),
                higher(a.highest, b.highest)};
    }
};

/// The even share of both kernels: each block has the same number of consecutive tiles.
struct IdEvenShare {
    static constexpr int threads = 256;
    static constexpr int items = 8;
    static constexpr int tile = threads * items;
    static constexpr int max_blocks = 512;  // each block of the second kernel reads every summary

    /// The id before a thread's first row, and then its own. Rows that do not exist have -1.
    using Window = Array<std::int64_t, items + 1>;

    SegmentIds ids;
    std::int64_t share;  // the ids of a block
    int blocks;
    IdSummary* summaries;

    /// There is at least one id.
    static IdEvenShare of(const SegmentIds& ids, void* workspace) {
        const auto share = ceil_div<std::int64_t>(ids.count(), max_blocks * tile) * tile;
        return {ids, share, static_cast<int>(ceil_div(ids.count(), share)),
                static_cast<IdSummary*>(workspace)};
    }

    /// Calls `action(row, window)` for each of the block's tiles, on all threads alike.
    template <class Action>
    OPS_DEVICE void for_each_tile(const Action& action) const {
        const std::int64_t first = block_index() * share;
        const std::int64_t last = first + share < ids.count() ? first + share : ids.count();
        OPS_NO_UNROLL
        for (std::int64_t top = first; top < last; top += tile) {
            const std::int64_t row = top + thread_index() * items;
            const int own = clamp_count(last - row, items);
            const auto exists = [&](int k) { return k == 0 ? own > 0 && row > 0 : k <= own; };
            const auto read = ids.at(
                generate_array<items + 1>([&](int k) { return exists(k) ? row + k - 1 : 0; }));
            action(row, generate_array<items + 1>([&](int k) { return exists(k) ? read[k] : -1; }));
        }
    }

    OPS_DEVICE IdSummary summarise(std::int64_t row, const Window& read) const {
        int kept = 0;
        int runs = 0;
        int first = 0;
        std::int64_t highest = 0;
        OPS_UNROLL
        for (int k = 1; k <= items; ++k) {
            if (!ids.keeps(read[k])) continue;
            ++kept;
            highest = higher(highest, read[k]);
            if (read[k - 1] >= 0 && read[k - 1] <= read[k]) continue;
            ++runs;
            first = k - 1;
        }
        return {kept, runs, runs > 0 ? row + first : 0, highest};
    }

    /// Every thread gets the result.
    OPS_DEVICE static IdSummary block_reduce(IdSummary own) {
        auto& totals = shared<WaveTotals<IdSummary, threads>, IdEvenShare>();
        return reduce_waves<IdSummary, threads>(reduce_lanes<IdSummary>(own, max_wave_size), 0,
                                                threads / wave_size(), totals);
    }
};

template <class Word>
struct IdSummaryKernel {
    static constexpr int threads = IdEvenShare::threads;

    IdEvenShare input;
    Reporter reporter;

    OPS_DEVICE void operator()() const {
        IdSummary own{};
        std::int64_t highest = -1;
        input.for_each_tile([&](std::int64_t row, const auto& read) {
            own = IdSummary::merge(own, input.summarise(row, read));
            highest = higher(highest, highest_of(read));
        });
        const IdSummary total = IdEvenShare::block_reduce(own);
        if (thread_index() == 0) input.summaries[block_index()] = total;
        validate_id(input.ids, highest, reporter);
    }
};

template <class Word>
struct CompactKernel {
    static constexpr int threads = IdEvenShare::threads;

    IdEvenShare input;
    Word* keys;
    KeptRows* kept_rows;
    int row_bits;
    bool needs_keys;
    Reporter reporter;

    OPS_DEVICE void operator()() const {
        const IdSummary all = merge_summaries(input.blocks);
        const bool is_in_order = all.runs <= 1 && !needs_keys;
        if (block_index() == 0 && thread_index() == 0) {
            const std::int64_t first = is_in_order ? all.first : 0;
            *kept_rows = {first, first + all.kept, !is_in_order};
        }
        if (is_in_order) return;

        sync_block();
        const IdSummary earlier = merge_summaries(static_cast<int>(block_index()));
        Prefix carry{earlier.kept, earlier.highest};
        input.for_each_tile([&](std::int64_t row, const auto& read) {
            const Prefix own = prefix_of(input.summarise(row, read), carry);
            carry = broadcast_last(scatter(row, read, own, all.kept));
        });
    }

  private:
    /// The kept ids before a row.
    struct Prefix {
        std::int64_t kept, highest;
    };

    OPS_DEVICE IdSummary merge_summaries(int count) const {
        IdSummary own{};
        for (int block = thread_index(); block < count; block += threads) {
            own = IdSummary::merge(own, input.summaries[block]);
        }
        return IdEvenShare::block_reduce(own);
    }

    OPS_DEVICE static Prefix prefix_of(const IdSummary& own, Prefix carry) {
        using Sum = BlockScan<reduce::Add, std::int64_t, threads>;
        using Max = BlockScan<reduce::Max, std::int64_t, threads>;
        return {
            carry.kept + Sum::exclusive(own.kept, shared<typename Sum::Storage>()),
            higher(carry.highest, Max::exclusive(own.highest, shared<typename Max::Storage>()))};
    }

    OPS_DEVICE static Prefix broadcast_last(Prefix own) {
        auto& last = shared<Prefix>();
        if (thread_index() == threads - 1) last = own;
        sync_block();
        return last;
    }

    /// Writes the keys of a thread's rows, and returns the prefix after them. An id out of order
    /// counts as the highest before it, so the plan is a valid one and every output gets written.
    OPS_DEVICE Prefix scatter(std::int64_t row, const IdEvenShare::Window& read, Prefix prefix,
                              std::int64_t all_kept) const {
        const SegmentIds& ids = input.ids;
        std::int64_t unordered_id = 0;
        std::int64_t previous_id = 0;
        OPS_UNROLL
        for (int k = 1; k <= IdEvenShare::items; ++k, ++row) {
            if (ids.keeps(read[k])) {
                if (read[k] < prefix.highest) {
                    unordered_id = read[k];
                    previous_id = prefix.highest;
                }
                prefix.highest = higher(prefix.highest, read[k]);
                keys[prefix.kept++] = prefix.highest << row_bits | row;
            } else if (row < ids.count()) {
                keys[all_kept + (row - prefix.kept)] = ids.segments << row_bits | row;
            }
        }
        if (unordered_id < previous_id) report(reporter, Fault::order, unordered_id, previous_id);
        return prefix;
    }
};

}  // namespace ops::detail
