// A tile is the part of the lines that a block holds at one time: each thread has a run of `items`
// consecutive steps. The tile types differ in which thread gets which run, and share an interface:
//
//   plan(lines, limits)            on the host: a `Plan`, holding a `Tiling`, that the kernel gets
//   Tile(plan, group).at(index)    the index-th tile along a group of lines
//   load<T>(operand)               an object whose values() are the run; zeros past the line's end
//   store<T>(operand, values)
//   starts_line(i)                 whether item i > 0 begins a new line
//   scan<Monoid, Direction>(total) the merged totals of the threads behind this one in its line and
//                                  tile; it holds a barrier
//
// Tiles whose lines may go on into another tile also have `seat()`.
#pragma once

#include <cstdint>

#include "ops/core/integer.hpp"
#include "ops/core/lines.hpp"
#include "ops/scan/wave_scan.hpp"

namespace ops::detail {

/// What a tile's shape must respect when a line does not fit in one tile.
struct TileLimits {
    int abreast;    // lines to take side by side where memory runs across them
    int min_steps;  // fewer steps in a tile would make the workspace too large
};

/// How tiles cover the lines.
struct Tiling {
    const char* refusal = nullptr;
    int lines = 1;            // in a tile
    std::int64_t groups = 1;  // tiles across the lines
    std::int64_t depth = 1;   // tiles along a line
    double effort = 0;        // the time that one tile takes, in arbitrary units
};

/// A thread's place in a tile.
struct Seat {
    int line;    // in the tile
    int slot;    // among the threads of that line
    int slots;   // how many those are
    bool taken;  // the line exists

    /// Whether a scan leaves the line through this thread.
    template <Direction D>
    OPS_DEVICE bool is_exit() const {
        return taken && passed<D>(slot, slots) == slots - 1;
    }
};

}  // namespace ops::detail
