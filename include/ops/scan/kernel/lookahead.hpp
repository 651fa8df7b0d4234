// A block of a split scan waits for the slowest load of the blocks before it. Fetching each tile
// into the cache a few microseconds early makes those loads short and even.
#pragma once

#include <cstdint>
#include <cstdlib>

#include "ops/core/vector_io.hpp"

namespace ops::detail {

/// Stands in for a tile in `Program::load`, and turns each load into a prefetch.
template <class Tile>
struct Lookahead {
    Tile tile;

    /// How many tiles along its line a block looks ahead, or 0. Much further, and they would leave
    /// the cache unused. With many lines, the tile before has a head start and is not waited for.
    /// Lines side by side were measured to gain nothing.
    static int distance(const typename Tile::Plan& plan) {
        if (std::abs(plan.lines.step.stride[0]) != 1) return 0;
        std::int64_t traffic = 0;  // of one tile of every line
        for (const int size : plan.lines.element_size.items) {
            traffic += plan.tiling.groups * Tile::threads * Tile::items * size;
        }
        const auto tiles = static_cast<int>((15 << 20) / traffic);
        return tiles < 8 ? 0 : tiles;
    }

    template <class T>
    OPS_DEVICE bool load(int operand) const {
        tile.template prefetch<T>(operand);
        return true;
    }

    template <class T>
    OPS_DEVICE static Scalar<T> load_next(int /*operand*/) {
        return {};
    }
};

}  // namespace ops::detail
