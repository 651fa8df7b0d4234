// Spans of one thread each, in a `ColumnTile`: for column-major lines, and for rows too short to be
// worth vectors. Short rows that lie end to end are *packed*: they move in vectors through shared
// memory. With lines of 3 steps and two items each, these threads hold the elements:
//
//     memory   a0 a1 a2 b0 b1 b2 c0 c1 c2
//     thread    0  0  3  1  1  4  2  2  5
#pragma once

#include <algorithm>
#include <cstdint>

#include "ops/tile/column_tile.hpp"
#include "ops/tile/span.hpp"
#include "ops/tile/striped.hpp"

namespace ops::detail {

template <int N, int Items>
struct ThreadPlan : ColumnPlan<N> {
    static constexpr int threads = 256;
    static constexpr int items = Items;
    static constexpr int fewest_lines = 32;

    SpanMap map{};
    Array<bool, N> is_packed{};

    explicit ThreadPlan(const Lines<N>& folded)
        : ColumnPlan<N>(folded, {fewest_lines, 1}, threads, items) {
        const std::int64_t length = folded.step.length;
        if (length == 0) this->tiling.along = 1, this->last_steps = 0;
        map = {0, threads / this->tiling.lines, items, items, items, 0, length};
        for (int k = 0; k < N; ++k) {
            is_packed[k] = this->tiling.along == 1 && length > 1 && folded.rank == 1 &&
                           folded.step.stride[k] == 1 && folded.batch[0].stride[k] == length;
        }
    }
};

template <class T, int N>
class ThreadTile {
  public:
    using Plan = ThreadPlan<N, sizeof(T) == 8 ? 8 : 16>;
    using Value = accumulator_t<T>;
    static constexpr int threads = Plan::threads;
    static constexpr int items = Plan::items;
    static constexpr int most_lanes = 1;

    /// The longest line in one tile.
    static constexpr int most_steps = threads / Plan::fewest_lines * items;

    struct Items {
        Array<Scalar<T>, items> elements;

        OPS_DEVICE Value operator[](int i) const { return elements[i].value(); }
    };

    static Plan plan(const Lines<N>& lines, const SpanLimits& /*limits*/) { return Plan(lines); }

    OPS_DEVICE ThreadTile(const Plan& plan, int across, int along)
        : plan_(plan), columns_(Columns(plan, across).at(along)) {}

    OPS_DEVICE Items issue(int operand) const {
        return plan_.is_packed[operand] ? load_packed(operand) : load_or<0>(operand);
    }

    OPS_DEVICE static void wait(int /*operand*/, Items& /*issued*/) {}

    template <int Otherwise>
    OPS_DEVICE Items load_or(int operand) const {
        if (plan_.lines.element_size[operand] == 0) {
            const auto one = Scalar<T>::generate([](int /*i*/) { return Value{Otherwise}; });
            return {generate_array<items>([&](int /*i*/) { return one; })};
        }
        const auto loaded = columns_.template load<T>(operand);
        return {generate_array<items>([&](int i) { return loaded.elements[i]; })};
    }

    template <class U>
    OPS_DEVICE Array<Value, items> load_each(int operand) const {
        return columns_.template load<U>(operand).values();
    }

    template <class ValueAt>
    OPS_DEVICE Items fill(const ValueAt& value_at) const {
        Items filled{};
        for_each([&](int i) {
            filled.elements[i] = Scalar<T>::generate([&](int /*zero*/) { return value_at(i); });
        });
        return filled;
    }

    template <int Count, class Map>
    OPS_DEVICE Items map_weighted(int operand, const Items& x, const Map& map) const {
        const Items weight = load_or<1>(operand);
        const Items bias = Count > 1 ? load_or<0>(operand + 1) : Items{};
        return fill([&](int i) { return map(x[i], weight[i], bias[i]); });
    }

    OPS_DEVICE void store(int operand, const Items& given) const {
        if (plan_.is_packed[operand]) return store_packed(operand, given);
        columns_.template visit<T>(operand, [&](int i, T* at) { given.elements[i].store(at); });
    }

    OPS_DEVICE static void prefetch(int /*operand*/, std::int64_t /*lines_on*/) {}

    template <class Action>
    OPS_DEVICE void for_each(const Action& action) const {
        OPS_UNROLL
        for (int i = 0; i < items; ++i) {
            if (i < size()) action(i);
        }
    }

    OPS_DEVICE int item_of(std::int64_t step) const {
        const std::int64_t item = step - columns_.first_step();
        return item >= 0 && item < size() ? static_cast<int>(item) : -1;
    }

    OPS_DEVICE int size() const { return clamp_count(columns_.valid_items().end, items); }
    OPS_DEVICE static int lanes() { return 1; }
    OPS_DEVICE std::int64_t line() const { return columns_.line(); }

    OPS_DEVICE SpanCoord coord() const {
        const ThreadCoord& own = columns_.coord();
        return {own.line, own.thread, 0, own.valid};
    }

    OPS_DEVICE Array<std::int64_t, N> offsets() const {
        return offsets_of(plan_.lines, coord().valid ? line() : 0);
    }

  private:
    using Columns = ColumnTile<T, N, threads, items>;
    static constexpr int width = Vector<T>::size;

    struct alignas(vector_bytes) Buffer {
        T elements[threads * items + width];
    };

    /// Waits until the last use of the buffer is over.
    OPS_DEVICE static T* buffer() {
        sync_block();
        return shared<Buffer, Buffer>().elements;
    }

    OPS_DEVICE int length() const { return static_cast<int>(plan_.lines.step.length); }
    OPS_DEVICE std::int64_t first_line() const { return line() - coord().line; }
    OPS_DEVICE int own_start() const { return coord().line * length() + coord().warp * items; }

    OPS_DEVICE int packed_size() const {
        return clamp_count(plan_.lines.count - first_line(), plan_.tiling.lines) * length();
    }

    OPS_DEVICE T* packed(int operand) const {
        return opaque(plan_.lines.template at<T>(operand, first_line() * length()));
    }

    OPS_DEVICE Items load_packed(int operand) const {
        Items loaded{};
        const Stored<T> input{packed(operand)};
        const T* staged =
            load_to_shared<threads, items / width>(input, input.data, packed_size(), buffer());
        for_each([&](int i) { loaded.elements[i] = Scalar<T>::load(staged + (own_start() + i)); });
        return loaded;
    }

    OPS_DEVICE void store_packed(int operand, const Items& given) const {
        T* first = packed(operand);
        const PeeledSpan<T> span(Stored<T>::position(first), packed_size());
        T* staged = buffer() + span.peel;
        for_each([&](int i) { given.elements[i].store(staged + (own_start() + i)); });
        sync_block();
        OPS_NO_UNROLL
        for (int at = thread_index() * width; at < span.body; at += threads * width) {
            Vector<T>::load(staged + (span.head + at)).store(first + (span.head + at));
        }
        if (const int i = thread_index(); i < span.ends) first[span.end(i)] = staged[span.end(i)];
    }

    const Plan& plan_;
    Columns columns_;
};

}  // namespace ops::detail
