// Short lines that each start a thread, so that the grouping of a line's steps does not depend on
// its place. A dense operand still moves in vectors, whatever its length and alignment: the block
// copies its lines to shared memory as they lie, and the threads rake them there. Any other operand
// is read directly. With lines of 5 steps, three items each, and groups of five threads:
//
//     line     0 0 0 0 0 1 1 1 1 1 2 2 2 2 2
//     thread   0 0 0 1 1 2 2 2 3 3 5 5 5 6 6       thread 4 is idle
//
// A real group is 32 threads, or the power of two that holds a line, and no line leaves its group.
// The items should make an odd number of words, against bank conflicts.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "ops/tile/striped.hpp"
#include "ops/tile/tile.hpp"

namespace ops::detail {

/// How a group of threads shares lines of some length.
struct ThreadGroup {
    int threads_per_line, threads, lines;

    ThreadGroup(int length, int items)
        : threads_per_line(std::max(ceil_div(length, items), 1)),
          threads(std::max(1 << log2_ceil(threads_per_line), min_wave_size)),
          lines(threads / threads_per_line) {}
};

template <int N>
struct StagedPlan {
    Lines<N> lines;
    Tiling tiling{};
    Divisor threads_per_line{};
    int log2_group_size = 0;
    int lines_per_group = 0;
    Array<bool, N> dense{};

    OPS_DEVICE auto preload(auto load) const {
        return load(lines, lines.data, lines.step.stride, tiling.lines, threads_per_line,
                    log2_group_size, lines_per_group, dense);
    }

    StagedPlan(const Lines<N>& folded, int threads, int items) : lines(folded) {
        const std::int64_t length = lines.step.length;
        if (lines.count > INT32_MAX - threads) tiling.refusal = "there are 2^31 lines or more";
        if (length > threads * items) tiling.refusal = "a line is longer than a tile";
        if (tiling.refusal != nullptr) return;

        const ThreadGroup group(static_cast<int>(length), items);
        threads_per_line = Divisor(group.threads_per_line);
        log2_group_size = log2_ceil(group.threads);
        lines_per_group = group.lines;
        tiling.threads = threads;
        tiling.lines = threads / group.threads * group.lines;
        tiling.across = ceil_div<std::int64_t>(lines.count, tiling.lines);
        for (int k = 0; k < N; ++k) {
            dense[k] = (length == 1 || std::abs(lines.step.stride[k]) == 1) && lines.rank == 1 &&
                       (lines.count == 1 || lines.batch[0].stride[k] == length);
        }
    }
};

/// Each operand has a buffer of its own, and is loaded or stored once.
template <class Element, int N, int Threads, int Items, bool /*MayPeel*/ = false>
class StagedTile {
    template <class T>
    static constexpr int vectors = ceil_div(Items, Vector<T>::size);  // that a thread copies

    template <class T>
    using Elements = Array<Scalar<T>, Items>;

  public:
    using Plan = StagedPlan<N>;
    static constexpr int threads = Threads;
    static constexpr int items = Items;
    static constexpr bool is_two_phase = true;

    template <class T>
    struct Loaded {
        Array<Vector<T>, vectors<T>> body;  // of the block's span, until `wait`
        Scalar<T> end;                      // of its head and tail, the same
        Elements<T> elements;

        OPS_DEVICE Array<accumulator_t<T>, Items> values() const {
            return generate_array<Items>([&](int i) { return elements[i].value(); });
        }
    };

    static Plan plan(const Lines<N>& lines, TileLimits /*limits*/) {
        return {lines, Threads, Items};
    }

    OPS_DEVICE StagedTile(const Plan& plan, int index)
        : plan_(plan), first_line_(index * plan.tiling.lines) {
        const int lines =
            clamp_count(static_cast<int>(plan.lines.count) - first_line_, plan.tiling.lines);
        const int per_line = plan.threads_per_line.value();
        const int in_group = thread_index() & ((1 << plan.log2_group_size) - 1);
        const int own = plan.threads_per_line.divide(in_group);
        const int line = (thread_index() >> plan.log2_group_size) * plan.lines_per_group + own;
        coord_ = {line, in_group - own * per_line, per_line,
                  own < plan.lines_per_group && line < lines};
        size_ = lines * length();
        count_ = coord_.valid ? length() - coord_.thread * Items : 0;
    }

    /// A line has one tile.
    OPS_DEVICE StagedTile at(int /*index*/) const { return *this; }

    template <class T>
    OPS_DEVICE Loaded<T> load(int operand) const {
        return wait<T>(operand, issue<T>(operand));
    }

    template <class T>
    OPS_DEVICE Loaded<T> issue(int operand) const {
        Loaded<T> issued{};
        if (plan_.dense[operand]) {
            const Span<T> span = span_of<T>(operand);
            span.visit([&](int v, int at) { issued.body[v] = Vector<T>::load(span.memory + at); },
                       [&](int at) { issued.end = Scalar<T>::load(span.memory + at); });
        }
        return issued;
    }

