// Each line has its own stretch of consecutive threads. An operand whose steps are contiguous and
// aligned moves in vectors; any other is staged, in the order in which it lies in memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "ops/core/staging.hpp"
#include "ops/scan/block_scan.hpp"
#include "ops/scan/tile/tiling.hpp"

namespace ops::detail {

template <int N, int Threads, int Items>
class RowTile {
    // A vector of padding after each staged line spreads neighbouring lines over the banks.
    static constexpr int most_padded_lines = 64;
    template <class T>
    using Stage = Staging<T, Items, Threads * Items + most_padded_lines * Vector<T>::size>;

  public:
    static constexpr int threads = Threads;
    static constexpr int items = Items;

    /// To stage an operand, threads form teams. A team takes `abreast` lines, and consecutive
    /// threads in it take consecutive lines, then consecutive steps.
    struct Route {
        Divisor abreast{};
        Divisor team{};
        int vector_tiles = 0;  // how many of a line's tiles move in vectors
    };

    struct Plan {
        Lines<N> lines;
        Tiling tiling{};
        Divisor slots{};
        int last_steps = 0;  // in a line's last tile
        Array<Route, N> routes{};
    };

    static Plan plan(const Lines<N>& lines, TileLimits limits) {
        Plan plan{lines};
        Tiling& tiling = plan.tiling;
        if (lines.count > INT32_MAX - Threads) {
            tiling.refusal = "there are 2^31 lines or more";
            return plan;
        }
        const std::int64_t runs = ceil_div<std::int64_t>(lines.step.length, Items);
        const std::int64_t sheet = lines.batch[0].length;

        int abreast = 1;
        for (int k = 0; k < N; ++k) {
            if (lines.runs_across(k)) abreast = clamp_count(sheet, limits.abreast);
        }
        const int fewest_slots = clamp_count(runs, std::max(ceil_div(limits.min_steps, Items), 1));
        abreast = std::min(abreast, Threads / fewest_slots);
        const int slots = clamp_count(runs, Threads / abreast);

        tiling.lines = Threads / slots / abreast * abreast;
        tiling.groups = ceil_div<std::int64_t>(lines.count, tiling.lines);
        tiling.depth = ceil_div<std::int64_t>(runs, slots);
        plan.slots = Divisor(slots);
        plan.last_steps = static_cast<int>(lines.step.length - (tiling.depth - 1) * slots * Items);
        for (int k = 0; k < N; ++k) {
            const int side_by_side = lines.runs_across(k) ? abreast : 1;
            Route& route = plan.routes[k];
            route = {Divisor(side_by_side), Divisor(std::int64_t{side_by_side} * slots)};
            if (fits_vectors(lines, k) &&
                starts_vector(lines.data[k], lines.element_size[k], lines.step.stride[k])) {
                const bool ragged = plan.last_steps * lines.element_size[k] % vector_bytes != 0;
                route.vector_tiles = static_cast<int>(tiling.depth - ragged);
            }
        }
        return plan;
    }

    OPS_DEVICE RowTile(const Plan& plan, int group)
        : plan_(plan), first_line_(group * plan.tiling.lines) {
        const int line = plan.slots.divide(thread_index());
        seat_ = seat_at(line, thread_index() - line * plan.slots.value());
    }

    OPS_DEVICE RowTile at(int index) const {
        RowTile tile = *this;
        tile.index_ = index;
        return tile;
    }

    template <class T>
    OPS_DEVICE Run<T, Items> load(int operand) const {
        if (index_ < plan_.routes[operand].vector_tiles) {
            return Run<T, Items>::load(own_run<T>(operand), own_count(), descends(operand));
        }
        return Stage<T>::load(path<T>(operand), is_spare(), position<T>(seat_, Items));
    }

    template <class T>
    OPS_DEVICE void store(int operand, const Array<accumulator_t<T>, Items>& values) const {
        if (index_ < plan_.routes[operand].vector_tiles) {
            Run<T, Items>::of(values, descends(operand)).store(own_run<T>(operand), own_count());
        } else {
            Stage<T>::store(path<T>(operand), is_spare(), position<T>(seat_, Items),
                            Run<T, Items>::of(values, false));
        }
    }

