// A row tile's exchange buffer, and the iterators (see exchange.hpp) of its transposed algorithms.
#pragma once

#include <cstdint>

#include "ops/tile/exchange.hpp"

namespace ops::detail {

/// Whether a fragment is so long that neighbouring threads would be on different cache lines. Even
/// its vectors are then transposed.
constexpr bool is_wide_fragment(int bytes) { return bytes > 64; }

inline constexpr int most_padded_lines = 64;

/// An exchange buffer holds the lines of a tile, one after another. Against bank conflicts, one
/// vector of padding follows each wide fragment and, unless the lines are many, each line and each
/// vector's width of lines. This is how many elements of `size` bytes that makes.
constexpr int row_buffer_elements(int size, int items, int threads, int lines) {
    const int width = vector_bytes / size;
    return threads * (is_wide_fragment(items * size) ? items + width : items) +
           (lines <= most_padded_lines ? lines * (width + 1) : 0);
}

template <class T, int Threads, int Items>
struct RowBuffer {
    static constexpr int width = Vector<T>::size;
    static constexpr bool wide = is_wide_fragment(Items * sizeof(T));
    static_assert(!wide || (Items & (Items - 1)) == 0,
                  "over 64 bytes, items must be a power of two");
    static constexpr int thread_pitch = row_buffer_elements(sizeof(T), Items, 1, 0);

    /// Only a chained scan has tiles this large, and it needs L2 for those that it reads ahead.
    static constexpr bool streams = Threads * Items * sizeof(T) >= 32768;

    static constexpr int capacity =
        row_buffer_elements(sizeof(T), Items, Threads, most_padded_lines);

    OPS_DEVICE static int line_pitch(int lines, int threads) {
        return threads * thread_pitch + (lines <= most_padded_lines ? width : 0);
    }

    OPS_DEVICE static int line_start(int lines, int threads, int line) {
        return line * line_pitch(lines, threads) +
               (line & (lines <= most_padded_lines ? -width : 0));
    }

    /// Where a step lies in its line.
    OPS_DEVICE static int position(int step) {
        return wide ? step + static_cast<int>(static_cast<unsigned>(step) / Items) * width : step;
    }
};

/// `count` elements of one line, striped over its threads: steps `first_step` + i · `step_stride`.
template <class T, class Buffer>
struct StripedIterator {
    using Unit = Scalar<T>;

    T* next;
    std::int64_t stride;  // in memory
    int line_start, first_step, step_stride, count;
    bool first_is_valid = true;  // else it lies in the peel

    OPS_DEVICE T* address(int /*i*/) { return advance(next, stride); }
    OPS_DEVICE bool valid(int i) const { return i < count && (i > 0 || first_is_valid); }
    OPS_DEVICE int position(int i, int flip = 0) const {
        return line_start + Buffer::position((first_step + i * step_stride) ^ flip);
    }
};

/// The same in vectors along the line, for wide fragments.
template <class T, class Buffer>
struct VectorsAlongIterator : StripedIterator<T, Buffer> {
    using Unit = Vector<T>;
    static constexpr bool streams = Buffer::streams;

    int flip;  // reverses the vectors of a descending fragment, which stays in the order of memory

    OPS_DEVICE int position(int i) const { return StripedIterator<T, Buffer>::position(i, flip); }

    /// Calls `action(address, part, position)` for each vector that `steps` cuts. That can only be
    /// a thread's first, and the one after its last whole one.
    template <class Action>
    OPS_DEVICE void for_each_partial(Range steps, const Action& action) const {
        OPS_NO_UNROLL
        for (int end = 0; end < 2; ++end) {
            const int i = end * this->count;
            const Range part = steps.from(this->first_step + i * this->step_stride);
            if (!part.cuts(Unit::size)) continue;
            action(this->next + i * this->stride, flip != 0 ? part.mirrored(Unit::size) : part,
                   position(i));
        }
    }
};

/// The same in vectors across the lines, each of which holds one step of `width` lines.
template <class T, class Buffer>
struct VectorsAcrossIterator : StripedIterator<T, Buffer> {
    using Unit = Vector<T>;

    int line_pitch;

    OPS_DEVICE void put(int i, const Unit& unit, T* buffer) const {
        unit.scatter(buffer + this->position(i), line_pitch);
    }

    OPS_DEVICE Unit take(int i, const T* buffer) const {
        return Unit::gather(buffer + this->position(i), line_pitch);
    }
};

inline constexpr int striped_warp_lanes = 16;

/// Contiguous steps, striped over a logical warp (CUB's BLOCK_LOAD_WARP_TRANSPOSE). All offsets are
/// constants, which halves the instructions. Stores do not use it: they would write half sectors.
template <class T, class Buffer>
struct WarpStripedIterator {
    using Unit = Scalar<T>;
    static constexpr int lanes = striped_warp_lanes;

    T* first;
    int start;
    Range steps;  // that exist, counted from this thread's first

    OPS_DEVICE T* address(int i) const { return first + i * lanes; }
    OPS_DEVICE bool valid(int i) const { return i == 0 ? steps.holds(0) : i * lanes < steps.end; }
    OPS_DEVICE int position(int i) const { return start + Buffer::position(i * lanes); }
};

}  // namespace ops::detail
