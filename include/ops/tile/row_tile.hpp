// Rows in a blocked arrangement: consecutive threads hold consecutive items of one line. With lines
// of 5 steps and two items each, these threads hold the elements:
//
//     step     0 1 2 3 4
//     line 0   0 0 1 1 2
//     line 1   3 3 4 4 5       threads 6 and 7 of a block of 8 are idle
//
// A line too long for that goes on in `at(1)`. The plan picks an algorithm for each operand:
//
//     the operand                 algorithm        moves as
//     is contiguous and aligned   vectors_along    a thread's own vectors. Above 64 bytes a thread,
//       (or has a peel)                            striped ones, exchanged
//     is column-major, aligned    vectors_across   vectors of neighbouring lines, exchanged
//     has any other strides       elements         striped over the line or over a logical warp
//
// A reversed scan has a negative stride, which makes its fragments *descending*.
#pragma once

#include <algorithm>
#include <cstdint>

#include "ops/tile/row_plan.hpp"

namespace ops::detail {

/// For `N` operands, of which the first has elements of `Element`.
template <class Element, int N, int Threads, int Items, bool MayPeel = true>
class RowTile {
    // Wide fragments peel only in 16-bit types. Others lack the registers, and their memory time
    // hides an exchange of elements.
    static constexpr bool may_peel =
        MayPeel && (is_float16<Element> || !is_wide_fragment(Items * sizeof(Element)));

    template <class T>
    using Buffer = RowBuffer<T, Threads, Items>;
    template <class T>
    using Exchange = BlockExchange<T, Items, Buffer<T>::capacity, /*IsDynamic=*/true>;

  public:
    using Plan = RowPlan<N>;
    static constexpr int threads = Threads;
    static constexpr int items = Items;
    static constexpr bool is_two_phase = true;

    static Plan plan(const Lines<N>& lines, TileLimits limits) {
        return {lines, limits, Threads, Items, may_peel};
    }

    /// Narrow fragments of aligned rows need none.
    static int exchange_bytes(const Plan& plan) {
        int most = 0;
        for (int k = 0; k < N; ++k) {
            const int size = plan.lines.element_size[k];
            if (plan.access[k].algorithm != RowAccess::vectors_along ||
                is_wide_fragment(Items * size)) {
                most = std::max(most, size * row_buffer_elements(size, Items, plan.tiling.threads,
                                                                 plan.tiling.lines));
            }
        }
        return most;
    }

    OPS_DEVICE RowTile(const Plan& plan, int index)
        : plan_(plan), first_line_(index * plan.tiling.lines) {
        const int line = plan.threads_per_line.divide(thread_index());
        coord_ = coord_of(line, thread_index() - line * plan.threads_per_line.value());
        if (may_peel && plan.peel.mask != 0) {
            // A wide tile peels only one line, so its peel can stay in a scalar register.
            const int own = first_line_ + (Buffer<Element>::wide ? 0 : line);
            peel_ = plan.peel.before(plan.lines.offset(0, own), plan.access[0].layout.descending());
        }
        filled_ = {peel_, static_cast<int>(plan.lines.step.length + peel_)};
    }

