// Each line has its own stretch of consecutive threads. An operand whose steps are contiguous moves
// in vectors if it can; any other is staged, in the order in which it lies in memory.
#pragma once

#include <cstdint>

#include "ops/scan/tile/row_paths.hpp"
#include "ops/scan/tile/row_plan.hpp"

namespace ops::detail {

template <class Program, int Threads, int Items>
class RowTile {
    static constexpr int N = Program::Problem::operands;

    // Wide runs of 4 bytes and up have time to stage odd lines, and no registers for a lead.
    using Element = typename Program::Element;
    static constexpr bool takes_leads =
        is_float16<Element> || !is_wide_run(Items * sizeof(Element));

  public:
    using Plan = RowPlan<N>;
    static constexpr int threads = Threads;
    static constexpr int items = Items;
    static constexpr bool has_seats = true;
    static constexpr bool reads_ahead = false;  // a staged load waits for its data

    static Plan plan(const Lines<N>& lines, TileLimits limits) {
        return {lines, limits, Threads, Items, takes_leads};
    }
    static Effort<N> effort(const Plan& plan) { return plan.effort(Items); }

    OPS_DEVICE RowTile(const Plan& plan, int group)
        : plan_(plan), first_line_(group * plan.tiling.lines) {
        const int line = plan.slots.divide(thread_index());
        seat_ = seat_at(line, thread_index() - line * plan.slots.value());
        if (takes_leads && plan.lead_mask != 0) lead_ = plan.lead(first_line_ + line);
        steps_ = {lead_, static_cast<int>(plan.lines.step.length + lead_)};
    }

    OPS_DEVICE RowTile at(int index) const {
        RowTile tile = *this;
        const int pitch = seat_.slots * Items;
        const std::int64_t left = plan_.lines.step.length - std::int64_t{index} * pitch;
        tile.index_ = index;
        tile.steps_ = {index == 0 ? lead_ : 0, clamp_count(left + lead_, pitch)};
        return tile;
    }

    template <class T>
    OPS_DEVICE Run<T, Items> load(int operand) const {
        return settle<T>(operand, fetch<T>(operand));
    }

    /// The first half of a load, which reads an operand that moves in vectors of any kind.
    template <class T>
    OPS_DEVICE Run<T, Items> fetch(int operand) const {
        constexpr int count = Run<T, Items>::count;
        const RowRoute& route = plan_.routes[operand];
        const bool descending = route.runs.descending();
        if (moves_vectors<T>(route)) {
            if constexpr (Buffer<T>::wide) {
                return {wide_path<T>(operand).template read<count>(), descending};
            } else {
                return Run<T, Items>::load(run<T>(operand, seat_.slot), descending, own_items());
            }
        }
        if (route.unit != RowRoute::bundles) return {};
        return {bundle_path<T>(operand).template read<count>(), false};
    }

    /// The second, which waits for that if it is staged, and reads any other operand.
    template <class T>
    OPS_DEVICE Run<T, Items> settle(int operand, const Run<T, Items>& fetched) const {
        using Stage = typename Buffer<T>::Stage;
        const RowRoute& route = plan_.routes[operand];
        if (moves_vectors<T>(route)) {
            if constexpr (Buffer<T>::wide) {
                return Stage::trade(wide_path<T>(operand), fetched.vectors, is_spare(), own<T>(),
                                    fetched.descending);
            } else {
                return fetched.copy();
            }
        }
        if (route.unit == RowRoute::bundles) {
            return Stage::trade(bundle_path<T>(operand), fetched.vectors, is_spare(), own<T>());
        }
        return is_float16<T> && route.in_stretches
                   ? Stage::load(stretch_path<T>(operand), is_spare(), own<T>())
                   : Stage::load(element_path<T>(operand), is_spare(), own<T>());
    }

