// Short lines, laid end to end: a thread's run may hold several, or parts of two. No thread idles
// whatever the length, and dense tensors move in vectors even if a line is not a whole number of
// them.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <numeric>

#include "ops/core/staging.hpp"
#include "ops/scan/block_scan.hpp"
#include "ops/scan/tile/tiling.hpp"

namespace ops::detail {

template <int N, int Threads, int Items>
class PackedTile {
    static constexpr int capacity = Threads * Items;
    static_assert(Items <= 32, "the starts of lines are bits of one word");

  public:
    static constexpr int threads = Threads;
    static constexpr int items = Items;

    /// Element p of a tile is at p · stride + ⌊p / length⌋ · skip.
    struct Route {
        int stride;
        int skip;
        bool vectors;
    };

    struct Plan {
        Lines<N> lines;
        Tiling tiling{};
        Divisor length{};
        Divisor groups_per_sheet{};  // a sheet is the lines of the fastest batch dim
        int last_lines = 0;          // in a sheet's last tile
        std::uint32_t starts = 0;    // the bits at multiples of the length
        bool mirrored = false;       // a tile's lines go last to first, as reversed steps do
        Array<Route, N> routes{};
    };

    static Plan plan(const Lines<N>& lines, TileLimits /*limits*/) {
        Plan plan{lines};
        Tiling& tiling = plan.tiling;
        const Axis<N>& sheet = lines.batch[0];
        if (lines.step.length > capacity) {
            tiling.refusal = "a line is longer than a tile";
            return plan;
        }
        if (lines.count > INT32_MAX) {
            tiling.refusal = "there are 2^31 lines or more";
            return plan;
        }
        const int length = static_cast<int>(lines.step.length);

        // Tiles of whole vectors keep the next tile aligned.
        const int width = vector_bytes / lines.element_size[0];
        const int unit = width / std::gcd(width, length);
        tiling.lines = capacity / length;
        if (tiling.lines >= unit) tiling.lines -= tiling.lines % unit;
        const std::int64_t groups_per_sheet = ceil_div<std::int64_t>(sheet.length, tiling.lines);
        tiling.groups = groups_per_sheet * (lines.count / sheet.length);

        plan.length = Divisor(length);
        plan.groups_per_sheet = Divisor(groups_per_sheet);
        plan.last_lines = static_cast<int>(sheet.length - (groups_per_sheet - 1) * tiling.lines);
        for (int i = 0; i < Items; i += length) plan.starts |= 1U << i;
        plan.mirrored = (lines.step.stride[0] < 0) != (sheet.stride[0] < 0);
        for (int k = 0; k < N; ++k) {
            const std::int64_t across = plan.mirrored ? -sheet.stride[k] : sheet.stride[k];
            const std::int64_t along = length > 1 ? lines.step.stride[k] : across;
            const std::int64_t skip = sheet.length > 1 ? across - along * length : 0;
            if (std::max(std::abs(along), std::abs(across)) > INT32_MAX / (4 * capacity)) {
                tiling.refusal = "the strides are too large";
            }
            plan.routes[k] = {static_cast<int>(along), static_cast<int>(skip),
                              std::abs(along) == 1 && skip == 0};
        }
        return plan;
    }

    OPS_DEVICE PackedTile(const Plan& plan, int group) : plan_(plan) {
        const int sheet = plan.groups_per_sheet.divide(group);
        const int in_sheet = group - sheet * plan.groups_per_sheet.value();
        const int held =
            in_sheet + 1 == plan.groups_per_sheet.value() ? plan.last_lines : plan.tiling.lines;
        first_line_ = sheet * static_cast<int>(plan.lines.batch[0].length) +
                      in_sheet * plan.tiling.lines + (plan.mirrored ? held - 1 : 0);
        size_ = held * plan.length.value();

        step_ = plan.length.remainder(own());
        const int next_start = plan.length.value() - step_;
        starts_ =
            next_start < Items ? plan.starts << next_start << (32 - Items) >> (32 - Items) : 0;
    }

    template <class T>
    OPS_DEVICE Run<T, Items> load(int operand) const {
        T* first = origin<T>(operand);
        const int stride = plan_.routes[operand].stride;
        if (in_vectors(operand, first)) {
            return Run<T, Items>::load(first + own() * stride, size_ - own(), stride < 0);
        }
        return Staging<T, Items, capacity>::load(path(operand, first), false, own());
    }

    template <class T>
    OPS_DEVICE void store(int operand, const Array<accumulator_t<T>, Items>& values) const {
        T* first = origin<T>(operand);
        const int stride = plan_.routes[operand].stride;
        if (in_vectors(operand, first)) {
            Run<T, Items>::of(values, stride < 0).store(first + own() * stride, size_ - own());
        } else {
            Staging<T, Items, capacity>::store(path(operand, first), false, own(),
                                               Run<T, Items>::of(values, false));
        }
    }

    OPS_DEVICE bool starts_line(int item) const { return (starts_ >> item & 1U) != 0; }

    template <class M, Direction D>
    OPS_DEVICE typename M::State scan(typename M::State total) const {
        const int length = plan_.length.value();
        int behind = step_;  // steps of the entering line that other threads hold
        if constexpr (D == Direction::backward) {
            behind = length - 1 - plan_.length.remainder(own() + Items - 1);
            behind = clamp_count(behind, capacity - Items - own());
        }
        const Segment segment{threads_for(behind), starts_ != 0, threads_for(length - 1)};
        return scan_threads<M, D, Threads>(total, segment, shared<WaveTotals<M, Threads>, M>());
    }

  private:
    OPS_DEVICE static int own() { return thread_index() * Items; }

    OPS_DEVICE static int threads_for(int steps) {
        return static_cast<int>(ceil_div<unsigned>(static_cast<unsigned>(steps), Items));
    }

    template <class T>
    OPS_DEVICE T* origin(int operand) const {
        return plan_.lines.template at<T>(operand, plan_.lines.offset(operand, first_line_));
    }

    template <class T>
    OPS_DEVICE bool in_vectors(int operand, const T* first) const {
        const Route& route = plan_.routes[operand];
        return route.vectors && (size_ & (Vector<T>::size - 1)) == 0 &&
               starts_vector(first, sizeof(T), route.stride);
    }

    /// A thread stages every `Threads`-th element of the tile.
    template <class T>
    struct Path {
        Cursor<T> cursor;
        int step, length, count;
        int steps_ahead, stride, skip;  // of one move that does not wrap `step`

        OPS_DEVICE T* next() {
            step += steps_ahead;
            const bool wraps = step >= length;
            if (wraps) step -= length;
            return cursor.advance(wraps ? stride + skip : stride);
        }
        OPS_DEVICE static int position(int i) { return i * Threads + thread_index(); }
        OPS_DEVICE bool present(int i) const { return i * Threads < count; }
    };

    template <class T>
    OPS_DEVICE Path<T> path(int operand, T* first) const {
        const Route& route = plan_.routes[operand];
        const Divisor& length = plan_.length;
        const auto offset = [&](int p) { return p * route.stride + length.divide(p) * route.skip; };
        const int p = thread_index();
        return {{first + offset(p)},       length.remainder(p), length.value(), size_ - p,
                length.remainder(Threads), offset(Threads),     route.skip};
    }

    const Plan& plan_;
    int first_line_;
    int size_;  // elements in the tile
    int step_;  // of this thread's first item, in its line
    std::uint32_t starts_;
};

}  // namespace ops::detail
