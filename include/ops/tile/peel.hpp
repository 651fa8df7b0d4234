// Vector loads for elements that start or end in the middle of a vector, as rows of odd length do.
//
//     memory     | . . a b | c d e f | g h i j | k . . . |      four elements in a vector
//                  peel head          body       tail
//
// A tile does not load the head apart. It starts each line `peel` items early, as padding, so that
// every thread's vectors are aligned and only the two at the ends are partial. The loads of
// striped.hpp, in which any thread may take any element, read the head and the tail one by one.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "ops/core/integer.hpp"
#include "ops/core/lines.hpp"
#include "ops/core/vector_io.hpp"

namespace ops::detail {

/// Whether the strides keep all operands equally far off alignment, so that one peel suits all.
template <int N>
bool can_share_peel(const Lines<N>& lines) {
    bool alike = std::abs(lines.step.stride[0]) == 1;
    for (int k = 1; k < N; ++k) {
        alike &= lines.element_size[k] == lines.element_size[0] &&
                 lines.step.stride[k] == lines.step.stride[0];
        for (int dim = 0; dim < lines.rank; ++dim) {
            const auto& stride = lines.batch[dim].stride;
            alike &= (stride[k] - stride[0]) * lines.element_size[0] % vector_bytes == 0;
        }
    }
    return alike;
}

struct Peel {
    int mask = 0;   // the width of a vector less 1, or 0 if nothing is peeled
    int first = 0;  // the misalignment of the first fragment, in elements

    /// The peel of operands that can share one, or none if their addresses are unequally aligned.
    template <class Access, int N>
    static Peel of(const Array<Access, N>& operands, int element_size) {
        const auto misalignment = [](const Access& each) { return each.layout.misalignment(); };
        const int bytes = misalignment(operands[0]);
        if (std::ranges::count(operands.items, bytes, misalignment) < N) return {};
        return {vector_bytes / element_size - 1, bytes / element_size};
    }

    /// The unused items before the element at `offset`.
    OPS_DEVICE int before(std::int64_t offset, bool descending = false) const {
        const auto position = static_cast<unsigned>(offset + first);
        return static_cast<int>(descending ? -position : position) & mask;
    }
};

/// `size` consecutive elements, the first at `position`, cut into head, body and tail.
template <class T>
struct PeeledSpan {
    static constexpr int width = Vector<T>::size;

    int peel, head, body;
    int ends;  // the head and the tail together

    OPS_DEVICE PeeledSpan(std::uintptr_t position, int size)
        : peel(static_cast<int>(position % width)),
          head(clamp_count(-peel & (width - 1), size)),
          body((size - head) & -width),
          ends(size - body) {}

    /// The index in the span of the i-th element of the ends.
    OPS_DEVICE int end(int i) const { return i < head ? i : i + body; }
};

}  // namespace ops::detail
