// Short lines end to end, in one blocked arrangement, with head flags where a line starts. No
// thread idles whatever the length, and a dense operand is vectorised even if a line is no whole
// number of vectors. Any other is exchanged. With lines of 3 steps and four items a thread:
//
//     line         0 0 0 1 1 1 2 2 2 3 3 3
//     thread       0 0 0 0 1 1 1 1 2 2 2 2
//     head flags         ^     ^     ^
#pragma once

#include <cstdint>

#include "ops/tile/packed_iterators.hpp"
#include "ops/tile/packed_plan.hpp"

namespace ops::detail {

template <class Element, int N, int Threads, int Items, bool MayPeel = true>
class PackedTile {
    static constexpr int capacity = Threads * Items;
    static constexpr int width = Vector<Element>::size;
    static_assert(Items <= 32, "the head flags are bits of one word");

    template <class T>
    using Exchange = BlockExchange<T, Items, capacity>;

  public:
    using Plan = PackedPlan<N>;
    static constexpr int threads = Threads;
    static constexpr int items = Items;
    static constexpr bool may_peel = MayPeel;

    static Plan plan(const Lines<N>& lines, TileLimits /*limits*/) {
        return {lines, Threads, Items, MayPeel};
    }

    OPS_DEVICE PackedTile(const Plan& plan, int index) : plan_(plan) {
        const int matrix = plan.tiles_per_matrix.divide(index);
        index_ = index - matrix * plan.tiles_per_matrix.value();
        const int lines =
            index_ + 1 == plan.tiles_per_matrix.value() ? plan.last_lines : plan.tiling.lines;
        first_line_ = matrix * static_cast<int>(plan.lines.batch[0].length) +
                      index_ * plan.tiling.lines + plan.mirrored * (lines - 1);
        size_ = lines * length();
        if (MayPeel && plan.peel.mask != 0) {
            peel_ = plan.peel.before(std::int64_t{first_line_} * length());
        }
        step_ = plan.length.remainder(first_element() + (MayPeel ? length() : 0));
        const int next_head = length() - step_;
        heads_ = next_head < Items ? plan.heads << next_head & UINT32_MAX >> (32 - Items) : 0;
    }

    template <class T>
    OPS_DEVICE Fragment<T, Items> load(int operand) const {
        const PackedAccess& access = plan_.access[operand];
        const bool descending = access.layout.descending();
        if (index_ < access.vectorized_tiles) {
            return Fragment<T, Items>::load(address<T>(operand, thread_index()), descending,
                                            readable_items());
        }
        if (is_float16<T> && access.vectors_across) {
            return Exchange<T>::load(column_major<T, Vector<T>>(operand), false, in_buffer());
        }
        if (access.dense) {
            return Exchange<T>::load(dense<T>(operand), false, in_buffer(descending), descending);
        }
        return access.column_major
                   ? Exchange<T>::load(column_major<T, Scalar<T>>(operand), false, in_buffer())
                   : Exchange<T>::load(row_major<T>(operand), false, in_buffer());
    }

    template <class T>
    OPS_DEVICE Scalar<T> load_halo(int operand) const {
        const PackedAccess& access = plan_.access[operand];
        const int next = first_element() + Items;
        const int line = plan_.length.divide(next);
        if (next >= size_ || next == line * plan_.length.value()) return {};
        const std::int64_t offset =
            std::int64_t{next} * access.stride + std::int64_t{line} * access.skip;
        return Scalar<T>::load(origin<T>(operand) + offset);
    }

    template <class T>
    OPS_DEVICE void store(int operand, const Array<accumulator_t<T>, Items>& values) const {
        const PackedAccess& access = plan_.access[operand];
        const bool descending = access.dense && access.layout.descending();
        const auto packed = Fragment<T, Items>::of(values, descending);
        if (index_ < access.vectorized_tiles) {
            packed.store(address<T>(operand, thread_index()), valid_items());
        } else if (access.dense) {
            Exchange<T>::store(dense<T>(operand), false, in_buffer(descending), packed);
        } else if (access.column_major) {
            Exchange<T>::store(column_major<T, Scalar<T>>(operand), false, in_buffer(), packed);
        } else {
            Exchange<T>::store(row_major<T>(operand), false, in_buffer(), packed);
        }
    }

