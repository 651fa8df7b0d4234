// The paths by which a row tile stages an operand.
#pragma once

#include <cstdint>

#include "ops/core/staging.hpp"

namespace ops::detail {

/// Whether runs are so long that neighbouring threads are on different cache lines. Then even their
/// vectors are staged.
constexpr bool is_wide_run(int bytes) { return bytes > 64; }

/// How a row tile lies in the staging buffer. A vector of padding after each line, each bundle of
/// lines and each wide run spreads neighbouring threads over the banks.
template <class T, int Threads, int Items>
struct RowBuffer {
    static constexpr int width = Vector<T>::size;
    static constexpr int most_padded_lines = 64;

    static constexpr bool wide = is_wide_run(Items * sizeof(T));
    static_assert(!wide || (Items & (Items - 1)) == 0, "a wide run is a power of two");
    static constexpr int run_pitch = wide ? Items + width : Items;

    using Stage = Staging<T, Items, Threads * run_pitch + most_padded_lines*(width + 1)>;

    OPS_DEVICE static int line_pitch(int lines, int slots) {
        return slots * run_pitch + (lines <= most_padded_lines ? width : 0);
    }

    OPS_DEVICE static int line_start(int lines, int slots, int line) {
        return line * line_pitch(lines, slots) + (line & (lines <= most_padded_lines ? -width : 0));
    }

    /// Where a step lies in its line.
    OPS_DEVICE static int place(int step) {
        return wide ? step + static_cast<int>(static_cast<unsigned>(step) / Items) * width : step;
    }
};

/// Every `hop`-th step of one line.
template <class T, class Buffer>
struct LineCourse {
    T* next;
    std::int64_t stride;
    int line_start, first_step, hop, count;
    bool after_lead = true;  // else the first step is part of the lead

    OPS_DEVICE T* address(int /*i*/) { return advance(next, stride); }
    OPS_DEVICE int position(int i) const {
        return line_start + Buffer::place(first_step + i * hop);
    }
    OPS_DEVICE bool present(int i) const { return i < count && (i > 0 || after_lead); }
};

template <class T, class Buffer>
using ElementPath = ScalarPath<T, LineCourse<T, Buffer>>;

/// Threads in a line that share one stretch of it, when its steps are contiguous.
inline constexpr int squad = 16;

/// Every `squad`-th step of a stretch. All its offsets are constants, which halves the
/// instructions.
/// It is only for reading: its short pieces would make too many partial writes.
template <class T, class Buffer>
struct StretchCourse {
    T* first;
    int start;
    Range steps;  // that exist, counted from this thread's first

    OPS_DEVICE T* address(int i) const { return first + i * squad; }
    OPS_DEVICE int position(int i) const { return start + Buffer::place(i * squad); }
    OPS_DEVICE bool present(int i) const {
        return i == 0 ? steps.holds(0) : i * squad < steps.last;
    }
};

/// Vectors that each hold one step of neighbouring lines.
template <class T, class Buffer>
struct BundlePath : PlainPath<T, Vector<T>, LineCourse<T, Buffer>> {
    int line_pitch;

    OPS_DEVICE void put(int i, const Vector<T>& bundle, T* buffer) const {
        bundle.scatter(buffer + this->position(i), line_pitch);
    }

    OPS_DEVICE Vector<T> take(int i, const T* buffer) const {
        return Vector<T>::gather(buffer + this->position(i), line_pitch);
    }
};

/// Every `hop`-th step's vector, along one line of wide runs.
template <class T, class Buffer>
struct WideCourse : LineCourse<T, Buffer> {
    int flip;  // a descending run is staged as memory holds it, with its last vector first

    OPS_DEVICE int position(int i) const {
        return this->line_start + Buffer::place((this->first_step + i * this->hop) ^ flip);
    }
};

template <class T, class Buffer>
using WidePath = PlainPath<T, Vector<T>, WideCourse<T, Buffer>>;

}  // namespace ops::detail
