// The schemas of the diagonal functions.
#pragma once

#include "ops/core/schema.hpp"
#include "ops/diagonal/shapes.hpp"

namespace ops::schema {

/// The function that gives a tensor its shape, if one does.
constexpr std::optional<DiagonalFunction> diagonal_function(Shape shape) {
    static_assert(static_cast<int>(Shape::diagflat) - static_cast<int>(Shape::diag) ==
                  static_cast<int>(DiagonalFunction::diagflat));
    if (shape < Shape::diag || shape > Shape::diagflat) return {};
    return static_cast<DiagonalFunction>(static_cast<int>(shape) - static_cast<int>(Shape::diag));
}

constexpr Parameters between(const Parameter& from, const Parameter& to, Shape function) {
    const bool has_dims = function == Shape::diagonal || function == Shape::diag_embed;
    return {"ops_diagonal_options",
            {from, to,
             option<&DiagonalOptions::offset>("offset").with_flag(
                 "offset", "How far above the main diagonal (default: 0)"),
             option<&DiagonalOptions::dim1>("dim1")
                 .with_flag("dim1", "The dim of the rows of the matrices")
                 .only_if(has_dims),
             option<&DiagonalOptions::dim2>("dim2")
                 .with_flag("dim2", "The dim of their columns")
                 .only_if(has_dims)}};
}

constexpr Schema diagonal_forward(Shape function, std::string_view help) {
    return {help, between(input("x"), output("y", function), function)};
}

constexpr Schema diagonal_gradient(Shape function, std::string_view command) {
    return {"", between(input("dy", function), output("dx"), function), gradient_of(command)};
}

inline constexpr Schema diag =
    diagonal_forward(Shape::diag, "A matrix from a vector, or the diagonal of a matrix");
inline constexpr Schema diagonal = diagonal_forward(Shape::diagonal, "The diagonals of matrices");
inline constexpr Schema diag_embed =
    diagonal_forward(Shape::diag_embed, "Matrices around the last dim");
inline constexpr Schema diagflat =
    diagonal_forward(Shape::diagflat, "A matrix around all the elements");

inline constexpr Schema diag_backward = diagonal_gradient(Shape::diag, "diag");
inline constexpr Schema diagonal_backward = diagonal_gradient(Shape::diagonal, "diagonal");
inline constexpr Schema diag_embed_backward = diagonal_gradient(Shape::diag_embed, "diag_embed");
inline constexpr Schema diagflat_backward = diagonal_gradient(Shape::diagflat, "diagflat");

}  // namespace ops::schema
