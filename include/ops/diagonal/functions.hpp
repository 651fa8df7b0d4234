// The diagonal functions as one call each. They copy bits. Each `_backward(dy, dx, options,
// execution)` is the gradient; `dx` has the shape of x.
#pragma once

#include "ops/diagonal/device_diagonal.hpp"

namespace ops {

namespace detail {

template <class Way, DiagonalFunction Function, bool Forward = true>
struct DiagonalCall {
    template <class From, class To>
    [[nodiscard]] auto operator()(const TensorView<From>& input, const TensorView<To>& output,
                                  const DiagonalOptions& options = {},
                                  const Execution& execution = {}) const {
        static_assert(dtype_of<From> == dtype_of<To>,
                      "the input and the output must have one dtype");
        using Operation = Diagonal<dtype_size(dtype_of<To>), Forward>;
        return Way::template of<Operation>(execution, Function, input, output, options);
    }
};

}  // namespace detail

/// `diag(x, y, options, execution)` makes a vector of n the diagonal of a square of side n +
/// |offset|, with zeros elsewhere. Of a matrix it copies the diagonal.
OPS_ONE_CALL(diag, DiagonalCall, DiagonalFunction::diag);
OPS_ONE_CALL(diag_backward, DiagonalCall, DiagonalFunction::diag, false);

/// `diagonal(x, y, options, execution)` copies the diagonals of the matrices in `dim1` and `dim2`.
/// `y` has the other dims, and then the length of a diagonal, which is 0 past the edge.
OPS_ONE_CALL(diagonal, DiagonalCall, DiagonalFunction::diagonal);
OPS_ONE_CALL(diagonal_backward, DiagonalCall, DiagonalFunction::diagonal, false);

/// `diag_embed(x, y, options, execution)` makes the last dim of x the diagonals of squares, which
/// lie in `dim1` and `dim2` of y.
OPS_ONE_CALL(diag_embed, DiagonalCall, DiagonalFunction::diag_embed);
OPS_ONE_CALL(diag_embed_backward, DiagonalCall, DiagonalFunction::diag_embed, false);

/// `diagflat(x, y, options, execution)` is `diag` of all the elements of x, in row-major order.
OPS_ONE_CALL(diagflat, DiagonalCall, DiagonalFunction::diagflat);
OPS_ONE_CALL(diagflat_backward, DiagonalCall, DiagonalFunction::diagflat, false);

}  // namespace ops
