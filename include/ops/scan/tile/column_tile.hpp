// Consecutive threads take consecutive lines and read their runs straight from memory. That is
// right for any strides, and coalesced when memory runs across the lines.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "ops/core/vector_io.hpp"
#include "ops/scan/tile/tiling.hpp"

namespace ops::detail {

template <class Program, int Threads, int Items>
class ColumnTile {
    static constexpr int N = Program::Problem::operands;

  public:
    static constexpr int threads = Threads;
    static constexpr int items = Items;
    static constexpr bool has_seats = true;
    static constexpr bool reads_ahead = true;

    struct Plan {
        Lines<N> lines;
        Tiling tiling{};
        int log2_lines = 0;
        int last_steps = 0;  // in a line's last tile
    };

    template <class T>
    struct Elements {
        Array<Scalar<T>, Items> elements;

        OPS_DEVICE Array<accumulator_t<T>, Items> values() const {
            Array<accumulator_t<T>, Items> values;
            OPS_UNROLL
            for (int i = 0; i < Items; ++i) values[i] = elements[i].value();
            return values;
        }
    };

    static Plan plan(const Lines<N>& lines, TileLimits limits) {
        Plan plan{lines, {.threads = Threads}};
        const std::int64_t runs = ceil_div<std::int64_t>(lines.step.length, Items);
        const int wanted =
            std::clamp(ceil_div(limits.min_steps, Items), Threads / limits.abreast, most_slots);
        const auto slots = std::bit_ceil(static_cast<unsigned>(clamp_count(runs, wanted)));
        plan.log2_lines = std::countr_zero(Threads / slots);
        plan.tiling.lines = 1 << plan.log2_lines;
        plan.tiling.groups = ceil_div<std::int64_t>(lines.count, plan.tiling.lines);
        plan.tiling.depth = ceil_div<std::int64_t>(runs, slots);
        plan.last_steps =
            static_cast<int>(lines.step.length - (plan.tiling.depth - 1) * slots * Items);
        return plan;
    }

    static Effort<N> effort(const Plan& plan) {
        const int slots = Threads / plan.tiling.lines;
        Effort<N> effort{0, slots == 1 ? 140.0 : 100.0 + 39.0 * slots, 1.18 + 0.066 * slots, 0.28};
        for (int k = 0; k < N; ++k) {
            effort.access[k] = {
                6.3, stripe_of(plan.lines, k, std::min(plan.tiling.lines, min_wave_size), 1)};
        }
        return effort;
    }

    OPS_DEVICE ColumnTile(const Plan& plan, int group) : plan_(plan), group_(group) {
        seat_ = {thread_index() & (plan.tiling.lines - 1), thread_index() >> plan.log2_lines,
                 Threads >> plan.log2_lines, false};
        seat_.taken = line() < plan.lines.count;
        OPS_UNROLL
        for (int k = 0; k < N; ++k) {
            offsets_[k] = plan.lines.offset(k, seat_.taken ? line() : 0) +
                          seat_.slot * Items * plan.lines.step.stride[k];
        }
        count_ = seat_.taken ? plan.last_steps - seat_.slot * Items : 0;
    }

    OPS_DEVICE ColumnTile at(int index) const {
        ColumnTile tile = *this;
        tile.index_ = index;
        if (seat_.taken && index + 1 < static_cast<int>(plan_.tiling.depth)) tile.count_ = Items;
        return tile;
    }

    template <class T>
    OPS_DEVICE Elements<T> load(int operand) const {
        Elements<T> run{};
        visit<T>(operand,
                 [&](int i, const T* address) { run.elements[i] = Scalar<T>::load(address); });
        return run;
    }

    template <class T>
    OPS_DEVICE Scalar<T> load_next(int operand) const {
        const bool is_last = index_ + 1 == static_cast<int>(plan_.tiling.depth);
        if (!seat_.taken || (is_last && count_ <= Items)) return {};
        return Scalar<T>::load(first<T>(operand) + Items * plan_.lines.step.stride[operand]);
    }

    template <class T>
    OPS_DEVICE void store(int operand, const Array<accumulator_t<T>, Items>& values) const {
        visit<T>(operand, [&](int i, T* address) { *address = convert<T>(values[i]); });
    }

    OPS_DEVICE static int lead() { return 0; }
    OPS_DEVICE std::int64_t first_step() const {
        return (std::int64_t{index_} * seat_.slots + seat_.slot) * Items;
    }
    OPS_DEVICE static Starts starts() { return {}; }
    OPS_DEVICE const Seat& seat() const { return seat_; }
    OPS_DEVICE bool is_alone() const { return seat_.slots == 1; }  // on its line
    OPS_DEVICE std::int64_t line() const {
        return (std::int64_t{group_} << plan_.log2_lines) + seat_.line;
    }

    template <class M, Direction D>
    OPS_DEVICE auto scan(typename M::State total) const {
        auto& totals =
            shared<Array<Array<typename M::State, Threads>, 2>, ScanTag<M, D>>()[index_ & 1];
        totals[thread_index()] = total;
        sync_block();
        const int back = D == Direction::forward ? -plan_.tiling.lines : plan_.tiling.lines;
        auto prefix = M::identity();
        OPS_NO_UNROLL
        for (int i = passed<D>(seat_.slot, seat_.slots); i > 0; --i) {
            prefix = M::merge(prefix, totals[thread_index() + i * back]);
        }
        return prefix_of<M>(prefix, M::merge(prefix, total));
    }

  private:
    // Each thread merges the totals of its line's slots one by one.
    static constexpr int most_slots = 32;

    template <class T>
    OPS_DEVICE T* first(int operand) const {
        const std::int64_t step = std::int64_t{index_} * (seat_.slots * Items);
        return plan_.lines.template at<T>(
            operand, offsets_[operand] + step * plan_.lines.step.stride[operand]);
    }

    /// Calls `action(i, address)` for each item that exists.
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

    const Plan& plan_;
    int group_;
    Seat seat_;
    Array<std::int64_t, N> offsets_;
    int count_;  // of the items that exist; it may lie outside 0 to `Items`
    int index_ = 0;
};

}  // namespace ops::detail
