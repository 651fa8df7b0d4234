// The courses by which a packed tile stages an operand. Of the tile's elements, in some order, each
// thread takes every `Threads`-th.
#pragma once

#include <cstdint>

#include "ops/backend/math.hpp"
#include "ops/core/staging.hpp"

namespace ops::detail {

/// In the order of memory, for a dense tile. It is staged as memory has it.
template <class T, int Threads>
struct DenseCourse {
    T* first;
    int from;  // this thread's first place, less the place of the tile's lowest element
    int size;

    OPS_DEVICE T* address(int i) const { return first + i * Threads; }
    OPS_DEVICE static int position(int i) { return i * Threads + thread_index(); }
    OPS_DEVICE bool present(int i) const {
        return static_cast<unsigned>(from + i * Threads) < static_cast<unsigned>(size);
    }
};

/// In the order of the scan. Places past the tile's end read its last element, which saves a test.
template <class T, int Threads>
struct StridedCourse {
    static constexpr bool always_readable = true;

    T* first;
    int stride, skip, size;
    std::uint32_t reciprocal;  // of the length

    OPS_DEVICE T* address(int i) const {
        const int p = position(i) < size - 1 ? position(i) : size - 1;
        const auto line =
            static_cast<int>(multiply_high(static_cast<std::uint32_t>(p), reciprocal));
        return first + (p * stride + line * skip);
    }
    OPS_DEVICE static int position(int i) { return i * Threads + thread_index(); }
    OPS_DEVICE bool present(int i) const { return position(i) < size; }
};

/// The first step of every line, then the second, and so on. The tile has 2^`log2_lines` places for
/// lines, of which `lines` are taken.
template <class T, int Threads>
struct AcrossCourse {
    T* first;
    int step_stride, line_stride;
    int length, lines, log2_lines;

    OPS_DEVICE T* address(int i) const {
        const int last_step = length - 1;
        return first +
               ((step(i) < last_step ? step(i) : last_step) * step_stride + line(i) * line_stride);
    }
    OPS_DEVICE int position(int i) const {
        return step(i) < length ? line(i) * length + step(i) : order(i);
    }
    OPS_DEVICE bool present(int i) const { return step(i) < length && line(i) < lines; }

    OPS_DEVICE static int order(int i) { return i * Threads + thread_index(); }
    OPS_DEVICE int step(int i) const { return order(i) >> log2_lines; }
    OPS_DEVICE int line(int i) const { return order(i) & ((1 << log2_lines) - 1); }
};

/// The same in vectors that each hold one step of neighbouring lines.
template <class T, int Threads>
struct BundleCourse {
    T* first;
    int step_stride;
    int length, lines, log2_lines;

    OPS_DEVICE T* address(int i) const {
        return first + ((step(i) < length ? step(i) : 0) * step_stride + line(i));
    }
    OPS_DEVICE bool present(int i) const { return step(i) < length && line(i) < lines; }

    OPS_DEVICE static int order(int i) { return (i * Threads + thread_index()) * Vector<T>::size; }
    OPS_DEVICE int step(int i) const { return order(i) >> log2_lines; }
    OPS_DEVICE int line(int i) const { return order(i) & ((1 << log2_lines) - 1); }
};

/// It is only for reading.
template <class T, int Threads>
struct AcrossBundles : PlainPath<T, Vector<T>, BundleCourse<T, Threads>> {
    OPS_DEVICE void put(int i, const Vector<T>& bundle, T* buffer) const {
        if (this->step(i) < this->length) {
            bundle.scatter(buffer + (this->line(i) * this->length + this->step(i)), this->length);
        } else {
            bundle.store(buffer + this->order(i));
        }
    }
};

}  // namespace ops::detail
