// Look-ahead for the chained scan of few lines, where a look-back would wait for the slowest of
// hundreds of loads. Each tile gets two blocks. The first only reduces it and publishes the
// aggregate, `distance` tiles ahead of the second, which reads it again from L2 and finds its
// prefix ready. At a distance of 2, tickets take these turns:
//
//     turn      0 1 2 3 4 5 6 7 8 9
//     reduces   0 1   2   3   4
//     scans         0   1   2   3 4
//
// The additions are those of a single block, so the bits are the same.
#pragma once

#include "ops/backend/device.hpp"

namespace ops::detail {

/// What a block does with the `leaf`-th tile of its lines.
struct Turn {
    int leaf;
    bool publishes = true;
    bool scans = true;

    /// `distance` is from 1 to `tiles`, or 0 for one block a tile.
    OPS_DEVICE static Turn of(int index, int tiles, int distance) {
        if (distance == 0) return {index};
        if (index < distance) return {index, true, false};
        if (index >= 2 * tiles - distance) return {index - tiles, false, true};
        const bool is_ahead = ((index - distance) & 1) != 0;
        return {((index - distance) >> 1) + (is_ahead ? distance : 0), is_ahead, !is_ahead};
    }
};

}  // namespace ops::detail
