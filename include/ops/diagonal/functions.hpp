// The diagonal functions as one call each. They copy bits.
// Every call checks its arguments, puts its work on the stream and returns; on an error nothing is
// written. Each `_workspace_size` twin takes the same arguments, whose data pointers may then be
// null. Each `_backward(dy, dx, options, execution)` is the gradient; `dx` has the shape of x.
#pragma once

#include "ops/diagonal/device_diagonal.hpp"

namespace ops {

namespace detail {

// `Way` is `Call` or `Query`.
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
inline constexpr detail::DiagonalCall<detail::Call, DiagonalFunction::diag> diag{};
inline constexpr detail::DiagonalCall<detail::Query, DiagonalFunction::diag> diag_workspace_size{};
inline constexpr detail::DiagonalCall<detail::Call, DiagonalFunction::diag, false> diag_backward{};
inline constexpr detail::DiagonalCall<detail::Query, DiagonalFunction::diag, false>
    diag_backward_workspace_size{};

/// `diagonal(x, y, options, execution)` copies the diagonals of the matrices in `dim1` and `dim2`.
/// `y` has the other dims, and then the length of a diagonal, which is 0 past the edge.
inline constexpr detail::DiagonalCall<detail::Call, DiagonalFunction::diagonal> diagonal{};
inline constexpr detail::DiagonalCall<detail::Query, DiagonalFunction::diagonal>
    diagonal_workspace_size{};
inline constexpr detail::DiagonalCall<detail::Call, DiagonalFunction::diagonal, false>
    diagonal_backward{};
inline constexpr detail::DiagonalCall<detail::Query, DiagonalFunction::diagonal, false>
    diagonal_backward_workspace_size{};

/// `diag_embed(x, y, options, execution)` makes the last dim of x the diagonals of squares, which
/// lie in `dim1` and `dim2` of y.
inline constexpr detail::DiagonalCall<detail::Call, DiagonalFunction::diag_embed> diag_embed{};
inline constexpr detail::DiagonalCall<detail::Query, DiagonalFunction::diag_embed>
    diag_embed_workspace_size{};
inline constexpr detail::DiagonalCall<detail::Call, DiagonalFunction::diag_embed, false>
    diag_embed_backward{};
inline constexpr detail::DiagonalCall<detail::Query, DiagonalFunction::diag_embed, false>
    diag_embed_backward_workspace_size{};

/// `diagflat(x, y, options, execution)` is `diag` of all the elements of x, in row-major order.
inline constexpr detail::DiagonalCall<detail::Call, DiagonalFunction::diagflat> diagflat{};
inline constexpr detail::DiagonalCall<detail::Query, DiagonalFunction::diagflat>
    diagflat_workspace_size{};
inline constexpr detail::DiagonalCall<detail::Call, DiagonalFunction::diagflat, false>
    diagflat_backward{};
inline constexpr detail::DiagonalCall<detail::Query, DiagonalFunction::diagflat, false>
    diagflat_backward_workspace_size{};

}  // namespace ops
