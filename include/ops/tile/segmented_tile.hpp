// A tile whose lines are cut into segments (boundaries.hpp). To a program each segment is a line
// that may start in the middle of a thread's items, as in a packed tile. So is the padding at
// either end, with any peel, and a store writes zeros there.
#pragma once

#include <cstdint>

#include "ops/tile/boundaries.hpp"
#include "ops/tile/tile.hpp"

namespace ops::detail {

template <LineTile Tile>
class SegmentedTile : public Tile {
    static_assert(Tile::items <= 32, "the head flags are bits of one word");
    static constexpr std::uint32_t every_item = ~0U >> (32 - Tile::items);

  public:
    static constexpr bool has_segments = true;

    /// `words` are loaded at the tile's `first_step()`.
    OPS_DEVICE SegmentedTile(const Tile& tile, const BoundaryWords& words)
        : Tile(tile),
          before_(static_cast<std::uint32_t>(words.flags_from(tile.first_step())) & every_item),
          after_(static_cast<std::uint32_t>(words.flags_from(tile.first_step()) >> 1) & every_item),
          inside_(tile.coord().valid ? words.inside_from(tile.first_step()) & every_item : 0) {}

    OPS_DEVICE HeadFlags heads() const { return {before_ & ~1U}; }
    OPS_DEVICE static int peel() { return 0; }

    /// A bit for each item that has a boundary before it, or after it.
    OPS_DEVICE std::uint32_t boundaries_before() const { return before_; }
    OPS_DEVICE std::uint32_t boundaries_after() const { return after_; }

    /// A bit for each item that is in a segment, that is the first of one, or the last.
    OPS_DEVICE std::uint32_t inside() const { return inside_; }
    OPS_DEVICE std::uint32_t firsts() const { return before_ & inside_; }
    OPS_DEVICE std::uint32_t lasts() const { return after_ & inside_; }

    template <class T>
    OPS_DEVICE void store(int operand, Array<accumulator_t<T>, Tile::items> values) const {
        if (inside_ != every_item) [[unlikely]] {
            OPS_UNROLL
            for (int i = 0; i < Tile::items; ++i) values[i] = has_bit(inside_, i) ? values[i] : 0;
        }
        Tile::template store<T>(operand, values);
    }

  private:
    std::uint32_t before_, after_, inside_;
};

}  // namespace ops::detail
