// Rows in a blocked arrangement: consecutive threads hold consecutive items of one line. With three
// threads per line and two items each, these threads hold the elements:
//
//     step     0 1 2 3 4 5 | 6 ...
//     line 0   0 0 1 1 2 2 | tile.at(1)
//     line 1   3 3 4 4 5 5 |                     threads 6 and 7 of a block of 8 are idle
//
// The plan picks a load algorithm for each operand, the same for the whole grid:
//
//     the operand                 algorithm        moves as
//     is contiguous and aligned   vectors_along    a thread's own vectors; if its fragment is wide,
//       (or has a peel)                            striped vectors that are then exchanged
//     is column-major, aligned    vectors_across   vectors of neighbouring lines, exchanged
//     has any other strides       elements         elements in the order of memory, exchanged
//
// A reversed scan has a negative stride, which makes its fragments *descending*.
#pragma once

#include <cstdint>

#include "ops/tile/row_plan.hpp"

namespace ops::detail {

/// For `N` operands, of which the first has elements of `Element`.
template <class Element, int N, int Threads, int Items, bool MayPeel = true>
class RowTile {
    // Wide fragments of 4-byte elements have no registers for a peel, and time for an exchange.
    static constexpr bool may_peel =
        MayPeel && (is_float16<Element> || !is_wide_fragment(Items * sizeof(Element)));

    template <class T>
    using Buffer = RowBuffer<T, Threads, Items>;
    template <class T>
    using Exchange = typename Buffer<T>::Exchange;

  public:
    using Plan = RowPlan<N>;
    static constexpr int threads = Threads;
    static constexpr int items = Items;

    static Plan plan(const Lines<N>& lines, TileLimits limits) {
        return {lines, limits, Threads, Items, may_peel};
    }

    OPS_DEVICE RowTile(const Plan& plan, int index)
        : plan_(plan), first_line_(index * plan.tiling.lines) {
        const int line = plan.lanes.divide(thread_index());
        coord_ = coord_of(line, thread_index() - line * plan.lanes.value());
        if (may_peel && plan.peel.mask != 0) {
            peel_ = plan.peel.before(plan.lines.offset(0, first_line_ + line),
                                     plan.access[0].layout.descending());
        }
        filled_ = {peel_, static_cast<int>(plan.lines.step.length + peel_)};
    }

    OPS_DEVICE RowTile at(int index) const {
        RowTile tile = *this;
        const int steps = coord_.lanes * Items;
        const std::int64_t left = plan_.lines.step.length - std::int64_t{index} * steps;
        tile.along_ = index;
        tile.filled_ = {index == 0 ? peel_ : 0, clamp_count(left + peel_, steps)};
        return tile;
    }

    template <class T>
    OPS_DEVICE Fragment<T, Items> load(int operand) const {
        return wait<T>(operand, issue<T>(operand));
    }

    /// Starts the vector loads of an operand. The result is only for `wait`: it may be striped, and
    /// it is empty if the operand moves in elements, which would take too many registers to hold.
    template <class T>
    OPS_DEVICE Fragment<T, Items> issue(int operand) const {
        const RowAccess& access = plan_.access[operand];
        const bool descending = access.layout.descending();
        if (is_vectorized<T>(access)) {
            if constexpr (Buffer<T>::wide) {
                return {Exchange<T>::load_striped(vectors_along<T>(operand)), descending};
            } else {
                return Fragment<T, Items>::load(fragment<T>(operand, coord_.lane), descending,
                                                valid_items());
            }
        }
        if (access.algorithm != RowAccess::vectors_across) return {};
        return {Exchange<T>::load_striped(vectors_across<T>(operand)), false};
    }

