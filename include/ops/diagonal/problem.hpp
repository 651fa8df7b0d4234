// The diagonal functions and their gradients as two maps: one takes diagonals out, one builds.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "ops/core/instance.hpp"
#include "ops/core/traversal.hpp"
#include "ops/diagonal/shapes.hpp"

namespace ops::detail {

/// Where the diagonals lie among the places of the matrices. A *distance* is the column minus the
/// row, or its negative, whichever does not fall along the fastest dim.
struct Band {
    Batch<2> places;        // the distance; and the row-major place in the diagonals
    std::int64_t distance;  // on a diagonal
    Traversal diagonals;    // in the matrices, in row-major order
    std::int64_t first;     // the offset of their first element
};

struct DiagonalProblem {
    Traversal input;  // in the order of the output, or if there is a band, in row-major order
    Traversal output;
    std::optional<Band> band;
};

/// Checked matrices and their diagonals, which for `diagflat` have any shape of the right size.
struct DiagonalPair {
    const InputTensor& matrices;
    const InputTensor& diagonals;
    int dim1, dim2;
    std::int64_t offset;

    std::int64_t stride(int dim) const {
        return matrices.lengths[dim] > 1 ? matrices.strides[dim] : 0;
    }

    /// Where the diagonals, which are not empty, start in the matrices.
    std::int64_t first() const {
        return offset >= 0 ? offset * stride(dim2) : -offset * stride(dim1);
    }

    /// They themselves, as a part of the matrices.
    InputTensor view() const {
        Dims strides;
        for (int dim = 0; dim < matrices.lengths.size(); ++dim) {
            if (dim != dim1 && dim != dim2) strides.push_back(stride(dim));
        }
        const Dims dense = contiguous_strides(diagonals.lengths);
        while (strides.size() < dense.size()) {
            strides.push_back(dense[strides.size()] * (stride(dim1) + stride(dim2)));
        }
        return {moved(matrices, first()), matrices.dtype, diagonals.lengths, strides};
    }

    DiagonalProblem extracting() const {
        const DimOrder order(diagonals);
        return {order.traverse(view()), order.traverse(diagonals), std::nullopt};
    }

    /// The matrices are not empty.
    DiagonalProblem building() const {
        const std::int64_t rows = matrices.lengths[dim1];
        const std::int64_t columns = matrices.lengths[dim2];
        Dims distances = matrices.lengths;
        Dims sources = matrices.lengths;
        std::int64_t pitch = diagonal_length(rows, columns, offset);
        for (int dim = matrices.lengths.size() - 1; dim >= 0; --dim) {
            distances[dim] = dim == dim1 ? -1 : dim == dim2 ? 1 : 0;
            sources[dim] = distances[dim] == 0 ? pitch : dim == (offset >= 0 ? dim1 : dim2) ? 1 : 0;
            if (distances[dim] == 0) pitch *= matrices.lengths[dim];
        }
        Traversal input{};
        Traversal places{};
        if (!is_empty(diagonals.lengths)) {
            const DimOrder row_major({nullptr, diagonals.dtype, diagonals.lengths,
                                      contiguous_strides(diagonals.lengths)});
            input = row_major.traverse(diagonals);
            places = row_major.traverse(view());
        }
        const DimOrder order(matrices);
        Band band{order.fold(distances, sources), std::clamp(offset, -rows, columns), places,
                  places.places.count > 0 ? first() : 0};
        if (band.places.batch[0].stride[0] < 0) {
            for (Axis<2>& axis : band.places.batch.items) axis.stride[0] = -axis.stride[0];
            band.distance = -band.distance;
        }
        return {input, order.traverse(matrices), band};
    }
};

/// `x` and `y` have the shapes of the forward pass, and the one that is an output is written.
inline Described<DiagonalProblem> describe_diagonal(DiagonalFunction function, const Operand& x,
                                                    const Operand& y,
                                                    const DiagonalOptions& options,
                                                    int element_size) {
    const ops_dtype dtype = x.tensor.dtype;
    if (dtype < OPS_F32 || dtype > OPS_I64 || dtype_size(dtype) != element_size) {
        return {invalid(x.name, " has dtype ", dtype_name(dtype), ", expected one of ",
                        element_size, " bytes")};
    }
    if (Status status = check_layout(x, dtype); !status.ok()) return {status};
    const DiagonalShapes shapes = shapes_of(function, x, options);
    if (!shapes.status.ok()) return {shapes.status};
    if (Status status = check_layout(y, dtype); !status.ok()) return {status};
    if (y.tensor.lengths != shapes.result) {
        return {invalid(y.name, " has shape ", y.tensor.lengths, " but ", x.name, " of shape ",
                        x.tensor.lengths, " with offset ", options.offset, " needs ",
                        shapes.result)};
    }

    const bool is_forward = x.role == Role::input;
    const Operand& input = is_forward ? x : y;
    const Operand& output = is_forward ? y : x;
    Described<DiagonalProblem> described;
    described.empty = is_empty(output.tensor.lengths);
    if (described.empty) return described;

    const DiagonalPair pair{(shapes.builds ? y : x).tensor, (shapes.builds ? x : y).tensor,
                            shapes.dim1, shapes.dim2, options.offset};
    described.problem = shapes.builds == is_forward ? pair.building() : pair.extracting();
    check_operands(described, {input, output});
    return described;
}

}  // namespace ops::detail
