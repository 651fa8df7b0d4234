// Stable match-based ranking of a block's rows by segment, with a thread for each row.
#pragma once

#include <cstdint>

#include "ops/core/array.hpp"
#include "ops/core/match.hpp"

namespace ops::detail {

/// It lives in shared memory. The rows of a segment get consecutive positions; the segments
/// themselves lie in any order.
struct BlockRank {
    static constexpr int key_bits = 9;
    static constexpr int max_rows = 1 << key_bits;  // and as many segments
    static constexpr int radix = 8;                 // of the tree that reduces a segment

    struct alignas(4) Rank {
        std::int16_t segment;  // negative if the row is not the block's
        std::uint16_t rank;    // in its segment
    };
    struct alignas(4) Extent {
        std::uint16_t start, count;
    };

    /// How many rows of a segment each logical warp has.
    struct alignas(16) WarpCounts {
        Array<std::uint64_t, 2> bytes;
    };

    Array<WarpCounts, max_rows> histograms;
    Array<Rank, max_rows> ranks;
    Array<Extent, max_rows> extents;
    Array<Rank, max_rows / 4> heads;  // every eighth row of the segments of over 8
    int used, head_count;
    int very_long;  // the number of segments of over 64 rows

    OPS_DEVICE void sort(int segment) {
        const int row = thread_index();
        const unsigned warp = static_cast<unsigned>(row) / min_wave_size;
        histograms[row] = {};
        extents[row] = {};
        if (row == 0) used = head_count = very_long = 0;
        sync_block();
        const bool is_idle = ballot(segment >= 0) == 0;
        const std::uint32_t mask = is_idle ? 0 : match_any<key_bits>(segment, segment >= 0);
        int rank = warp_rank(mask);
        if (segment >= 0 && rank == 0) {
            reinterpret_cast<unsigned char*>(&histograms[segment])[warp] =
                static_cast<unsigned char>(count_bits(mask));
        }
        sync_block();
        WarpCounts counts{};
        if (segment >= 0) {
            counts = histograms[segment];
            const std::uint64_t earlier = ~(~std::uint64_t{0} << warp % 8 * 8);
            rank += sum_of_bytes(warp < 8 ? counts.bytes[0] & earlier
                                          : counts.bytes[0] + (counts.bytes[1] & earlier));
        }
        const Rank ranked{static_cast<std::int16_t>(segment), static_cast<std::uint16_t>(rank)};
        if (segment >= 0 && (rank & (radix - 1)) == 0) {
            allocate(ranked, sum_of_bytes(counts.bytes[0] + counts.bytes[1]));
        }
        ranks[row] = ranked;
        sync_block();
    }

    /// The rounds after which no segment has more than `radix` partial results.
    OPS_DEVICE int rounds() const { return head_count == 0 ? 0 : very_long == 0 ? 1 : 2; }

  private:
    /// No byte is over 64.
    OPS_DEVICE static int sum_of_bytes(std::uint64_t eight) {
        const auto four =
            static_cast<std::uint32_t>(eight) + static_cast<std::uint32_t>(eight >> 32);
        return static_cast<int>(((four & 0x00ff00ffU) + (four >> 8 & 0x00ff00ffU)) * 0x10001U >>
                                16);
    }

    OPS_DEVICE void allocate(Rank ranked, int count) {
        if (ranked.rank == 0) {
            extents[ranked.segment] = {static_cast<std::uint16_t>(add_atomic(&used, count)),
                                       static_cast<std::uint16_t>(count)};
        }
        if (count <= radix) return;
        heads[add_atomic(&head_count, 1)] = ranked;
        if (ranked.rank == radix * radix) add_atomic(&very_long, 1);
    }
};

}  // namespace ops::detail