    OPS_DEVICE RowTile at(int index) const {
        RowTile tile = *this;
        const int steps = coord_.threads * Items;
        const std::int64_t left = plan_.lines.step.length - std::int64_t{index} * steps;
        tile.index_ = index;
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
        if (is_along<T>(access)) {
            if constexpr (Buffer<T>::wide) {
                return {Exchange<T>::load_striped(vectors_along<T>(operand)), descending};
            } else {
                return Fragment<T, Items>::load(address<T>(operand, coord_.thread), descending,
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
        if (is_along<T>(access)) {
            if constexpr (Buffer<T>::wide) {
                const auto partials = [&](T* buffer) {
                    for_each_partial<T>(operand, [&](const T* address, Range part, int position) {
                        Vector<T>::gather(address, 1, part).store(buffer + position);
                    });
                };
                return Exchange<T>::to_blocked(vectors_along<T>(operand), issued.vectors, is_idle(),
                                               in_buffer<T>(), issued.descending, partials);
            } else {
                return issued.copy();
            }
        }
        if (access.algorithm == RowAccess::vectors_across) {
            return Exchange<T>::to_blocked(vectors_across<T>(operand), issued.vectors, is_idle(),
                                           in_buffer<T>());
        }
        return is_float16<T> && access.warp_striped
                   ? Exchange<T>::load(warp_striped<T>(operand), is_idle(), in_buffer<T>())
                   : Exchange<T>::load(striped<T, 1>(operand), is_idle(), in_buffer<T>());
    }

    template <class T>
    OPS_DEVICE Scalar<T> load_halo(int operand) const {
        const Lines<N>& lines = plan_.lines;
        const std::int64_t step = first_step() + Items;
        if (!coord_.valid || step >= lines.step.length) return {};
        return Scalar<T>::load(lines.template at<T>(
            operand, lines.offset(operand, line()) + step * lines.step.stride[operand]));
    }

    template <class T, class Values = Array<accumulator_t<T>, Items>>
    OPS_DEVICE void store(int operand, const Values& values) const {
        const RowAccess& access = plan_.access[operand];
        const bool along = is_along<T>(access);
        // For AMD, clang 22 miscompiles the third path that && makes: llvm-project, pull 183792.
        const bool descending = backend == Backend::hip ? along & access.layout.descending()
                                                        : along && access.layout.descending();
        const auto packed = Fragment<T, Items>::of(values, descending);
        if (along) {
            if constexpr (Buffer<T>::wide) {
                const auto partials = [&](const T* buffer) {
                    for_each_partial<T>(operand, [&](T* address, Range part, int position) {
                        Vector<T>::load(buffer + position).scatter(address, 1, part);
                    });
                };
                Exchange<T>::store(vectors_along<T>(operand), is_idle(), in_buffer<T>(), packed,
                                   partials);
            } else {
                packed.store(address<T>(operand, coord_.thread), valid_items());
            }
        } else if (access.algorithm == RowAccess::vectors_across) {
            Exchange<T>::store(vectors_across<T>(operand), is_idle(), in_buffer<T>(), packed);
        } else {
            Exchange<T>::store(striped<T, 1>(operand), is_idle(), in_buffer<T>(), packed);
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
            detail::prefetch(address<T>(operand, coord_.thread));
        }
    }

    OPS_DEVICE Range valid_items() const { return filled(coord_).from(coord_.thread * Items); }
    OPS_DEVICE int peel() const { return coord_.thread == 0 ? filled_.first : 0; }
    OPS_DEVICE int line() const { return first_line_ + coord_.line; }
    OPS_DEVICE std::int64_t first_step() const {
        return (std::int64_t{index_} * coord_.threads + coord_.thread) * Items - peel_;
    }
    OPS_DEVICE static HeadFlags heads() { return {}; }
    OPS_DEVICE const ThreadCoord& coord() const { return coord_; }
    OPS_DEVICE int index_along() const { return index_; }

    OPS_DEVICE ThreadSegment segment(bool later) const {
        const int reach = later ? coord_.threads - 1 - coord_.thread : coord_.thread;
        return {is_idle() ? 0 : reach, false, coord_.threads - 1};
    }

  private:
    OPS_DEVICE ThreadCoord coord_of(int line, int thread) const {
        const bool valid =
            line < plan_.tiling.lines && first_line_ + line < static_cast<int>(plan_.lines.count);
        return {line, thread, plan_.threads_per_line.value(), valid};
    }

    OPS_DEVICE bool is_idle() const { return coord_.line >= plan_.tiling.lines; }

    OPS_DEVICE Range filled(const ThreadCoord& coord) const {
        return {filled_.first, coord.valid ? filled_.end : 0};
    }

    /// A wide tile that cannot peel has a partial vector only at the end of a line. It then moves
    /// in elements, since code for that vector would slow every other tile.
    template <class T>
    OPS_DEVICE bool is_along(const RowAccess& access) const {
        return access.algorithm == RowAccess::vectors_along &&
               !(Buffer<T>::wide && !may_peel && filled_.is_ragged(Vector<T>::size));
    }

    /// The lowest address of the fragment that `thread` has of this one's line.
    template <class T>
    OPS_DEVICE T* address(int operand, int thread) const {
        const FragmentLayout& layout = plan_.access[operand].layout;
        return layout.address<T>(
            plan_.lines.offset(operand, line()) + (layout.descending() ? peel_ : -peel_),
            std::int64_t{index_} * coord_.threads + thread);
    }

    template <class T>
    OPS_DEVICE int line_start(int line) const {
        return Buffer<T>::line_start(plan_.tiling.lines, coord_.threads, line);
    }

    /// Where this thread's items lie in the exchange buffer.
    template <class T>
    OPS_DEVICE int in_buffer() const {
        return line_start<T>(coord_.line) + coord_.thread * Buffer<T>::thread_pitch;
    }

    /// In units of one step of `Width` lines. With interleaving, a thread loads for another line
    /// than it holds.
    template <class T, int Width>
    OPS_DEVICE StripedIterator<T, Buffer<T>> striped(int operand) const {
        const RowAccess& access = plan_.access[operand];
        ThreadCoord from = coord_;  // its `thread` is the first step that this thread loads
        if (access.interleave > 1) {
            from =
                coord_of(access.map.warp(thread_index()) * Width, access.map.lane(thread_index()));
        }
        const std::int64_t stride = plan_.lines.step.stride[operand];
        const std::int64_t step = std::int64_t{index_} * from.threads * Items + from.thread - peel_;
        const std::int64_t offset =
            plan_.lines.offset(operand, first_line_ + from.line) + step * stride;
        const int step_stride = from.threads * Width;
        return {.next = plan_.lines.template at<T>(operand, offset),
                .stride = step_stride * stride,
                .line_start = line_start<T>(from.line),
                .first_step = from.thread,
                .step_stride = step_stride,
                .count = plan_.threads_per_line.divide(filled(from).end + step_stride - 1 -
                                                       from.thread) /
                         Width,
                .first_is_valid = from.thread >= filled_.first};
    }

    template <class T>
    OPS_DEVICE WarpStripedIterator<T, Buffer<T>> warp_striped(int operand) const {
        const int in_warp = coord_.thread & (striped_warp_lanes - 1);
        const int step = (coord_.thread - in_warp) * Items + in_warp;
        return {address<T>(operand, 0) + step,
                line_start<T>(coord_.line) + Buffer<T>::position(step), filled(coord_).from(step)};
    }

    template <class T>
    OPS_DEVICE VectorsAcrossIterator<T, Buffer<T>> vectors_across(int operand) const {
        return {striped<T, Vector<T>::size>(operand),
                Buffer<T>::line_pitch(plan_.tiling.lines, coord_.threads)};
    }

    template <class T>
    OPS_DEVICE VectorsAlongIterator<T, Buffer<T>> vectors_along(int operand) const {
        constexpr int width = Vector<T>::size;
        const bool descending = plan_.access[operand].layout.descending();
        const int step = coord_.thread * width;
        const int stride = coord_.threads * width;
        return {{address<T>(operand, 0) + (descending ? Items - width - step : step),
                 descending ? -stride : stride, line_start<T>(coord_.line), step, stride,
                 plan_.threads_per_line.divide(filled(coord_).end / width + coord_.threads - 1 -
                                               coord_.thread),
                 step >= filled_.first},
                descending ? Items - width : 0};
    }

    template <class T, class Action>
    OPS_DEVICE void for_each_partial(int operand, const Action& action) const {
        if (may_peel && filled_.is_ragged(Vector<T>::size)) [[unlikely]] {
            vectors_along<T>(operand).for_each_partial(filled(coord_), action);
        }
    }

    const Plan& plan_;
    int first_line_;
    ThreadCoord coord_;
    int peel_ = 0;   // of this thread's line
    Range filled_;   // the items of that line that exist, counted from this tile's first
    int index_ = 0;  // this tile's index along the line
};

}  // namespace ops::detail
