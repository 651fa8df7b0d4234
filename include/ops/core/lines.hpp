// Layout folding: tensors of one shape, seen as a batch of lines along one axis.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <utility>

#include "ops/core/array.hpp"
#include "ops/core/batch.hpp"
#include "ops/core/checks.hpp"

namespace ops::detail {

/// A line of `step.length` elements at each place of a batch. The batch dims are ordered so that
/// consecutive lines are close in memory.
template <int N>
struct Lines : Batch<N> {
    static constexpr int operands = N;

    Array<void*, N> data;
    Array<int, N> element_size;
    Axis<N> step;  // its `length` is that of a line

    template <class T>
    OPS_HOST_DEVICE T* at(int operand, std::int64_t offset) const {
        return static_cast<T*>(data[operand]) + offset;
    }

    OPS_DEVICE auto preload(auto load) const {
        return load(this->count, this->rank, this->batch[0].stride, step.length);
    }

    /// The elements of an operand in a vector.
    int width(int operand) const { return vector_bytes / element_size[operand]; }

    /// Whether the batch dims from `first_dim` on move an operand by whole vectors.
    bool keeps_alignment(int operand, int first_dim = 0) const {
        return this->moves_by(width(operand), operand, first_dim);
    }

    /// Whether neighbouring lines of an operand are closer than neighbouring steps.
    bool is_column_major(int operand) const {
        const std::int64_t across = std::abs(this->batch[0].stride[operand]);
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

template <int N>
Axis<N> axis_of(const Operand (&operands)[N], std::int64_t dim) {
    const auto index = static_cast<int>(dim);
    Axis<N> axis{operands[0].tensor.lengths[index], {}};
    for (int k = 0; k < N; ++k) axis.stride[k] = operands[k].tensor.strides[index];
    return axis;
}

/// The dims that count the lines along `dim` of checked tensors of one shape, fastest first. The
/// last tensor is the output.
template <int N>
Dims order_lines(const Operand (&operands)[N], int dim) {
    const Dims& lengths = operands[0].tensor.lengths;
    Dims order;
    for (int each = 0; each < lengths.size(); ++each) {
        if (each != dim && lengths[each] != 1) order.push_back(each);
    }
    if (is_empty(lengths)) return order;  // its strides are not checked
    const std::span dims(&order[0], static_cast<std::size_t>(order.size()));
    // A full sort; GCC warns of code in std::sort that so short an array never reaches.
    std::ranges::partial_sort(dims, dims.end(), {}, [&](std::int64_t each) {
        return tightness(axis_of(operands, each));
    });
    return order;
}

/// Folds such tensors, which are not empty, into lines in that `order`.
template <int N>
Lines<N> fold_lines(const Operand (&operands)[N], int dim, const Dims& order) {
    Lines<N> lines{};
    for (int k = 0; k < N; ++k) {
        lines.data[k] = const_cast<void*>(operands[k].tensor.data);
        lines.element_size[k] = dtype_size(operands[k].tensor.dtype);
    }
    const Dims& lengths = operands[0].tensor.lengths;
    lines.step = dim < lengths.size() && lengths[dim] > 1 ? axis_of(operands, dim) : Axis<N>{1, {}};

    Array<Axis<N>, OPS_MAX_RANK> axes{};
    for (int i = 0; i < order.size(); ++i) axes[i] = axis_of(operands, order[i]);
    static_cast<Batch<N>&>(lines) =
        Batch<N>::of({axes.items, static_cast<std::size_t>(order.size())});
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
