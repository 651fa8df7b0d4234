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
  public:
    using Bits = ItemBits<Tile::items>;
    static constexpr bool has_segments = true;

    /// `words` are loaded at the tile's `first_step()`.
    OPS_DEVICE SegmentedTile(const Tile& tile, const BoundaryWords<Tile::items>& words)
        : Tile(tile),
          before_(words.flags_from(tile.first_step())),
          after_(words.flags_from(tile.first_step(), 1)),
          inside_(tile.coord().valid ? words.inside_from(tile.first_step()) : 0) {}

    OPS_DEVICE HeadFlags heads() const {
        const auto high = static_cast<std::uint32_t>(std::uint64_t{before_} >> 32);
        return HeadFlags{static_cast<std::uint32_t>(before_) & ~1U, INT32_MAX, high, Tile::items}
            .again();
    }

    OPS_DEVICE static int peel() { return 0; }

    /// A bit for each item that has a boundary before it, or after it.
    OPS_DEVICE Bits boundaries_before() const { return before_; }
    OPS_DEVICE Bits boundaries_after() const { return after_; }

    /// A bit for each item that is in a segment, that is the first of one, or the last.
    OPS_DEVICE Bits inside() const { return inside_; }
    OPS_DEVICE Bits firsts() const { return before_ & inside_; }
    OPS_DEVICE Bits lasts() const { return after_ & inside_; }

    /// A bit for each item from `first` to the next boundary.
    OPS_DEVICE Bits items_of_segment(int first) const {
        const Bits later = after_ >> first;
        return (later ^ (later - 1)) << first;
    }

    template <class T>
    OPS_DEVICE void store(int operand, Array<accumulator_t<T>, Tile::items> values) const {
        if (inside_ != bits_below<Tile::items>(Tile::items)) [[unlikely]] {
            OPS_UNROLL
            for (int i = 0; i < Tile::items; ++i) values[i] = has_bit(inside_, i) ? values[i] : 0;
        }
        Tile::template store<T>(operand, values);
    }

  private:
    Bits before_, after_, inside_;
};

}  // namespace ops::detail
