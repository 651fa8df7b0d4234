// The iterators (see exchange.hpp) of a packed tile. Each puts the tile's elements in an order that
// coalesces, and stripes them over the block.
#pragma once

#include <cstdint>

#include "ops/backend/math.hpp"
#include "ops/tile/exchange.hpp"

namespace ops::detail {

/// In the order of memory, for a dense operand.
template <class T, int Threads>
struct DenseIterator {
    using Unit = Scalar<T>;

    T* first;
    int from;  // the index of that element, counted from the tile's lowest
    int size;

    OPS_DEVICE T* address(int i) const { return first + i * Threads; }
    OPS_DEVICE bool valid(int i) const {
        return static_cast<unsigned>(from + i * Threads) < static_cast<unsigned>(size);
    }
    OPS_DEVICE static int position(int i) { return i * Threads + thread_index(); }
};

/// Line after line. Loads past the tile's end are clamped to its last element, which saves a test.
template <class T, int Threads>
struct RowMajorIterator {
    using Unit = Scalar<T>;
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
    OPS_DEVICE bool valid(int i) const { return position(i) < size; }
    OPS_DEVICE static int position(int i) { return i * Threads + thread_index(); }
};

/// The first step of every line, then the second, and so on, in units of `U`. The tile has room for
/// 2^`log2_lines` lines, of which `lines` exist. Vectors are only for loads.
template <class T, int Threads, class U>
struct ColumnMajorIterator {
    using Unit = U;

    T* first;
    int step_stride, line_stride;
    int length, lines, log2_lines;

    OPS_DEVICE T* address(int i) const {
        const int spare = Unit::size > 1 ? 0 : length - 1;  // any step that exists
        const int limit = Unit::size > 1 ? length : spare;
        return first + ((step(i) < limit ? step(i) : spare) * step_stride + line(i) * line_stride);
    }
    OPS_DEVICE bool valid(int i) const { return step(i) < length && line(i) < lines; }

    /// A unit beyond the last step puts its zeros in the unused end of the buffer.
    OPS_DEVICE int position(int i) const {
        return step(i) < length ? line(i) * length + step(i) : order(i);
    }

    OPS_DEVICE void put(int i, const Unit& unit, T* buffer) const {
        if (Unit::size == 1 || step(i) >= length) return unit.store(buffer + position(i));
        if constexpr (Unit::size > 1) unit.scatter(buffer + (line(i) * length + step(i)), length);
    }

    OPS_DEVICE static int order(int i) { return (i * Threads + thread_index()) * Unit::size; }
    OPS_DEVICE int step(int i) const { return order(i) >> log2_lines; }
    OPS_DEVICE int line(int i) const { return order(i) & ((1 << log2_lines) - 1); }
};

}  // namespace ops::detail
