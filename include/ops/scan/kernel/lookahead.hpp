// A block of a split scan waits for the slowest load of the blocks before it. Fetching each tile
// into the cache a few microseconds early makes those loads short and even.
#pragma once

#include <cstdint>

#include "ops/scan/tile/tiling.hpp"

namespace ops::detail {

/// Stands in for a tile in `Program::load`, and turns each load into one prefetch per thread.
template <class Tile>
class Lookahead {
    using Plan = typename Tile::Plan;

  public:
    /// How many tiles to look ahead. Much further, and they leave the cache before they are used.
    static int distance(const Plan& plan) {
        constexpr int traffic = 13 << 20;
        int tile_bytes = 0;
        for (const int size : plan.lines.element_size.items) {
            tile_bytes += Tile::threads * Tile::items * size;
        }
        return traffic / tile_bytes;
    }

    // Neighbouring lines may share their memory, so each asks for a different item of its run.
    OPS_DEVICE Lookahead(const Plan& plan, int group, const Tile& tile)
        : plan_(plan),
          line_(std::int64_t{group} * plan.tiling.lines + tile.seat().line),
          step_(tile.first_step() + tile.seat().line * Tile::items / plan.tiling.lines),
          exists_(tile.seat().taken && step_ >= 0 && step_ < plan.lines.step.length) {}

    template <class T>
    OPS_DEVICE bool load(int operand) const {
        const auto& lines = plan_.lines;
        if (exists_) {
            prefetch(lines.template at<T>(
                operand, lines.offset(operand, line_) + step_ * lines.step.stride[operand]));
        }
        return exists_;
    }

  private:
    const Plan& plan_;
    std::int64_t line_, step_;
    bool exists_;
};

}  // namespace ops::detail
