// What each diagonal function does with a shape. All relate a batch of *matrices* to their
// *diagonals*: the other dims of the matrices, and then the length of a diagonal.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <optional>

#include "ops/core/checks.hpp"

namespace ops {

/// The functions that `DeviceDiagonal` runs, by the names that PyTorch gives them.
enum class DiagonalFunction { diag, diagonal, diag_embed, diagflat };

/// Which diagonal: the one `offset` above the main one, or below if negative, in the matrices whose
/// rows are along `dim1` and whose columns are along `dim2`. By default those are 0 and 1 for
/// `diagonal`, and -2 and -1 of the result for `diag_embed`. `diag` and `diagflat` take none.
struct DiagonalOptions {
    std::int64_t offset = 0;
    std::optional<int> dim1{};
    std::optional<int> dim2{};
};

namespace detail {

struct DiagonalShapes {
    Status status{};
    bool builds = false;  // the forward pass goes from diagonals to matrices
    int dim1 = 0, dim2 = 1;
    Dims result{};
};

inline std::int64_t diagonal_length(std::int64_t rows, std::int64_t columns, std::int64_t offset) {
    return std::max<std::int64_t>(
        offset >= 0 ? std::min(rows, columns - offset) : std::min(rows + offset, columns), 0);
}

/// Wraps the two dims, which count in matrices of this rank.
inline Status check_matrix_dims(DiagonalShapes& shapes, int rank, const Operand& x) {
    for (int* dim : {&shapes.dim1, &shapes.dim2}) {
        if (*dim < -rank || *dim >= rank) {
            return invalid(dim == &shapes.dim1 ? "dim1 " : "dim2 ", *dim, " is out of range for ",
                           x.name, " of shape ", x.tensor.lengths, ": expected ", -rank, " to ",
                           rank - 1);
        }
        if (*dim < 0) *dim += rank;
    }
    return shapes.dim1 == shapes.dim2 ? invalid("dim1 and dim2 are both dim ", shapes.dim1)
                                      : Status{};
}

inline Status shape_diagonals(DiagonalShapes& shapes, const Operand& x, std::int64_t offset) {
    const Dims& lengths = x.tensor.lengths;
    if (lengths.size() < 2) {
        return invalid(x.name, " has shape ", lengths, ", which holds no matrix");
    }
    if (Status status = check_matrix_dims(shapes, lengths.size(), x); !status.ok()) return status;
    for (int dim = 0; dim < lengths.size(); ++dim) {
        if (dim != shapes.dim1 && dim != shapes.dim2) shapes.result.push_back(lengths[dim]);
    }
    shapes.result.push_back(diagonal_length(lengths[shapes.dim1], lengths[shapes.dim2], offset));
    return {};
}

inline Status shape_matrices(DiagonalShapes& shapes, const Operand& x, const Dims& diagonals,
                             std::int64_t offset) {
    const int rank = diagonals.size() + 1;
    if (rank < 2 || rank > OPS_MAX_RANK) {
        return invalid(x.name, " has rank ", rank - 1, ", but diagonals have rank 1 to ",
                       OPS_MAX_RANK - 1);
    }
    if (Status status = check_matrix_dims(shapes, rank, x); !status.ok()) return status;
    const std::int64_t length = diagonals[rank - 2];
    const bool may_fit =
        offset >= -max_elements && offset <= max_elements && length <= max_elements;
    const std::int64_t side = may_fit ? length + std::abs(offset) : 0;
    for (int dim = 0, other = 0; dim < rank; ++dim) {
        shapes.result.push_back(dim == shapes.dim1 || dim == shapes.dim2 ? side
                                                                         : diagonals[other++]);
    }
    if (may_fit && (is_empty(shapes.result) || side <= max_elements / side)) return {};
    return invalid("the size of a matrix overflows: a diagonal of ", length, " at offset ", offset,
                   " needs over 2^37 elements");
}

/// The shape of a function of `x`, whose layout is checked.
inline DiagonalShapes shapes_of(DiagonalFunction function, const Operand& x,
                                const DiagonalOptions& options) {
    using enum DiagonalFunction;
    if (function < diag || function > diagflat) {
        return {invalid("there is no diagonal function ", static_cast<int>(function))};
    }
    if ((function == diag || function == diagflat) && (options.dim1 || options.dim2)) {
        return {invalid("dim1 and dim2 are for diagonal and diag_embed, not for diag or diagflat")};
    }
    Dims lengths = x.tensor.lengths;
    if (function == diag && lengths.size() != 1 && lengths.size() != 2) {
        return {invalid(x.name, " has shape ", lengths, ", but diag takes a vector or a matrix")};
    }
    if (function == diagflat) {
        std::int64_t count = is_empty(lengths) ? 0 : 1;
        for (const std::int64_t length : lengths) count *= length;
        lengths = {count};
    }
    DiagonalShapes shapes;
    shapes.builds = function == diag ? lengths.size() == 1 : function != diagonal;
    shapes.dim1 = options.dim1.value_or(shapes.builds ? -2 : 0);
    shapes.dim2 = options.dim2.value_or(shapes.builds ? -1 : 1);
    shapes.status = shapes.builds ? shape_matrices(shapes, x, lengths, options.offset)
                                  : shape_diagonals(shapes, x, options.offset);
    return shapes;
}

}  // namespace detail
}  // namespace ops
