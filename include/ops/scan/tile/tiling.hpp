// A tile is the part of the lines that a block holds at one time: each thread has a run of `items`
// consecutive steps. The tile types differ in which thread gets which run, and share an interface:
//
//   plan(lines, limits)             on the host: a `Plan`, holding a `Tiling`, for the kernel
//   effort(plan)                    on the host: what the tile adds to the cost of a program
//   Tile(plan, group)               the tile of a group of lines that fit in one
//   load<T>(operand)                an object whose values() are the run; zeros outside the line,
//                                   unless those places start lines of their own
//   fetch<T>(operand), settle<T>    if it has them, the two halves of that
//   load_next<T>(operand)           the element after the run, or zero if its last line ends there
//   store<T>(operand, values)
//   lead()                          how many items come before the line's first step: under 8
//   first_step()                    the step of the run's first item; negative in a lead
//   starts()                        where in the run new lines start
//   scan<Monoid, Direction>(total)  the merged totals of the threads behind this one in its line
//                                   and tile, as `prefix_of` gives them; it holds a barrier
//
// A tile that `has_seats` gives each thread one line, which may go on into another tile, and has
//
//   at(index)                       the index-th tile along the same lines
//   seat()                          the thread's place
//   line()                          the number of its line among all
//   reads_ahead                     whether it pays to load a tile while working on the one before
//   prefetch<T>(operand)            if it does not: starts bringing its vectors into the cache
#pragma once

#include <cstdint>

#include "ops/core/integer.hpp"
#include "ops/core/lines.hpp"
#include "ops/scan/tile/stripe.hpp"
#include "ops/scan/wave_scan.hpp"

namespace ops::detail {

/// What a kernel asks of its tiles' shape.
struct TileLimits {
    int abreast;    // lines to take side by side where memory runs across them
    int min_steps;  // steps to keep in a tile, even if that leaves room for fewer lines
    bool any_block_size = false;  // the kernel can run with fewer threads than the most
};

/// How tiles cover the lines.
struct Tiling {
    const char* refusal = nullptr;
    int threads = 0;          // in a block
    int lines = 1;            // in a tile
    std::int64_t groups = 1;  // tiles across the lines
    std::int64_t depth = 1;   // tiles along a line
};

/// How a tile moves one operand, if the operand's first element is aligned.
struct Access {
    double instructions;  // per element, with its waits counted in
    double stripe;        // elements that a wave finds side by side in one load or store
};

/// Instructions that a thread spends on its tile, apart from the program's arithmetic.
template <int N>
struct Effort {
    double per_item;  // of each scan
    double per_scan;
    double wait_us;  // for its code, its arguments and its loads
    double slowdown;
    Array<Access, N> access{};
};

/// Gives each scan of a kernel its own shared memory.
template <class M, Direction D>
struct ScanTag;

/// The items of a run, other than the first, at which a new line starts.
struct Starts {
    std::uint32_t bits = 0;
    int longest = INT32_MAX;  // no line is longer, in any thread

    OPS_DEVICE bool at(int item) const { return item < 32 && (bits >> item & 1U) != 0; }
    OPS_DEVICE bool after(int item) const { return item < 32 && bits >> item > 1; }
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
