// Columns, loaded directly (CUB's BLOCK_LOAD_DIRECT): consecutive threads hold consecutive lines.
// That is right for any strides, and coalesced for a column-major operand. With four lines per
// block and two items each, these threads hold the elements:
//
//     line     0 1 2 3
//     step 0   0 1 2 3
//     step 1   0 1 2 3
//     step 2   4 5 6 7
//     step 3   4 5 6 7       later steps are in tile.at(1)
#pragma once

#include <algorithm>
#include <cstdint>

#include "ops/core/integer.hpp"
#include "ops/tile/tile.hpp"

namespace ops::detail {

template <int N>
struct ColumnPlan {
    // The totals of a line are merged one by one or by a logical warp, so it cannot have many.
    static constexpr int most_threads_per_line = 32;

    Lines<N> lines;
    Tiling tiling{};
    int log2_lines = 0;
    int last_steps = 0;  // in a line's last tile

    OPS_DEVICE auto preload(auto load) const {
        return load(lines, lines.data, lines.step.stride, tiling.lines, tiling.along, log2_lines,
                    last_steps);
    }

    ColumnPlan(const Lines<N>& folded, TileLimits limits, int threads, int items) : lines(folded) {
        const std::int64_t fragments = ceil_div<std::int64_t>(lines.step.length, items);
        const int wanted = std::clamp(ceil_div(std::max(limits.min_steps, limits.period), items),
                                      threads / limits.lines, most_threads_per_line);
        const int per_line = power_of_two_for(fragments, wanted);
        tiling = {nullptr,
                  threads,
                  threads / per_line,
                  ceil_div<std::int64_t>(lines.count, threads / per_line),
                  ceil_div<std::int64_t>(fragments, per_line),
                  limits.period};
        log2_lines = log2_ceil(tiling.lines);
        last_steps = static_cast<int>(lines.step.length - (tiling.along - 1) * per_line * items);
    }
};

template <class Element, int N, int Threads, int Items, bool /*MayPeel*/ = false>
class ColumnTile {
  public:
    using Plan = ColumnPlan<N>;
    static constexpr int threads = Threads;
    static constexpr int items = Items;
    static constexpr int prefetched_lines = 32;

    template <class T>
    struct Loaded {
        Array<Scalar<T>, Items> elements;

        OPS_DEVICE Array<accumulator_t<T>, Items> values() const {
            return generate_array<Items>([&](int i) { return elements[i].value(); });
        }
    };

    static Plan plan(const Lines<N>& lines, TileLimits limits) {
        return {lines, limits, Threads, Items};
    }

    OPS_DEVICE ColumnTile(const Plan& plan, int index) : plan_(plan), across_(index) {
        coord_ = {thread_index() & (plan.tiling.lines - 1), thread_index() >> plan.log2_lines,
                  Threads >> plan.log2_lines, false};
        coord_.valid = line() < plan.lines.count;
        OPS_UNROLL
        for (int k = 0; k < N; ++k) {
            offsets_[k] = plan.lines.offset(k, coord_.valid ? line() : 0) +
                          coord_.thread * Items * plan.lines.step.stride[k];
        }
        count_ = coord_.valid ? plan.last_steps - coord_.thread * Items : 0;
    }

    OPS_DEVICE ColumnTile at(int index) const {
        ColumnTile tile = *this;
        tile.along_ = index;
        if (coord_.valid && index + 1 < static_cast<int>(plan_.tiling.along)) tile.count_ = Items;
        return tile;
    }

    template <class T>
    OPS_DEVICE Loaded<T> load(int operand) const {
        Loaded<T> loaded{};
        visit<T>(operand, [&](int i, const T* at) { loaded.elements[i] = Scalar<T>::load(at); });
        return loaded;
    }

    /// It waits for the loads, but they need not all have a register at once.
    template <class T>
    OPS_DEVICE Pairs<T, Items> load_pairs(int operand) const {
        Pairs<T, Items> pairs{};
        visit<T>(operand, [&](int i, const T* at) {
            pairs.words[i / 2] += Scalar<T>::load(at).word << i % 2 * 16;
        });
        return pairs;
    }

    template <class T>
    OPS_DEVICE Scalar<T> load_halo(int operand) const {
        const bool is_last = along_ + 1 == static_cast<int>(plan_.tiling.along);
        if (!coord_.valid || (is_last && count_ <= Items)) return {};
        return Scalar<T>::load(first<T>(operand) + Items * plan_.lines.step.stride[operand]);
    }

    template <class T>
    OPS_DEVICE void store(int operand, const Array<accumulator_t<T>, Items>& values) const {
        visit<T>(operand, [&](int i, T* address) { *address = convert<T>(values[i]); });
    }

    template <class T>
    OPS_DEVICE void store(int operand, const Pairs<T, Items>& pairs) const {
        visit<T>(operand, [&](int i, T* address) { pairs.element(i).store(address); });
    }

    /// For a tile of 32 column-major lines, whose steps each lie in a cache line or two. The
    /// threads that hold the same steps share them out.
    template <class T>
    OPS_DEVICE void prefetch(int operand) const {
        OPS_UNROLL
        for (int i = 0; i < Items; i += prefetched_lines) {
            const int item = i + (coord_.line & (Items - 1));
            if (item >= count_ || item >= Items) return;
            detail::prefetch(first<T>(operand) + item * plan_.lines.step.stride[operand]);
        }
    }

    OPS_DEVICE Range valid_items() const { return {0, count_}; }
    OPS_DEVICE static int peel() { return 0; }
    OPS_DEVICE std::int64_t line() const {
        return (std::int64_t{across_} << plan_.log2_lines) + coord_.line;
    }
    OPS_DEVICE std::int64_t first_step() const {
        return (std::int64_t{along_} * coord_.threads + coord_.thread) * Items;
    }
    OPS_DEVICE static HeadFlags heads() { return {}; }
    OPS_DEVICE const ThreadCoord& coord() const { return coord_; }
    OPS_DEVICE int index_along() const { return along_; }

    /// How far apart the threads of a line are.
    OPS_DEVICE int interleave() const { return plan_.tiling.lines; }

    /// Calls `action(i, address)` for each valid item.
    template <class T, class Action>
    OPS_DEVICE void visit(int operand, const Action& action) const {
        const std::int64_t stride = plan_.lines.step.stride[operand];
        T* next = first<T>(operand);
        if (count_ >= Items) {
            OPS_UNROLL
            for (int i = 0; i < Items; ++i) action(i, advance(next, stride));
        } else if (count_ > 0) {
            OPS_UNROLL
            for (int i = 0; i < Items - 1; ++i) {
                T* address = advance(next, stride);
                if (i < count_) action(i, address);
            }
        }
    }

  private:
    template <class T>
    OPS_DEVICE T* first(int operand) const {
        const std::int64_t step = std::int64_t{along_} * (coord_.threads * Items);
        return plan_.lines.template at<T>(
            operand, offsets_[operand] + step * plan_.lines.step.stride[operand]);
    }

    const Plan& plan_;
    int across_;
    ThreadCoord coord_;
    Array<std::int64_t, N> offsets_;
    int count_;  // of valid items; it may lie outside 0 to `Items`
    int along_ = 0;
};

}  // namespace ops::detail
