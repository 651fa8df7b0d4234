// Each line has its own stretch of consecutive threads. An operand whose steps are contiguous and
// aligned moves in vectors; any other is staged, in the order in which it lies in memory.
#pragma once

#include <cstdint>

#include "ops/core/staging.hpp"
#include "ops/scan/tile/row_plan.hpp"

namespace ops::detail {

template <int N, int Threads, int Items>
class RowTile {
  public:
    using Plan = RowPlan<N>;
    static constexpr int threads = Threads;
    static constexpr int items = Items;
    static constexpr bool reads_ahead = false;  // a staged load waits for its data

    static Plan plan(const Lines<N>& lines, TileLimits limits) {
        return {lines, limits, Threads, Items};
    }
    static Effort<N> effort(const Plan& plan) { return plan.effort(); }

    OPS_DEVICE RowTile(const Plan& plan, int group)
        : plan_(plan), first_line_(group * plan.tiling.lines) {
        const int line = plan.slots.divide(thread_index());
        seat_ = seat_at(line, thread_index() - line * plan.slots.value());
        steps_ = seat_.taken ? plan.last_steps : 0;
    }

    OPS_DEVICE RowTile at(int index) const {
        RowTile tile = *this;
        tile.index_ = index;
        tile.steps_ = tile.steps(seat_);
        return tile;
    }

    template <class T>
    OPS_DEVICE Run<T, Items> load(int operand) const {
        const RowRoute& route = plan_.routes[operand];
        if (index_ >= route.vector_tiles) {
            const int own = position<T>(seat_.line, seat_.slot * Items);
            return route.bundled ? Stage<T>::load(path<T, Bundle<T>>(operand), is_spare(), own)
                                 : Stage<T>::load(path<T, Scalar<T>>(operand), is_spare(), own);
        }
        if constexpr (is_wide<T>) {
            return Stage<T>::load(wide_path<T>(operand), is_spare(), wide_position<T>(),
                                  route.runs.descending());
        } else {
            return Run<T, Items>::load(run<T>(operand, seat_.slot), steps_ - seat_.slot * Items,
                                       route.runs.descending());
        }
    }

    template <class T>
    OPS_DEVICE void store(int operand, const Array<accumulator_t<T>, Items>& values) const {
        const RowRoute& route = plan_.routes[operand];
        const bool in_vectors = index_ < route.vector_tiles;
        const auto packed = Run<T, Items>::of(values, in_vectors && route.runs.descending());
        if (!in_vectors) {
            const int own = position<T>(seat_.line, seat_.slot * Items);
            route.bundled ? Stage<T>::store(path<T, Bundle<T>>(operand), is_spare(), own, packed)
                          : Stage<T>::store(path<T, Scalar<T>>(operand), is_spare(), own, packed);
        } else if constexpr (is_wide<T>) {
            Stage<T>::store(wide_path<T>(operand), is_spare(), wide_position<T>(), packed);
        } else {
            packed.store(run<T>(operand, seat_.slot), steps_ - seat_.slot * Items);
        }
    }

    OPS_DEVICE static Starts starts() { return {}; }
    OPS_DEVICE const Seat& seat() const { return seat_; }

    template <class M, Direction D>
    OPS_DEVICE typename M::State scan(typename M::State total) const {
        const int reach = is_spare() ? 0 : passed<D>(seat_.slot, seat_.slots);
        auto& alternating = shared<Array<WaveTotals<M, Threads>, 2>, ScanTag<M, D>>();
        return scan_threads<M, D, Threads>(total, {reach, false, seat_.slots - 1},
                                           alternating[index_ & 1]);
    }

  private:
    /// Runs so long that neighbouring threads would be on different cache lines. Even their
    /// vectors are staged.
    template <class T>
    static constexpr bool is_wide = Items * sizeof(T) > 64;

    // A vector of padding after each staged line, or each wide run, spreads them over the banks.
    static constexpr int most_padded_lines = 64;
    template <class T>
    using Stage =
        Staging<T, Items,
                Threads * Items + (is_wide<T> ? Threads : most_padded_lines) * Vector<T>::size>;

    /// A thread stages every `hop`-th step of one line, or of a bundle's lines.
    template <class T, class U>
    struct Path {
        using Unit = U;
        T* next;
        std::int64_t stride;
        int start, hop, count;
        int line_spacing;

