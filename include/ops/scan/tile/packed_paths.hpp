// The courses by which a packed tile stages an operand. Of the tile's elements, in some order, each
// thread takes every `Threads`-th.
#pragma once

#include <cstdint>

#include "ops/core/integer.hpp"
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

/// In the order of the scan.
template <class T, int Threads>
struct StridedCourse {
    T* first;
    int stride, skip, size;
    std::uint32_t reciprocal;  // of the length

    OPS_DEVICE T* address(int i) const {
        const int p = position(i);
        const auto line =
            static_cast<int>(multiply_high(static_cast<std::uint32_t>(p), reciprocal));
        return first + (p * stride + line * skip);
    }
    OPS_DEVICE static int position(int i) { return i * Threads + thread_index(); }
    OPS_DEVICE bool present(int i) const { return position(i) < size; }
};

/// step · `per_step` + line · `per_line` for each of a thread's elements in turn, when they count
/// the first step of all `lines` lines, then the second, and so on.
template <int Threads>
class Odometer {
  public:
    OPS_DEVICE Odometer(const Divisor& lines, int per_step, int per_line)
        : line_(lines.remainder(thread_index())),
          value_(lines.divide(thread_index()) * per_step + line_ * per_line),
          lines_(lines.value()),
          lines_ahead_(lines.remainder(Threads)),
          increment_(lines.divide(Threads) * per_step + lines_ahead_ * per_line),
          carry_(per_step - lines_ * per_line) {}

    OPS_DEVICE int next() {
        const int current = value_;
        line_ += lines_ahead_;
        value_ += increment_;
        if (line_ >= lines_) {
            line_ -= lines_;
            value_ += carry_;
        }
        return current;
    }

  private:
    int line_, value_;
    int lines_, lines_ahead_, increment_, carry_;
};

/// In that order, for an operand that runs across the lines.
template <class T, int Threads>
struct AcrossCourse {
    T* first;
    int size;
    Odometer<Threads> offsets, positions;

    OPS_DEVICE T* address(int /*i*/) { return first + offsets.next(); }
    OPS_DEVICE bool present(int i) const { return i * Threads + thread_index() < size; }
    OPS_DEVICE int position(int i) {
        const int place = positions.next();
        return present(i) ? place : i * Threads + thread_index();
    }
};

}  // namespace ops::detail