    OPS_DEVICE Range valid_items() const {
        return {MayPeel ? -first_element() : 0, size_ - first_element()};
    }
    OPS_DEVICE static int peel() { return 0; }  // a head flag cuts it off
    OPS_DEVICE int line() const {
        return first_line_ + line_step() * (plan_.length.divide(first_element() + length()) - 1);
    }
    OPS_DEVICE int line_step() const { return 1 - 2 * plan_.mirrored; }  // at each head flag
    OPS_DEVICE std::int64_t first_step() const { return step_; }
    OPS_DEVICE HeadFlags heads() const { return {heads_, length()}; }

    OPS_DEVICE ThreadSegment segment(bool later) const {
        const int all = length();
        int steps = MayPeel ? clamp_count(step_, in_buffer()) : step_;  // in other threads
        if (later) {
            steps = all - 1 - plan_.length.remainder(first_element() + Items - 1);
            steps = clamp_count(steps, capacity - Items - in_buffer());
        }
        return {threads_for(steps), heads_ != 0, threads_for(all - 1)};
    }

  private:
    OPS_DEVICE int length() const { return plan_.length.value(); }

    /// Where this thread's items lie in the exchange buffer, if that is `reversed` or not.
    OPS_DEVICE static int in_buffer(bool reversed = false) {
        return reversed ? capacity - Items - thread_index() * Items : thread_index() * Items;
    }

    /// The index in the tile of item 0; negative in a peel.
    OPS_DEVICE int first_element() const { return in_buffer() - peel_; }

    /// A vector that the tile shares with a neighbour is loaded whole, which is much quicker.
    OPS_DEVICE Range readable_items() const {
        Range range = valid_items();
        if (!MayPeel || plan_.peel.mask == 0) return range;
        if (index_ > 0) range.first = 0;
        if (index_ + 1 < plan_.tiles_per_matrix.value()) {
            range.end = (range.end + width - 1) & -width;
        }
        return range;
    }

    OPS_DEVICE static int threads_for(int steps) {
        return static_cast<int>(ceil_div<unsigned>(static_cast<unsigned>(steps), Items));
    }

    template <class T>
    OPS_DEVICE T* origin(int operand) const {
        return opaque(
            plan_.lines.template at<T>(operand, plan_.lines.offset(operand, first_line_)));
    }

    template <class T>
    OPS_DEVICE T* address(int operand, int thread) const {
        return plan_.access[operand].layout.template address<T>(
            plan_.lines.offset(operand, first_line_) - peel_, thread);
    }

    template <class T>
    OPS_DEVICE DenseIterator<T, Threads> dense(int operand) const {
        const bool descending = plan_.access[operand].layout.descending();
        return {address<T>(operand, descending ? Threads - 1 : 0) + thread_index(),
                thread_index() - (descending ? capacity - size_ : 0), size_};
    }

    template <class T>
    OPS_DEVICE RowMajorIterator<T, Threads> row_major(int operand) const {
        const PackedAccess& access = plan_.access[operand];
        return {origin<T>(operand), access.stride, access.skip, size_, plan_.reciprocal};
    }

    template <class T, class Unit>
    OPS_DEVICE ColumnMajorIterator<T, Threads, Unit> column_major(int operand) const {
        const PackedAccess& access = plan_.access[operand];
        return {origin<T>(operand),
                access.stride,
                Unit::size > 1 ? 1 : access.stride * length() + access.skip,
                length(),
                plan_.length.divide(size_),
                plan_.log2_lines};
    }

    const Plan& plan_;
    int index_;  // in its matrix
    int first_line_;
    int size_;  // elements in the tile
    int peel_ = 0;
    int step_;  // of item 0, in its line
    std::uint32_t heads_;
};

}  // namespace ops::detail