    /// Finishes the load, and gives the items in the blocked arrangement.
    template <class T>
    OPS_DEVICE Fragment<T, Items> wait(int operand, const Fragment<T, Items>& issued) const {
        const RowAccess& access = plan_.access[operand];
        if (is_vectorized<T>(access)) {
            if constexpr (Buffer<T>::wide) {
                return Exchange<T>::to_blocked(vectors_along<T>(operand), issued.vectors, is_idle(),
                                               own<T>(), issued.descending);
            } else {
                return issued.copy();
            }
        }
        if (access.algorithm == RowAccess::vectors_across) {
            return Exchange<T>::to_blocked(vectors_across<T>(operand), issued.vectors, is_idle(),
                                           own<T>());
        }
        return is_float16<T> && access.warp_striped
                   ? Exchange<T>::load(warp_striped<T>(operand), is_idle(), own<T>())
                   : Exchange<T>::load(striped<T, 1>(operand), is_idle(), own<T>());
    }

    template <class T>
    OPS_DEVICE Scalar<T> load_next(int operand) const {
        const Lines<N>& lines = plan_.lines;
        const std::int64_t step = first_step() + Items;
        if (!coord_.valid || step >= lines.step.length) return {};
        return Scalar<T>::load(lines.template at<T>(
            operand, lines.offset(operand, line()) + step * lines.step.stride[operand]));
    }

    template <class T>
    OPS_DEVICE void store(int operand, const Array<accumulator_t<T>, Items>& values) const {
        const RowAccess& access = plan_.access[operand];
        const bool vectorized = is_vectorized<T>(access);
        // For AMD, clang 22 miscompiles the third path that && makes: llvm-project, pull 183792.
        const bool descending = backend == Backend::hip ? vectorized & access.layout.descending()
                                                        : vectorized && access.layout.descending();
        const auto packed = Fragment<T, Items>::of(values, descending);
        if (vectorized) {
            if constexpr (Buffer<T>::wide) {
                Exchange<T>::store(vectors_along<T>(operand), is_idle(), own<T>(), packed);
            } else {
                packed.store(fragment<T>(operand, coord_.lane), valid_items());
            }
        } else if (access.algorithm == RowAccess::vectors_across) {
            Exchange<T>::store(vectors_across<T>(operand), is_idle(), own<T>(), packed);
        } else {
            Exchange<T>::store(striped<T, 1>(operand), is_idle(), own<T>(), packed);
        }
    }

    template <class T>
    OPS_DEVICE void prefetch(int operand) const {
        const std::int64_t stride = plan_.lines.step.stride[operand];
        if (plan_.access[operand].algorithm == RowAccess::vectors_across) {
            auto vectors = vectors_across<T>(operand);
            OPS_UNROLL
            for (int i = 0; i < Fragment<T, Items>::count; ++i) {
                const T* address = vectors.address(i);
                if (vectors.valid(i)) detail::prefetch(address);
            }
        } else if ((stride == 1 || stride == -1) && valid_items().covers(Items)) {
            detail::prefetch(fragment<T>(operand, coord_.lane));
        }
    }

    OPS_DEVICE Range valid_items() const { return filled(coord_).from(coord_.lane * Items); }
    OPS_DEVICE int peel() const { return coord_.lane == 0 ? filled_.first : 0; }
    OPS_DEVICE int line() const { return first_line_ + coord_.line; }
    OPS_DEVICE std::int64_t first_step() const {
        return (std::int64_t{along_} * coord_.lanes + coord_.lane) * Items - peel_;
    }
    OPS_DEVICE static HeadFlags heads() { return {}; }
    OPS_DEVICE const ThreadCoord& coord() const { return coord_; }
    OPS_DEVICE int index_along() const { return along_; }

    OPS_DEVICE ThreadSegment segment(bool later) const {
        const int reach = later ? coord_.lanes - 1 - coord_.lane : coord_.lane;
        return {is_idle() ? 0 : reach, false, coord_.lanes - 1};
    }

  private:
    OPS_DEVICE ThreadCoord coord_of(int line, int lane) const {
        const bool valid =
            line < plan_.tiling.lines && first_line_ + line < static_cast<int>(plan_.lines.count);
        return {line, lane, plan_.lanes.value(), valid};
    }

    OPS_DEVICE bool is_idle() const { return coord_.line >= plan_.tiling.lines; }

    OPS_DEVICE Range filled(const ThreadCoord& coord) const {
        return {filled_.first, coord.valid ? filled_.last : 0};
    }

