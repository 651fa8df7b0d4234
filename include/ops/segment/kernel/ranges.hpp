// Makes a plan of few ids in one launch, by a stable counting sort. Each block owns a range of the
// segments, and goes through all the ids twice: to count its rows and those before them, and to
// place them. The dropped rows are one more segment. A last block inspects and copies the ids.
#pragma once

#include <cstdint>

#include "ops/core/peers.hpp"
#include "ops/reduce/functors.hpp"
#include "ops/scan/block_scan.hpp"
#include "ops/segment/kernel/inspect.hpp"
#include "ops/segment/kernel/plan_copy.hpp"

namespace ops::detail {

template <int Log2Range>
struct RangeSortKernel {
    static constexpr int threads = 1024;
    static constexpr int crews = threads / min_wave_size;
    static constexpr int range = 1 << Log2Range;
    static constexpr int depth = 8;

    // The padding spreads the crews' tallies of one segment over the banks.
    using Tallies = Array<Array<int, range + 1>, crews>;

    IdMemory ids;
    std::int64_t id_stride;
    int rows;
    int share;  // the consecutive rows of a crew: a multiple of its lanes
    int row_bits;
    std::int64_t* starts;
    int ranges;
    PlanCopy copy;
    Reporter reporter;

    OPS_DEVICE void operator()() const {
        if (static_cast<int>(block_index()) == ranges) [[unlikely]] {
            return inspect_and_copy();
        }
        auto& tallies = shared<Tallies>();
        auto& own = tallies[crew()];
        for (int key = crew_lane(); key < range; key += min_wave_size) own[key] = 0;
        sync_wave();

        int below = 0;
        visit([&](int key, int /*row*/) {
            below += key < 0;
            if (key >= 0 && key < range) add_atomic(&own[key], 1);
        });
        turn_into_positions(tallies, below);

        std::int64_t* words = words_after(starts, ids.segments);
        visit([&](int key, int row) {
            const bool is_own = key >= 0 && key < range;
            if (ballot(is_own) == 0) return;
            const std::uint32_t peers = peers_of<Log2Range>(key, is_own);
            const int position = is_own ? own[key] : 0;
            sync_wave();
            if (leads(peers)) own[key] = position + count_bits(peers);
            sync_wave();
            const int rank = count_bits(peers & ~(~0U << crew_lane()));
            if (is_own) words[position + rank] = std::int64_t{lowest() + key} << row_bits | row;
        });
    }

  private:
    OPS_DEVICE static int crew() { return thread_index() / min_wave_size; }
    OPS_DEVICE static int lowest() { return static_cast<int>(block_index()) * range; }

    OPS_DEVICE void inspect_and_copy() const {
        if (copy.header != nullptr) {
            if (thread_index() == 0) *copy.header = {rows, ids.segments, 0};
            sync_block();
        }
        std::int64_t highest = -1;
        for_each_id([&](std::int64_t id, int row) {
            highest = higher(highest, id);
            if (copy.header != nullptr && row < rows) copy.keep(ids, rows, row, id);
        });
        inspect_id(ids, highest, reporter);
    }

    /// Calls `action(key, row)` as `for_each_id` would. A key counts from the block's lowest
    /// segment, and is above its range if there is no row.
    template <class Action>
    OPS_DEVICE void visit(const Action& action) const {
        for_each_id([&](std::int64_t id, int row) {
            const auto segment = static_cast<int>(ids.keeps(id) ? id : ids.segments);
            action(row < rows ? segment - lowest() : range, row);
        });
    }

    /// Calls `action(id, row)` for a crew's rows in order, on all lanes alike. Rows past the end
    /// have the last id.
    template <class Action>
    OPS_DEVICE void for_each_id(const Action& action) const {
        OPS_NO_UNROLL
        for (int done = 0; done < share; done += depth * min_wave_size) {
            const int first = crew() * share + done + crew_lane();
            Array<std::int64_t, depth> read;
            OPS_UNROLL
            for (int u = 0; u < depth; ++u) {
                const int row = first + u * min_wave_size;
                read[u] = ids.at_offset((row < rows ? row : rows - 1) * id_stride);
            }
            OPS_UNROLL
            for (int u = 0; u < depth; ++u) {
                if (done + u * min_wave_size >= share) break;
                action(read[u], first + u * min_wave_size);
            }
        }
    }

    /// Each tally becomes the position of the crew's first row of that segment.
    OPS_DEVICE void turn_into_positions(Tallies& tallies, int below) const {
        using Sum = reduce::Monoid<reduce::Add, int>;
        using Scan = BlockScan<reduce::Add, int, threads>;
        constexpr int each = range * crews / threads;  // of one segment
        const int key = thread_index() * each / crews;
        const int first = thread_index() * each % crews;

        auto& earlier = shared<WaveTotals<Sum, threads>, RangeSortKernel>();
        below = reduce_lanes<Sum>(below, wave_size());
        if (lane_index() == 0) earlier[wave_index()] = below;
        sync_block();
        int total = 0;
        OPS_UNROLL
        for (int i = 0; i < each; ++i) total += tallies[first + i][key];
        int position = Scan::exclusive(total, shared<typename Scan::Storage>());
        for (int wave = 0; wave < threads / wave_size(); ++wave) position += earlier[wave];

        if (first == 0 && lowest() + key <= ids.segments) starts[lowest() + key] = position;
        OPS_UNROLL
        for (int i = 0; i < each; ++i) {
            const int count = tallies[first + i][key];
            tallies[first + i][key] = position;
            position += count;
        }
        sync_block();
    }
};

}  // namespace ops::detail