    template <class T>
    OPS_DEVICE Scalar<T> load_next(int operand) const {
        const Lines<N>& lines = plan_.lines;
        const std::int64_t step = first_step() + Items;
        if (!seat_.taken || step >= lines.step.length) return {};
        return Scalar<T>::load(lines.template at<T>(
            operand, lines.offset(operand, line()) + step * lines.step.stride[operand]));
    }

    template <class T>
    OPS_DEVICE void store(int operand, const Array<accumulator_t<T>, Items>& values) const {
        using Stage = typename Buffer<T>::Stage;
        const RowRoute& route = plan_.routes[operand];
        const bool in_vectors = moves_vectors<T>(route);
        // For AMD, clang 22 miscompiles the third path that && makes: llvm-project, pull 183792.
        const bool descending = backend == Backend::hip ? in_vectors & route.runs.descending()
                                                        : in_vectors && route.runs.descending();
        const auto packed = Run<T, Items>::of(values, descending);
        if (in_vectors) {
            if constexpr (Buffer<T>::wide) {
                Stage::store(wide_path<T>(operand), is_spare(), own<T>(), packed);
            } else {
                packed.store(run<T>(operand, seat_.slot), own_items());
            }
        } else if (route.unit == RowRoute::bundles) {
            Stage::store(bundle_path<T>(operand), is_spare(), own<T>(), packed);
        } else {
            Stage::store(element_path<T>(operand), is_spare(), own<T>(), packed);
        }
    }

    template <class T>
    OPS_DEVICE void prefetch(int operand) const {
        const std::int64_t stride = plan_.lines.step.stride[operand];
        if (plan_.routes[operand].unit == RowRoute::bundles) {
            auto course = bundle_path<T>(operand);
            OPS_UNROLL
            for (int i = 0; i < Run<T, Items>::count; ++i) {
                const T* address = course.address(i);
                if (course.present(i)) detail::prefetch(address);
            }
        } else if ((stride == 1 || stride == -1) && own_items().covers(Items)) {
            detail::prefetch(run<T>(operand, seat_.slot));
        }
    }

    OPS_DEVICE int lead() const { return seat_.slot == 0 ? steps_.first : 0; }
    OPS_DEVICE std::int64_t first_step() const {
        return (std::int64_t{index_} * seat_.slots + seat_.slot) * Items - lead_;
    }
    OPS_DEVICE static Starts starts() { return {}; }
    OPS_DEVICE const Seat& seat() const { return seat_; }
    OPS_DEVICE int line() const { return first_line_ + seat_.line; }

    template <class M, Direction D>
    OPS_DEVICE auto scan(typename M::State total) const {
        const int reach = is_spare() ? 0 : passed<D>(seat_.slot, seat_.slots);
        auto& alternating = shared<Array<WaveTotals<M, Threads>, 2>, ScanTag<M, D>>();
        return scan_threads<M, D, Threads>(total, {reach, false, seat_.slots - 1},
                                           alternating[index_ & 1]);
    }

  private:
    template <class T>
    using Buffer = RowBuffer<T, Threads, Items>;

    OPS_DEVICE Seat seat_at(int line, int slot) const {
        const bool taken =
            line < plan_.tiling.lines && first_line_ + line < static_cast<int>(plan_.lines.count);
        return {line, slot, plan_.slots.value(), taken};
    }

    /// Wide runs are staged as whole vectors or not at all. They have a lead only when a tile holds
    /// one line, so the whole block agrees.
    template <class T>
    OPS_DEVICE bool moves_vectors(const RowRoute& route) const {
        return route.unit == RowRoute::vectors &&
               !(Buffer<T>::wide && steps_.is_ragged(Vector<T>::size));
    }

    /// Threads left over when the lines of a tile do not use the whole block.
    OPS_DEVICE bool is_spare() const { return seat_.line >= plan_.tiling.lines; }

