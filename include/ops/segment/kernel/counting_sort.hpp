// Makes a plan of few ids in one launch, by a stable counting sort. Each block owns a range of the
// segments, and reads all the ids twice: for a histogram per logical warp, and after a scan of
// those, to rank and scatter its rows. The dropped rows are one more segment. A last block
// validates and copies the ids. The arrangement is warp-striped; with 64 rows per warp:
//
//   row       0 ... 31 32 ... 63 | 64 ... 95
//   thread    0 ... 31  0 ... 31 | 32 ... 63
#pragma once

#include <cstdint>

#include "ops/core/match.hpp"
#include "ops/reduce/functors.hpp"
#include "ops/scan/block_scan.hpp"
#include "ops/segment/kernel/order.hpp"
#include "ops/segment/kernel/validate.hpp"

namespace ops::detail {

template <int Log2Range>
struct CountingSortKernel {
    static constexpr int threads = 1024;
    static constexpr int warps = threads / min_wave_size;
    static constexpr int range = 1 << Log2Range;
    static constexpr int items = 8;

    // The padding avoids bank conflicts between the warps' counts of one segment.
    using Histograms = Array<Array<int, range + 1>, warps>;

    IdMemory ids;
    std::int64_t id_stride;
    int rows;
    int rows_per_warp;  // a multiple of 32
    int row_bits;
    std::int64_t* starts;
    int ranges;
    PlanCopy copy;
    Reporter reporter;

    OPS_DEVICE void operator()() const {
        if (static_cast<int>(block_index()) == ranges) [[unlikely]] {
            return validate_and_copy();
        }

        // 1. Histogram the block's segments, and count the rows that sort below them.
        auto& histograms = shared<Histograms>();
        auto& own = histograms[logical_warp_index()];
        for (int digit = warp_lane(); digit < range; digit += min_wave_size) own[digit] = 0;
        sync_wave();

        int below = 0;
        for_each_digit([&](int digit, int /*row*/) {
            below += digit < 0;
            if (digit >= 0 && digit < range) add_atomic(&own[digit], 1);
        });

        // 2. Scan the counts into positions.
        scan_histograms(histograms, below);

        // 3. Rank the rows by match mask, and scatter their keys.
        std::int64_t* keys = keys_after(starts, ids.segments);
        for_each_digit([&](int digit, int row) {
            const bool is_own = digit >= 0 && digit < range;
            if (ballot(is_own) == 0) return;
            const std::uint32_t mask = match_any<Log2Range>(digit, is_own);
            const int position = is_own ? own[digit] : 0;
            sync_wave();
            if (is_leader(mask)) own[digit] = position + count_bits(mask);
            sync_wave();
            const int rank = warp_rank(mask);
            if (is_own) keys[position + rank] = std::int64_t{lowest() + digit} << row_bits | row;
        });
    }

  private:
    OPS_DEVICE static int lowest() { return static_cast<int>(block_index()) * range; }

    OPS_DEVICE void validate_and_copy() const {
        if (copy.header != nullptr) {
            if (thread_index() == 0) *copy.header = {rows, ids.segments, 0};
            sync_block();
        }
        std::int64_t highest = -1;
        for_each_id([&](std::int64_t id, int row) {
            highest = higher(highest, id);
            if (copy.header != nullptr && row < rows) copy.keep(ids, rows, row, id);
        });
        validate_id(ids, highest, reporter);
    }

    /// Calls `action(digit, row)` as `for_each_id` would. A digit counts from the block's lowest
    /// segment, and is above its range if there is no row.
    template <class Action>
    OPS_DEVICE void for_each_digit(const Action& action) const {
        for_each_id([&](std::int64_t id, int row) {
            const auto segment = static_cast<int>(ids.keeps(id) ? id : ids.segments);
            action(row < rows ? segment - lowest() : range, row);
        });
    }

    /// Calls `action(id, row)` for a logical warp's rows in order, on all lanes alike. Rows past
    /// the end have the last id.
    template <class Action>
    OPS_DEVICE void for_each_id(const Action& action) const {
        OPS_NO_UNROLL
        for (int done = 0; done < rows_per_warp; done += items * min_wave_size) {
            const int first = logical_warp_index() * rows_per_warp + done + warp_lane();
            const auto read = generate_array<items>([&](int u) {
                const int row = first + u * min_wave_size;
                return ids.at_offset((row < rows ? row : rows - 1) * id_stride);
            });
            OPS_UNROLL
            for (int u = 0; u < items; ++u) {
                if (done + u * min_wave_size >= rows_per_warp) break;
                action(read[u], first + u * min_wave_size);
            }
        }
    }

    /// Each count becomes the position of the warp's first row of that segment.
    OPS_DEVICE void scan_histograms(Histograms& histograms, int below) const {
        using Sum = reduce::Monoid<reduce::Add, int>;
        using Scan = BlockScan<reduce::Add, int, threads>;
        constexpr int each = range * warps / threads;  // of one segment
        const int digit = thread_index() * each / warps;
        const int first = thread_index() * each % warps;

        auto& earlier = shared<WaveTotals<Sum, threads>, CountingSortKernel>();
        below = reduce_lanes<Sum>(below, wave_size());
        if (lane_index() == 0) earlier[wave_index()] = below;
        sync_block();
        int total = 0;
        OPS_UNROLL
        for (int i = 0; i < each; ++i) total += histograms[first + i][digit];
        int position = Scan::exclusive(total, shared<typename Scan::Storage>());
        for (int wave = 0; wave < threads / wave_size(); ++wave) position += earlier[wave];

        if (first == 0 && lowest() + digit <= ids.segments) starts[lowest() + digit] = position;
        OPS_UNROLL
        for (int i = 0; i < each; ++i) {
            const int count = histograms[first + i][digit];
            histograms[first + i][digit] = position;
            position += count;
        }
        sync_block();
    }
};

}  // namespace ops::detail
