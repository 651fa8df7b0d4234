// Layout folding: tensors of one shape, seen as a batch of lines along one axis.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <type_traits>
#include <utility>

#include "ops/core/array.hpp"
#include "ops/core/checks.hpp"
#include "ops/core/integer.hpp"

namespace ops::detail {

/// One dimension of `N` tensors.
template <int N>
struct Axis {
    std::int64_t length;
    Array<std::int64_t, N> stride;
};

/// `count` lines of `step.length` elements in each of `N` tensors. The batch dims are as few as
/// the strides allow, and ordered so that consecutive lines are close in memory.
template <int N>
struct Lines {
    Array<void*, N> data;
    Array<int, N> element_size;
    Axis<N> step;
    std::int64_t count;
    int rank;                                // of the batch, at least 1
    Array<Axis<N>, OPS_MAX_RANK - 1> batch;  // the fastest first

    Array<Divisor, OPS_MAX_RANK - 2> divisors;  // the batch lengths, if `count` is below 2^31

    /// The offset, in elements, of a line's first step. An `int` is the faster `Index`.
    template <class Index>
    OPS_HOST_DEVICE std::int64_t offset(int operand, Index line) const {
        const auto along = [&](int dim, Index index) {
            return static_cast<std::int64_t>(static_cast<std::make_unsigned_t<Index>>(index)) *
                   batch[dim].stride[operand];
        };
        if (rank == 1) return along(0, line);
        std::int64_t sum = 0;
        OPS_NO_UNROLL
        for (int dim = 0; dim < rank - 1; ++dim) {
            const auto length = static_cast<Index>(batch[dim].length);
            const Index above = sizeof(Index) == sizeof(int) || count <= INT32_MAX
                                    ? divisors[dim].divide(static_cast<int>(line))
                                    : line / length;
            sum += along(dim, line - above * length);
            line = above;
        }
        return sum + along(rank - 1, line);
    }

    template <class T>
    OPS_HOST_DEVICE T* at(int operand, std::int64_t offset) const {
        return static_cast<T*>(data[operand]) + offset;
    }

    /// Whether the batch dims from `first` on move an operand by whole vectors.
    bool keeps_alignment(int operand, int first) const {
        for (int dim = first; dim < rank; ++dim) {
            if (batch[dim].stride[operand] * element_size[operand] % vector_bytes != 0) {
                return false;
            }
        }
        return true;
    }

    /// Whether neighbouring lines of an operand are closer than neighbouring steps.
    bool runs_across(int operand) const {
        const std::int64_t across = std::abs(batch[0].stride[operand]);
        return across != 0 && (step.length == 1 || across < std::abs(step.stride[operand]));
    }
};

/// Orders batch dims by their tightest stride in any operand, and then by the output's.
template <int N>
std::pair<std::int64_t, std::int64_t> tightness(const Axis<N>& axis) {
    const std::int64_t output = std::abs(axis.stride[N - 1]);
    std::int64_t tightest = output;
    for (const std::int64_t stride : axis.stride.items) {
        if (stride != 0) tightest = std::min(tightest, std::abs(stride));
    }
    return {tightest, output};
}

/// Whether `outer` takes up exactly where `inner` ends, in every operand.
template <int N>
bool continues(const Axis<N>& inner, const Axis<N>& outer) {
    for (int k = 0; k < N; ++k) {
        if (outer.stride[k] != inner.stride[k] * inner.length) return false;
    }
    return true;
}

/// Folds checked, non-empty tensors of one shape into lines along `dim`. The last is the output.
template <int N>
Lines<N> fold_lines(const Operand (&operands)[N], int dim) {
    Lines<N> lines{};
    for (int k = 0; k < N; ++k) {
        lines.data[k] = const_cast<void*>(operands[k].tensor.data);
        lines.element_size[k] = dtype_size(operands[k].tensor.dtype);
    }
    lines.step.length = lines.batch[0].length = lines.count = 1;

    const Dims& lengths = operands[0].tensor.lengths;
    std::size_t others = 0;
    for (int each = 0; each < lengths.size(); ++each) {
        if (lengths[each] == 1) continue;
        Axis<N>& axis = each == dim ? lines.step : lines.batch.items[others++];
        axis.length = lengths[each];
        for (int k = 0; k < N; ++k) axis.stride[k] = operands[k].tensor.strides[each];
    }
    const std::span<Axis<N>> batch(lines.batch.items, others);
    std::sort(batch.begin(), batch.end(),
              [](const Axis<N>& a, const Axis<N>& b) { return tightness(a) < tightness(b); });
    for (const Axis<N> axis : batch) {
        lines.count *= axis.length;
        if (lines.rank > 0 && continues(lines.batch[lines.rank - 1], axis)) {
            lines.batch[lines.rank - 1].length *= axis.length;
        } else {
            lines.batch[lines.rank++] = axis;
        }
    }
    lines.rank = std::max(lines.rank, 1);
    for (int each = 0; each < lines.rank - 1 && lines.count <= INT32_MAX; ++each) {
        lines.divisors[each] = Divisor(lines.batch[each].length);
    }
    return lines;
}

/// Makes every line start at its last element and run to its first.
template <int N>
void reverse_steps(Lines<N>& lines) {
    for (int k = 0; k < N; ++k) {
        std::int64_t& stride = lines.step.stride[k];
        const std::int64_t bytes = (lines.step.length - 1) * stride * lines.element_size[k];
        if (lines.data[k] != nullptr) {
            lines.data[k] = static_cast<std::byte*>(lines.data[k]) + bytes;
        }
        stride = -stride;
    }
}

}  // namespace ops::detail
