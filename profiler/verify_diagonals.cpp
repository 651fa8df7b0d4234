#include <bit>
#include <cmath>
#include <cstddef>
#include <vector>

#include "profiler/device_tensor.hpp"
#include "profiler/dtypes.hpp"
#include "profiler/verify.hpp"
#include "reference/diagonal.h"

namespace ops::profiler {
namespace {

/// The matrices with their rows and columns as the last two dims.
InputTensor in_order(const InputTensor& matrices, int dim1, int dim2) {
    InputTensor moved{matrices.data, matrices.dtype, {}, {}};
    const auto add = [&](int dim) {
        moved.lengths.push_back(matrices.lengths[dim]);
        moved.strides.push_back(matrices.strides[dim]);
    };
    for (int dim = 0; dim < matrices.lengths.size(); ++dim) {
        if (dim != dim1 && dim != dim2) add(dim);
    }
    add(dim1);
    add(dim2);
    return moved;
}

/// Each element on a diagonal must have the bits of its copy, and in a built matrix the others 0.
template <class Value>
double compare(const Case& which, Tensors tensors, std::int64_t elements) {
    const detail::DiagonalShapes shapes = which.diagonal_shapes();
    const bool builds = which.builds_matrices();
    const InputTensor matrices = in_order(tensors[builds ? 1 : 0], shapes.dim1, shapes.dim2);
    if (detail::is_empty(matrices.lengths)) return 0;
    const auto copies = read_lines<Value>(tensors[builds ? 0 : 1], detail::DimSet{}.set(), 0, 1);

    const int last = matrices.lengths.size() - 1;
    const std::int64_t rows = matrices.lengths[last - 1];
    const std::int64_t columns = matrices.lengths[last];
    std::int64_t batch = 1;
    for (int dim = 0; dim < last - 1; ++dim) batch *= matrices.lengths[dim];
    const std::int64_t length = std::ssize(copies) / batch;

    const auto error = [&](std::int64_t first, std::int64_t count) -> double {
        const auto lines = read_lines<Value>(matrices, 1U << last, first, count);
        auto element = lines.begin();
        for (std::int64_t line = first; line < first + count; ++line) {
            for (std::int64_t column = 0; column < columns; ++column, ++element) {
                const std::int64_t place =
                    ops_reference_diagonal_place(line % rows, column, which.diagonal.offset);
                if (place < 0 && !builds) continue;
                const Value want =
                    place < 0 ? 0
                              : copies.at(static_cast<std::size_t>(line / rows * length + place));
                if (std::bit_cast<std::int64_t>(*element) != std::bit_cast<std::int64_t>(want)) {
                    return INFINITY;
                }
            }
        }
        return 0;
    };
    return largest_of_samples(batch * rows, columns, elements, error);
}

}  // namespace

double largest_diagonal_error(const Case& which, Tensors tensors, std::int64_t elements) {
    return is_integer(which.dtype) ? compare<std::int64_t>(which, tensors, elements)
                                   : compare<double>(which, tensors, elements);
}

}  // namespace ops::profiler
