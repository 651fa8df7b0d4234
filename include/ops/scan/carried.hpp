// How a program takes the starts of its lines, and leaves their totals, in the workspace that
// carrying.hpp prepares.
#pragma once

#include <cstdint>

#include "ops/scan/monotone.hpp"
#include "ops/tile/segmented_tile.hpp"

namespace ops::detail {

/// Calls `action(i)` for each bit that is set. A thread has few, so the loop is not unrolled.
template <class Bits, class Action>
OPS_DEVICE void for_each_bit(Bits bits, const Action& action) {
    OPS_NO_UNROLL
    for (; bits != 0; bits &= bits - 1) action(lowest_bit(bits));
}

template <class Carry>
struct Carried {
    using Start = typename Carry::Start;
    using State = typename Carry::State;

    Start* starts = nullptr;
    State* totals = nullptr;
    std::int64_t steps = 0;
    std::int64_t lines = 0;
    Boundaries boundaries{};

    OPS_DEVICE auto preload(auto load) const { return load(starts, totals); }

    OPS_DEVICE bool any() const { return starts != nullptr || totals != nullptr; }

    /// Where a line's states lie, at the boundary before a step.
    OPS_DEVICE std::int64_t place(std::int64_t step, std::int64_t line) const {
        return boundaries.slot(step) * lines + line;
    }

    /// A bit for each item that is the first of a segment that has a start, or the last.
    template <class Tile>
    OPS_DEVICE ItemBits<Tile::items> firsts_with_start(const Tile& tile) const {
        if constexpr (HasSegments<Tile>) {
            if (starts != nullptr) return tile.firsts();
        }
        return 0;
    }

    template <HasSegments Tile>
    OPS_DEVICE ItemBits<Tile::items> lasts_with_start(const Tile& tile) const {
        return starts != nullptr ? tile.lasts() : 0;
    }

    /// The start of the segment of such an item.
    template <class Tile>
    OPS_DEVICE Start start_of_first(const Tile& tile, int item) const {
        return starts[2 * place(tile.first_step() + item, tile.line())];
    }

    template <class Tile>
    OPS_DEVICE Start start_of_last(const Tile& tile, int item) const {
        return starts[2 * place(tile.first_step() + item + 1, tile.line()) + 1];
    }

    /// Calls `action(item, start)` for each of them.
    template <class Tile, class Action>
    OPS_DEVICE void for_each_first(const Tile& tile, const Action& action) const {
        if constexpr (HasSegments<Tile>) {
            for_each_bit(firsts_with_start(tile),
                         [&](int i) { action(i, start_of_first(tile, i)); });
        }
    }

    template <class Tile, class Action>
    OPS_DEVICE void for_each_last(const Tile& tile, const Action& action) const {
        if constexpr (HasSegments<Tile>) {
            for_each_bit(lasts_with_start(tile), [&](int i) { action(i, start_of_last(tile, i)); });
        }
    }

    /// Calls `action(item, start)` if the thread's last segment begins in it, and has a start.
    template <class Tile, class Action>
    OPS_DEVICE void with_latest_start(const Tile& tile, const Action& action) const {
        if constexpr (HasSegments<Tile>) {
            const auto firsts = firsts_with_start(tile);
            if (firsts != 0) action(highest_bit(firsts), start_of_first(tile, highest_bit(firsts)));
        }
    }

    /// The total that is left at the boundary before an item. The call must want totals.
    template <class Tile>
    OPS_DEVICE State& total_before(const Tile& tile, int item) const {
        return totals[place(tile.first_step() + item, tile.line())];
    }

    /// Leaves `total(item)` for each item that is the last of a segment, or in a gradient the
    /// first.
    template <class Tile, class Total>
    OPS_DEVICE void leave_at_lasts(const Tile& tile, const Total& total) const {
        if constexpr (HasSegments<Tile>) {
            for_each_bit(totals != nullptr ? tile.lasts() : 0,
                         [&](int i) { total_before(tile, i + 1) = total(i); });
        }
    }

    template <class Tile, class Total>
    OPS_DEVICE void leave_at_firsts(const Tile& tile, const Total& total) const {
        if constexpr (HasSegments<Tile>) {
            for_each_bit(totals != nullptr ? tile.firsts() : 0,
                         [&](int i) { total_before(tile, i) = total(i); });
        }
    }

    /// The start of this thread's line, or null if the call has none.
    template <class Tile>
    OPS_DEVICE const Start* start(const Tile& tile) const {
        if constexpr (LineTile<Tile>) {
            if (starts != nullptr && tile.coord().valid) return starts + tile.line();
        }
        return nullptr;
    }

    /// How many items lie before the line's end, or one more than all if it goes on.
    template <class Tile>
    OPS_DEVICE int steps_left(const Tile& tile) const {
        return clamp_count(steps - tile.first_step(), Tile::items + 1);
    }

    /// Puts `identity` for the zeros after the line's last step, if the total of its last thread is
    /// wanted.
    template <class Tile, class Value>
    OPS_DEVICE void pad(const Tile& tile, Array<Value, Tile::items>& items, Value identity) const {
        if (!LineTile<Tile> || totals == nullptr) return;
        const int count = steps_left(tile);
        OPS_UNROLL
        for (int i = 1; i < Tile::items; ++i) items[i] = i < count ? items[i] : identity;
    }

    /// The items that are neither before the line's first step nor, if that matters, after its
    /// last.
    template <class Tile>
    OPS_DEVICE Range steps_in(const Tile& tile) const {
        return {tile.peel(), LineTile<Tile> && totals != nullptr ? steps_left(tile) : Tile::items};
    }

    /// Leaves `total()` if this thread has the line's last step.
    template <class Tile, class Total>
    OPS_DEVICE void leave(const Tile& tile, const Total& total) const {
        if constexpr (LineTile<Tile>) {
            if (totals == nullptr || !tile.coord().valid) return;
            const int count = steps_left(tile);
            if (count > 0 && count <= Tile::items) totals[tile.line()] = total();
        }
    }

    /// For a gradient, which ends at the line's first step: leaves `total()` if this thread has it.
    template <class Tile, class Total>
    OPS_DEVICE void leave_at_first_step(const Tile& tile, const Total& total) const {
        if constexpr (LineTile<Tile>) {
            if (totals != nullptr && tile.coord().valid && tile.first_step() <= 0) {
                totals[tile.line()] = total();
            }
        }
    }

    /// For a `Start` that is a state of `M`: the thread's prefix with the line's start merged in.
    /// `total` is that of its own items.
    template <class M, class Tile, class Prefix>
    OPS_DEVICE Prefix enter(const Tile& tile, Prefix earlier, State total) const {
        leave(tile, [&] { return inclusive_prefix<M>(earlier, total); });
        const Start* first = start(tile);
        return first == nullptr ? earlier : M::merge(*first, earlier);
    }
};

}  // namespace ops::detail