    /// A wide tile with a partial vector moves in elements. It has a peel only when it holds one
    /// line, so the whole block agrees on that.
    template <class T>
    OPS_DEVICE bool is_vectorized(const RowAccess& access) const {
        return access.algorithm == RowAccess::vectors_along &&
               !(Buffer<T>::wide && filled_.is_ragged(Vector<T>::size));
    }

    /// The lowest address of the fragment that `lane` has of this thread's line.
    template <class T>
    OPS_DEVICE T* fragment(int operand, int lane) const {
        const FragmentLayout& layout = plan_.access[operand].layout;
        return layout.address<T>(
            plan_.lines.offset(operand, line()) + (layout.descending() ? peel_ : -peel_),
            std::int64_t{along_} * coord_.lanes + lane);
    }

    template <class T>
    OPS_DEVICE int line_start(int line) const {
        return Buffer<T>::line_start(plan_.tiling.lines, coord_.lanes, line);
    }

    /// Where this thread's items lie in the exchange buffer.
    template <class T>
    OPS_DEVICE int own() const {
        return line_start<T>(coord_.line) + coord_.lane * Buffer<T>::thread_pitch;
    }

    /// In units of one step of `Width` lines. With interleaving, a thread loads for another line
    /// than it holds.
    template <class T, int Width>
    OPS_DEVICE StripedIterator<T, Buffer<T>> striped(int operand) const {
        const RowAccess& access = plan_.access[operand];
        ThreadCoord from = coord_;  // its lane is the first step that this thread loads
        if (access.interleave > 1) {
            from =
                coord_of(access.map.warp(thread_index()) * Width, access.map.lane(thread_index()));
        }
        const std::int64_t stride = plan_.lines.step.stride[operand];
        const std::int64_t step = std::int64_t{along_} * from.lanes * Items + from.lane - peel_;
        const std::int64_t offset =
            plan_.lines.offset(operand, first_line_ + from.line) + step * stride;
        const int step_stride = from.lanes * Width;
        return {
            .next = plan_.lines.template at<T>(operand, offset),
            .stride = step_stride * stride,
            .line_start = line_start<T>(from.line),
            .first_step = from.lane,
            .step_stride = step_stride,
            .count = plan_.lanes.divide(filled(from).last + step_stride - 1 - from.lane) / Width,
            .first_is_valid = from.lane >= filled_.first};
    }

    template <class T>
    OPS_DEVICE WarpStripedIterator<T, Buffer<T>> warp_striped(int operand) const {
        const int in_warp = coord_.lane & (striped_warp_lanes - 1);
        const int step = (coord_.lane - in_warp) * Items + in_warp;
        return {fragment<T>(operand, 0) + step,
                line_start<T>(coord_.line) + Buffer<T>::position(step), filled(coord_).from(step)};
    }

    template <class T>
    OPS_DEVICE VectorsAcrossIterator<T, Buffer<T>> vectors_across(int operand) const {
        return {striped<T, Vector<T>::size>(operand),
                Buffer<T>::line_pitch(plan_.tiling.lines, coord_.lanes)};
    }

    template <class T>
    OPS_DEVICE VectorsAlongIterator<T, Buffer<T>> vectors_along(int operand) const {
        constexpr int width = Vector<T>::size;
        const bool descending = plan_.access[operand].layout.descending();
        const int step = coord_.lane * width;
        const int stride = coord_.lanes * width;
        return {{fragment<T>(operand, 0) + (descending ? Items - width - step : step),
                 descending ? -stride : stride, line_start<T>(coord_.line), step, stride,
                 plan_.lanes.divide(filled(coord_).last / width + coord_.lanes - 1 - coord_.lane)},
                descending ? Items - width : 0};
    }

    const Plan& plan_;
    int first_line_;
    ThreadCoord coord_;
    int peel_ = 0;   // of this thread's line
    Range filled_;   // which of that line's `lanes` × `Items` items exist in this tile
    int along_ = 0;  // this tile's index along the line
};

}  // namespace ops::detail