    OPS_DEVICE Range steps(const Seat& seat) const {
        return {steps_.first, seat.taken ? steps_.last : 0};
    }
    OPS_DEVICE Range own_items() const { return steps(seat_).from(seat_.slot * Items); }

    /// The lowest address of a run of this thread's line.
    template <class T>
    OPS_DEVICE T* run(int operand, int slot) const {
        const RunLayout& runs = plan_.routes[operand].runs;
        return runs.run<T>(
            plan_.lines.offset(operand, line()) + (runs.descending() ? lead_ : -lead_),
            std::int64_t{index_} * seat_.slots + slot);
    }

    template <class T>
    OPS_DEVICE int line_pitch() const {
        return Buffer<T>::line_pitch(plan_.tiling.lines, seat_.slots);
    }

    template <class T>
    OPS_DEVICE int line_start(int line) const {
        return Buffer<T>::line_start(plan_.tiling.lines, seat_.slots, line);
    }

    /// Where this thread's run is staged.
    template <class T>
    OPS_DEVICE int own() const {
        return line_start<T>(seat_.line) + seat_.slot * Buffer<T>::run_pitch;
    }

    /// This thread's part in staging an operand in units of `Width` lines.
    template <class T, int Width>
    OPS_DEVICE LineCourse<T, Buffer<T>> course(int operand) const {
        const RowRoute& route = plan_.routes[operand];
        Seat from = seat_;  // its slot is the first step that this thread stages
        if (route.abreast > 1) {
            const int team = route.team.divide(thread_index());
            const int member = thread_index() - team * route.team.value();
            from = seat_at(team * route.abreast + route.units_abreast.remainder(member) * Width,
                           route.units_abreast.divide(member));
        }
        const std::int64_t stride = plan_.lines.step.stride[operand];
        const std::int64_t step = std::int64_t{index_} * from.slots * Items + from.slot - lead_;
        const std::int64_t offset =
            plan_.lines.offset(operand, first_line_ + from.line) + step * stride;
        const int hop = from.slots * Width;
        return {plan_.lines.template at<T>(operand, offset),
                hop * stride,
                line_start<T>(from.line),
                from.slot,
                hop,
                plan_.slots.divide(steps(from).last + hop - 1 - from.slot) / Width,
                from.slot >= steps_.first};
    }

    template <class T>
    OPS_DEVICE ElementPath<T, Buffer<T>> element_path(int operand) const {
        return {course<T, 1>(operand)};
    }

    template <class T>
    OPS_DEVICE ScalarPath<T, StretchCourse<T, Buffer<T>>> stretch_path(int operand) const {
        const int member = seat_.slot & (squad - 1);
        const int step = (seat_.slot - member) * Items + member;
        return {{run<T>(operand, 0) + step, line_start<T>(seat_.line) + Buffer<T>::place(step),
                 steps(seat_).from(step)}};
    }

    template <class T>
    OPS_DEVICE BundlePath<T, Buffer<T>> bundle_path(int operand) const {
        return {{course<T, Vector<T>::size>(operand)}, line_pitch<T>()};
    }

    template <class T>
    OPS_DEVICE WidePath<T, Buffer<T>> wide_path(int operand) const {
        constexpr int width = Vector<T>::size;
        const bool descending = plan_.routes[operand].runs.descending();
        const int step = seat_.slot * width;
        const int hop = seat_.slots * width;
        const LineCourse<T, Buffer<T>> along{
            run<T>(operand, 0) + (descending ? Items - width - step : step),
            descending ? -hop : hop,
            line_start<T>(seat_.line),
            step,
            hop,
            plan_.slots.divide(steps(seat_).last / width + seat_.slots - 1 - seat_.slot)};
        return {{along, descending ? Items - width : 0}};
    }

    const Plan& plan_;
    int first_line_;
    Seat seat_;
    int lead_ = 0;
    Range steps_;  // the places in this tile that this thread's line fills
    int index_ = 0;
};

}  // namespace ops::detail