        OPS_DEVICE T* address(int /*i*/) { return advance(next, stride); }
        OPS_DEVICE int position(int i) const { return start + i * hop; }
        OPS_DEVICE bool present(int i) const { return i < count; }
    };

    /// A thread stages every `slots`-th vector of its own line.
    template <class T>
    struct WidePath {
        using Unit = Vector<T>;
        static constexpr unsigned per_run = Items / Unit::size;
        T* next;
        int stride, start, slots, steps_left;
        unsigned flip;  // turns the order of a run's vectors around

        OPS_DEVICE T* address(int /*i*/) { return advance(next, stride); }
        OPS_DEVICE bool present(int i) const { return i * slots * Unit::size < steps_left; }
        OPS_DEVICE int position(int i) const {
            const auto vector = static_cast<unsigned>(start + i * slots);
            return static_cast<int>((vector ^ flip) + vector / per_run) * Unit::size;
        }
    };

    OPS_DEVICE Seat seat_at(int line, int slot) const {
        const bool taken =
            line < plan_.tiling.lines && first_line_ + line < static_cast<int>(plan_.lines.count);
        return {line, slot, plan_.slots.value(), taken};
    }

    /// Threads left over when the lines of a tile do not use the whole block.
    OPS_DEVICE bool is_spare() const { return seat_.line >= plan_.tiling.lines; }

    OPS_DEVICE int pitch() const { return seat_.slots * Items; }

    OPS_DEVICE int steps(const Seat& seat) const {
        if (!seat.taken) return 0;
        return index_ + 1 == static_cast<int>(plan_.tiling.depth) ? plan_.last_steps : pitch();
    }

    /// The lowest address of a run of this thread's line.
    template <class T>
    OPS_DEVICE T* run(int operand, int slot) const {
        return plan_.routes[operand].runs.template run<T>(
            plan_.lines.offset(operand, first_line_ + seat_.line),
            std::int64_t{index_} * seat_.slots + slot);
    }

    /// Where a step of a line is staged.
    template <class T>
    OPS_DEVICE int position(int line, int step) const {
        const int padding = plan_.tiling.lines <= most_padded_lines ? Vector<T>::size : 0;
        return line * (pitch() + padding) + step;
    }

    template <class T>
    OPS_DEVICE static int wide_position() {
        return thread_index() * (Items + Vector<T>::size);
    }

    template <class T, class Unit>
    OPS_DEVICE Path<T, Unit> path(int operand) const {
        const RowRoute& route = plan_.routes[operand];
        Seat from = seat_;  // its slot is the first step that this thread stages
        if (route.abreast.value() > 1) {
            const Divisor& units = Unit::size > 1 ? route.bundles : route.abreast;
            const int team = route.team.divide(thread_index());
            const int member = thread_index() - team * route.team.value();
            from = seat_at(team * route.abreast.value() + units.remainder(member) * Unit::size,
                           units.divide(member));
        }
        const std::int64_t stride = plan_.lines.step.stride[operand];
        const std::int64_t offset = plan_.lines.offset(operand, first_line_ + from.line) +
                                    (std::int64_t{index_} * pitch() + from.slot) * stride;
        const int hop = from.slots * Unit::size;
        return {plan_.lines.template at<T>(operand, offset),
                hop * stride,
                position<T>(from.line, from.slot),
                hop,
                plan_.slots.divide(steps(from) + hop - 1 - from.slot) / Unit::size,
                position<T>(1, 0)};
    }

    template <class T>
    OPS_DEVICE WidePath<T> wide_path(int operand) const {
        constexpr int width = Vector<T>::size;
        const bool descending = plan_.routes[operand].runs.descending();
        const int stride = descending ? -width : width;
        return {run<T>(operand, 0) + (descending ? Items - width : 0) + seat_.slot * stride,
                seat_.slots * stride,
                seat_.line * seat_.slots * (Items / width) + seat_.slot,
                seat_.slots,
                steps_ - seat_.slot * width,
                descending ? WidePath<T>::per_run - 1 : 0};
    }

    const Plan& plan_;
    int first_line_;
    Seat seat_;
    int steps_;  // of this thread's line in this tile
    int index_ = 0;
};

}  // namespace ops::detail
