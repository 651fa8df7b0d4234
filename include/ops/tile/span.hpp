// The tiles of row-wise operations. A line is cut into *spans*, counted from its own start, and a
// logical warp holds one. Which thread holds a step follows from the length alone, so a reduction
// over these tiles has one order, whatever the batch and the address.
//
// `Tile(plan, across, along)` is a tile of the `across`-th group of lines. It has
//
//   items, Items            how many a thread has at most; `Items[i]` is the value of one
//   issue(operand)          starts a load, which `wait(operand, issued)` ends; one left out is 0
//   load_or<N>(operand)     a load in less code, slow if unaligned; one left out is N
//   load_each<U>(operand)   the same of any element type, as values
//   fill(value_at)          `Items` of these values, rounded
//   map_weighted<Count>(operand, items, map)
//                           the same of `map(item, weight, bias)`, for one operand or two
//   store(operand, items)
//   for_each(action)        calls `action(i)` for each item that exists
//   size()                  the steps in the span
//   item_of(step)           the item that holds a step of the line, or -1
//   coord(), line(), offsets()
#pragma once

#include <cmath>
#include <cstdint>

#include "ops/backend/math.hpp"
#include "ops/backend/shuffles.hpp"
#include "ops/core/batch.hpp"

namespace ops::detail {

struct SpanLimits {
    int threads;        // in a block that holds whole lines
    int split_threads;  // in one that holds part of a line
    int lanes;          // the fewest on a short line: more read better, and fewer compute less
};

struct SpanCoord {
    int line;  // in the tile
    int warp;  // logical, among those of that line
    int lane;
    bool valid;  // the line exists
};

/// Where a line's steps are. A span is striped over its lanes in units of `width` steps. The `tail`
/// of the line, which fills no unit, is the last item of the first lanes of the first span.
struct SpanMap {
    int log2_lanes = 0;
    int warps = 1;  // logical, on a line in a tile
    int span = 0;   // steps
    int width = 1;
    int items = 0;
    int tail = 0;
    std::int64_t body = 0;  // the steps before the tail

    OPS_HOST_DEVICE int lanes() const { return 1 << log2_lanes; }
    OPS_HOST_DEVICE int threads() const { return warps << log2_lanes; }

    OPS_DEVICE auto preload(auto load) const { return load(log2_lanes, warps, span, tail, body); }

    /// The step in an item of one of a line's threads, or -1.
    OPS_DEVICE std::int64_t step_of(std::int64_t along, int thread, int item) const {
        if (tail > 0 && item == items - 1) return along == 0 && thread < tail ? body + thread : -1;
        const int unit = (item / width << log2_lanes) + (thread & (lanes() - 1));
        const int in_span = unit * width + item % width;
        const std::int64_t step = (along * warps + (thread >> log2_lanes)) * span + in_span;
        return in_span < span && step < body ? step : -1;
    }
};

/// Where a line starts in each operand.
template <int N>
OPS_DEVICE Array<std::int64_t, N> offsets_of(const Batch<N>& lines, std::int64_t line) {
    if (lines.rank > 1) return lines.locate(line).offsets;
    return generate_array<N>([&](int k) { return line * lines.batch[0].stride[k]; });
}

/// Gives every lane of a span the merged values of all. `merge` is commutative, to the bit.
template <class Tile, class T, class Merge>
OPS_DEVICE T all_reduce(const Tile& tile, T value, const Merge& merge) {
    OPS_UNROLL
    for (int distance = 1; distance < Tile::most_lanes; distance *= 2) {
        if (distance < tile.lanes()) {
            value = merge(value, shuffle_xor(value, distance));
        }
    }
    return value;
}

/// The value of a span's first lane.
template <class Tile, class T>
OPS_DEVICE T first_lane(const Tile& tile, T value) {
    if constexpr (Tile::most_lanes == 1) return value;
    return shuffle_from(value, lane_index() - tile.coord().lane);
}

/// The monoid of `Count` sums.
template <class Value, int Count>
struct Sums {
    using State = Array<Value, Count>;

    OPS_DEVICE static State identity() { return {}; }
    OPS_DEVICE static State merge(const State& a, const State& b) {
        return generate_array<Count>([&](int k) { return a[k] + b[k]; });
    }
};

/// `Count` sums over a span, to which `add(sums, i)` adds the terms of an item.
template <int Count, class Tile, class Add>
OPS_DEVICE auto span_sums(const Tile& tile, const Add& add) {
    using M = Sums<typename Tile::Value, Count>;
    auto sums = M::identity();
    tile.for_each([&](int i) { add(sums, i); });
    return all_reduce(tile, sums, [](auto a, auto b) { return M::merge(a, b); });
}

/// The largest of `least` and a span's items, or their magnitudes. NaN wins.
template <bool OfMagnitudes, class Tile, class Value>
OPS_DEVICE Value span_max(const Tile& tile, const typename Tile::Items& x, Value least) {
    RunningMax<Value> max{least};
    const auto take = [&](Value item) { max.take(OfMagnitudes ? std::fabs(item) : item); };
    if constexpr (requires { tile.template max_in_pairs<OfMagnitudes>(x, take); }) {
        tile.template max_in_pairs<OfMagnitudes>(x, take);
    } else {
        tile.for_each([&](int i) { take(x[i]); });
    }
    return all_reduce(tile, max.value(), [](Value a, Value b) { return max_or_nan(a, b); });
}

}  // namespace ops::detail
