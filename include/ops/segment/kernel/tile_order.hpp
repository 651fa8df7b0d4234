// A stable counting sort of a block's rows by segment, with a thread for each row.
#pragma once

#include <cstdint>

#include "ops/core/array.hpp"
#include "ops/core/peers.hpp"

namespace ops::detail {

/// The most rows of a block, and the most segments.
inline constexpr int log2_tile_rows = 9;
inline constexpr int tile_rows = 1 << log2_tile_rows;

/// The most elements that a thread reads, and the most states that it adds in one go.
inline constexpr int tile_depth = 8;

/// It lives in shared memory. The rows of a segment get consecutive positions; the segments
/// themselves lie in any order.
struct TileOrder {
    struct alignas(4) Place {
        std::int16_t segment;  // negative if the row is not the block's
        std::uint16_t rank;    // in its segment
    };
    struct alignas(4) Extent {
        std::uint16_t start, count;
    };

    /// How many rows of a segment each crew has.
    struct alignas(16) Tally {
        Array<std::uint64_t, 2> bytes;
    };

    Array<Tally, tile_rows> tallies;
    Array<Place, tile_rows> places;
    Array<Extent, tile_rows> extents;
    Array<Place, tile_rows / 4> heads;  // each eighth row of the segments that have more than eight
    int used, listed;
    int longer;  // how many of those have more than 64

    OPS_DEVICE void sort(int segment) {
        const int row = thread_index();
        const unsigned crew = static_cast<unsigned>(row) / min_wave_size;
        tallies[row] = {};
        extents[row] = {};
        if (row == 0) used = listed = longer = 0;
        sync_block();
        const bool is_idle = ballot(segment >= 0) == 0;
        const std::uint32_t peers = is_idle ? 0 : peers_of<log2_tile_rows>(segment, segment >= 0);
        int rank = count_bits(peers & ~(~0U << crew_lane()));
        if (segment >= 0 && rank == 0) {
            reinterpret_cast<unsigned char*>(&tallies[segment])[crew] =
                static_cast<unsigned char>(count_bits(peers));
        }
        sync_block();
        Tally tally{};
        if (segment >= 0) {
            tally = tallies[segment];
            const std::uint64_t earlier = ~(~std::uint64_t{0} << crew % 8 * 8);
            rank += sum_of_bytes(crew < 8 ? tally.bytes[0] & earlier
                                          : tally.bytes[0] + (tally.bytes[1] & earlier));
        }
        const Place place{static_cast<std::int16_t>(segment), static_cast<std::uint16_t>(rank)};
        if (segment >= 0 && (rank & (tile_depth - 1)) == 0) {
            announce(place, sum_of_bytes(tally.bytes[0] + tally.bytes[1]));
        }
        places[row] = place;
        sync_block();
    }

    /// The rounds after which no segment has more than `tile_depth` partial results.
    OPS_DEVICE int rounds() const { return listed == 0 ? 0 : longer == 0 ? 1 : 2; }

  private:
    /// None is over 64.
    OPS_DEVICE static int sum_of_bytes(std::uint64_t eight) {
        const auto four =
            static_cast<std::uint32_t>(eight) + static_cast<std::uint32_t>(eight >> 32);
        return static_cast<int>(((four & 0x00ff00ffU) + (four >> 8 & 0x00ff00ffU)) * 0x10001U >>
                                16);
    }

    OPS_DEVICE void announce(Place place, int count) {
        if (place.rank == 0) {
            extents[place.segment] = {static_cast<std::uint16_t>(add_atomic(&used, count)),
                                      static_cast<std::uint16_t>(count)};
        }
        if (count <= tile_depth) return;
        heads[add_atomic(&listed, 1)] = place;
        if (place.rank == tile_depth * tile_depth) add_atomic(&longer, 1);
    }
};

}  // namespace ops::detail