    template <class T>
    OPS_DEVICE Loaded<T> wait(int operand, const Loaded<T>& issued) const {
        Loaded<T> loaded{};
        const auto read = [&](int i, const T* at) { loaded.elements[i] = Scalar<T>::load(at); };
        if (plan_.dense[operand]) {
            const Span<T> span = span_of<T>(operand);
            span.visit([&](int v, int at) { issued.body[v].store(span.copy + at); },
                       [&](int at) { issued.end.store(span.copy + at); });
            sync_block();
            rake(operand, span.copy, read);
        } else {
            visit_in_memory<T>(operand, read);
        }
        return loaded;
    }

    template <class T>
    OPS_DEVICE Scalar<T> load_halo(int operand) const {
        if (count_ <= Items) return {};
        return Scalar<T>::load(first_item<T>(operand) + Items * plan_.lines.step.stride[operand]);
    }

    template <class T>
    OPS_DEVICE void store(int operand, const Array<accumulator_t<T>, Items>& values) const {
        const auto write = [&](int i, T* at) {
            Scalar<T>::generate([&](int /*only*/) { return values[i]; }).store(at);
        };
        if (!plan_.dense[operand]) return visit_in_memory<T>(operand, write);
        const Span<T> span = span_of<T>(operand);
        rake(operand, span.copy, write);
        sync_block();
        span.visit(
            [&](int /*v*/, int at) { Vector<T>::load(span.copy + at).store(span.memory + at); },
            [&](int at) { Scalar<T>::load(span.copy + at).store(span.memory + at); });
    }

    OPS_DEVICE Range valid_items() const { return {0, count_}; }
    OPS_DEVICE static int peel() { return 0; }
    OPS_DEVICE int line() const { return first_line_ + coord_.line; }
    OPS_DEVICE std::int64_t first_step() const { return coord_.thread * Items; }
    OPS_DEVICE static HeadFlags heads() { return {}; }
    OPS_DEVICE const ThreadCoord& coord() const { return coord_; }
    OPS_DEVICE static int index_along() { return 0; }

    OPS_DEVICE ThreadSegment segment(bool later) const {
        const int reach = later ? coord_.threads - 1 - coord_.thread : coord_.thread;
        return {coord_.valid ? reach : 0, false, coord_.threads - 1};
    }

  private:
    /// The copy starts up to a vector into its buffer.
    template <class T>
    struct alignas(vector_bytes) Buffer {
        T elements[Threads * Items + Vector<T>::size];
    };

    /// The block's lines of a dense operand, from their lowest address.
    template <class T>
    struct Span {
        T *memory, *copy;
        PeeledSpan<T> cut;

        /// Visits this thread's striped share of the body, and of the head and the tail.
        template <class InBody, class InEnds>
        OPS_DEVICE void visit(const InBody& in_body, const InEnds& in_ends) const {
            OPS_UNROLL
            for (int v = 0; v < vectors<T>; ++v) {
                const int first = (v * Threads + thread_index()) * Vector<T>::size;
                if (first < cut.body) in_body(v, cut.head + first);
            }
            if (thread_index() < cut.ends) in_ends(cut.end(thread_index()));
        }
    };

    OPS_DEVICE int length() const { return static_cast<int>(plan_.lines.step.length); }
    OPS_DEVICE bool descends(int operand) const { return plan_.lines.step.stride[operand] < 0; }

    template <class T>
    OPS_DEVICE Span<T> span_of(int operand) const {
        T* lowest = plan_.lines.template at<T>(
            operand, std::int64_t{first_line_} * length() - (descends(operand) ? length() - 1 : 0));
        const PeeledSpan<T> cut(Stored<T>::position(lowest), size_);
        return {lowest, shared<Array<Buffer<T>, N>>()[operand].elements + cut.peel, cut};
    }

    /// Calls `action(i, address)` for each valid item, in the copy of a span.
    template <class T, class Action>
    OPS_DEVICE void rake(int operand, T* copy, const Action& action) const {
        const int start = coord_.line * length();
        const int step = coord_.thread * Items;
        const auto from = [&](int first, int direction) {
            OPS_UNROLL
            for (int i = 0; i < Items; ++i) {
                if (i < count_) action(i, copy + first + direction * i);
            }
        };
        if (descends(operand)) {
            from(start + length() - 1 - step, -1);
        } else {
            from(start + step, 1);
        }
    }

    template <class T>
    OPS_DEVICE T* first_item(int operand) const {
        const Lines<N>& lines = plan_.lines;
        return lines.template at<T>(
            operand, lines.offset(operand, line()) + first_step() * lines.step.stride[operand]);
    }

    template <class T, class Action>
    OPS_DEVICE void visit_in_memory(int operand, const Action& action) const {
        if (count_ <= 0) return;
        T* next = first_item<T>(operand);
        OPS_UNROLL
        for (int i = 0; i < Items; ++i) {
            T* address = advance(next, plan_.lines.step.stride[operand]);
            if (i < count_) action(i, address);
        }
    }

    const Plan& plan_;
    int first_line_;
    ThreadCoord coord_;
    int size_;   // elements in the tile
    int count_;  // steps from this thread's first to the end of its line, or 0 if it has none
};

}  // namespace ops::detail
