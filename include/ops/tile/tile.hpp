// A tile is the part of a tensor that one block holds in registers. A *line* is the elements along
// the axis of the operation, whatever their stride, and a *step* is an index along it. Each thread
// holds `items` consecutive steps: CUB's blocked arrangement. A *wave* is a hardware warp.
//
// A tile type has three parts. Its plan is the geometry, which the host works out from the strides
// of all operands. The tile itself loads and stores. Its cost is in cost.hpp.
#pragma once

#include <concepts>
#include <cstdint>

#include "ops/core/lines.hpp"
#include "ops/tile/fragment.hpp"

namespace ops::detail {

/// What a kernel asks of a plan.
struct TileLimits {
    int lines;      // per block, where neighbouring lines are closer in memory than steps
    int min_steps;  // in a tile, even if that leaves room for fewer lines
    bool any_block_size = false;  // the kernel can run with fewer threads than the most
    bool invariant = false;  // every line's steps must be grouped alike, wherever the line lies
    int period = 1;  // tiles start at multiples of so many steps, a power of two, and do not peel
    bool may_be_misaligned = false;  // leave room for a peel even if the strides need none
};

/// How tiles cover the lines.
struct Tiling {
    const char* refusal = nullptr;
    int threads = 0;          // in a block
    int lines = 1;            // in a tile
    std::int64_t across = 1;  // tiles across the lines
    std::int64_t along = 1;   // tiles along a line
    int period = 1;           // as in the limits
};

template <class Bits>
OPS_DEVICE bool has_bit(Bits bits, int i) {
    return (bits >> i & 1U) != 0;
}

/// Bit i is set if a new line starts at a thread's item i. Bit 0 is not used.
struct HeadFlags {
    std::uint32_t bits = 0;
    int longest = INT32_MAX;      // no line is longer, in any thread
    std::uint32_t high_bits = 0;  // of items 32 to 63
    int renewed_items = 0;        // all of a tile's, or none

    OPS_DEVICE bool at(int item) const {
        if (renewed_items > 32 && item >= 32) return item < 64 && has_bit(high_bits, item - 32);
        return item < 32 && has_bit(bits, item);
    }

    OPS_DEVICE bool after(int item) const {
        if (item < 32) return (bits >> item) > 1 || high_bits != 0;
        return item < 64 && (high_bits >> (item - 32)) > 1;
    }

    OPS_DEVICE bool any() const { return (bits | high_bits) != 0; }

    /// Flags for the first head and for every item after it.
    OPS_DEVICE HeadFlags from_first() const {
        const std::uint32_t low = bits & ~1U;
        return {low | -low, longest, low != 0 ? ~0U : high_bits | -high_bits, renewed_items};
    }

    /// The same, for one more pass over the items. That pass tests renewed bits again,
    /// where the compiler would keep each test of an earlier pass in a register of its own.
    OPS_DEVICE HeadFlags again() const {
        if (renewed_items == 0) return *this;
        return {renewed(bits), longest, renewed_items > 32 ? renewed(high_bits) : 0, renewed_items};
    }
};

/// Where a thread lies among the consecutive threads that share a line with it.
struct ThreadSegment {
    int reach;      // how many earlier threads are on its first line, or later ones on its last
    bool has_head;  // another line starts in this thread
    int max_reach;  // in the block
};

/// The coordinates of a thread that holds steps of one line only.
struct ThreadCoord {
    int line;     // in the tile
    int thread;   // among those of that line
    int threads;  // per line
    bool valid;   // the line exists
};

/// It is a function because clang checks a concept as host code, which cannot call a tile.
template <class T>
OPS_HOST_DEVICE constexpr bool has_tile_members() {
    return requires(const T tile, int operand, Array<float, T::items> values) {
        // Items outside `valid_items()` load as zero or as another line's, and are not stored.
        { tile.template load<float>(operand).values() } -> std::same_as<decltype(values)>;
        tile.template store<float>(operand, values);
        { tile.valid_items() } -> std::same_as<Range>;
        // The step after the last item, or zero if the line ends there.
        { tile.template load_halo<float>(operand) } -> std::same_as<Scalar<float>>;
        // The unused items before the first step of a line, which are fewer than 8: see peel.hpp.
        { tile.peel() } -> std::same_as<int>;
        // The line and the step of item 0. The step is negative in a peel.
        { tile.line() } -> std::integral;
        { tile.first_step() } -> std::same_as<std::int64_t>;
        { tile.heads() } -> std::same_as<HeadFlags>;
        // The threads of a line are consecutive, or else `interleave()` apart.
        requires requires { tile.segment(/*later=*/false); } || requires { tile.interleave(); };
    };
}

/// `T(plan, index)` is the tile of the index-th group of lines, if they fit in one. Every thread of
/// the block must make each load and store, since they may hold barriers.
template <class T>
concept BlockTile = std::same_as<decltype(T::Plan::tiling), Tiling> && has_tile_members<T>();

/// The `dynamic_shared_bytes()` of a kernel that uses such a tile.
template <class Tile>
int exchange_bytes([[maybe_unused]] const typename Tile::Plan& plan) {
    if constexpr (requires { Tile::exchange_bytes(plan); }) return Tile::exchange_bytes(plan);
    return 0;
}

/// One whose lines are cut into segments, of which a thread may have several: segmented_tile.hpp.
template <class T>
concept HasSegments = requires { requires T::has_segments; };

/// A tile in which a thread has one line, and a `coord()`. The line may go on: `at(i)` is the tile
/// whose `index_along()` it is i.
template <class T>
concept LineTile = BlockTile<T> && !HasSegments<T> && requires { &T::at; };

/// A tile whose loads wait at a barrier, so a kernel cannot leave one in flight while it computes.
/// It can overlap the operands, by `issue` and then `wait`, and `prefetch` a later tile into L2.
template <class T>
concept TwoPhaseTile = BlockTile<T> && requires { requires T::is_two_phase; };

}  // namespace ops::detail