    OPS_DEVICE static bool starts_line(int /*item*/) { return false; }
    OPS_DEVICE const Seat& seat() const { return seat_; }

    template <class M, Direction D>
    OPS_DEVICE typename M::State scan(typename M::State total) const {
        const int reach = is_spare() ? 0 : passed<D>(seat_.slot, seat_.slots);
        auto& alternating = shared<Array<WaveTotals<M, Threads>, 2>, M>();
        return scan_threads<M, D, Threads>(total, {reach, false, seat_.slots - 1},
                                           alternating[index_ & 1]);
    }

  private:
    /// Whether the strides keep every line of an aligned operand aligned.
    static bool fits_vectors(const Lines<N>& lines, int operand) {
        const int width = vector_bytes / lines.element_size[operand];
        for (int dim = 0; dim < lines.rank; ++dim) {
            if (lines.batch[dim].stride[operand] % width != 0) return false;
        }
        return std::abs(lines.step.stride[operand]) == 1;
    }

    /// A thread stages every `slots`-th step of one line.
    template <class T>
    struct Path {
        Cursor<T> cursor;
        std::int64_t stride;
        int start, slots, count;

        OPS_DEVICE T* next() { return cursor.advance(stride); }
        OPS_DEVICE int position(int i) const { return start + i * slots; }
        OPS_DEVICE bool present(int i) const { return i < count; }
    };

    OPS_DEVICE Seat seat_at(int line, int slot) const {
        return {
            line, slot, plan_.slots.value(),
            line < plan_.tiling.lines && first_line_ + line < static_cast<int>(plan_.lines.count)};
    }

    /// Threads left over when the lines of a tile do not use the whole block.
    OPS_DEVICE bool is_spare() const { return seat_.line >= plan_.tiling.lines; }

    OPS_DEVICE bool descends(int operand) const { return plan_.lines.step.stride[operand] < 0; }
    OPS_DEVICE int pitch() const { return seat_.slots * Items; }

    OPS_DEVICE int steps(const Seat& seat) const {
        if (!seat.taken) return 0;
        return index_ + 1 == static_cast<int>(plan_.tiling.depth) ? plan_.last_steps : pitch();
    }

    OPS_DEVICE int own_count() const { return steps(seat_) - seat_.slot * Items; }

    template <class T>
    OPS_DEVICE T* address(int operand, int line, std::int64_t along) const {
        return plan_.lines.template at<T>(operand,
                                          plan_.lines.offset(operand, first_line_ + line) + along);
    }

    template <class T>
    OPS_DEVICE T* own_run(int operand) const {
        const std::int64_t step = std::int64_t{index_} * pitch() + seat_.slot * Items;
        return address<T>(operand, seat_.line, descends(operand) ? -step : step);
    }

    /// Where step `seat.slot` × `spacing` of a seat's line is staged.
    template <class T>
    OPS_DEVICE int position(const Seat& seat, int spacing) const {
        const int padding = plan_.tiling.lines <= most_padded_lines ? Vector<T>::size : 0;
        return seat.line * (pitch() + padding) + seat.slot * spacing;
    }

    template <class T>
    OPS_DEVICE Path<T> path(int operand) const {
        Seat from = seat_;
        if (const Route& route = plan_.routes[operand]; route.abreast.value() > 1) {
            const int team = route.team.divide(thread_index());
            const int member = thread_index() - team * route.team.value();
            const int slot = route.abreast.divide(member);
            from = seat_at(member + (team - slot) * route.abreast.value(), slot);
        }
        const std::int64_t stride = plan_.lines.step.stride[operand];
        T* first =
            address<T>(operand, from.line, (std::int64_t{index_} * pitch() + from.slot) * stride);
        return {{first},
                from.slots * stride,
                position<T>(from, 1),
                from.slots,
                plan_.slots.divide(steps(from) + from.slots - 1 - from.slot)};
    }

    const Plan& plan_;
    int first_line_;
    Seat seat_;
    int index_ = 0;
};

}  // namespace ops::detail
