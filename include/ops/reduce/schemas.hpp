// The schemas of the reductions with a functor.
#pragma once

#include "ops/core/schema.hpp"
#include "ops/reduce/problem.hpp"

namespace ops::schema {

inline constexpr Parameter reduce_dims = reduced_dims<&ReduceOptions::dims>();

// A program may pass new factors in every call, and only a beta of 0 changes the work.
inline constexpr Parameter alpha = option<&ReduceOptions::alpha>("alpha")
                                       .with_flag("alpha", "The factor of the result (default: 1)")
                                       .by_default(1)
                                       .in_key(Key::never);
inline constexpr Parameter beta =
    option<&ReduceOptions::beta>("beta")
        .with_flag("beta", "The factor of what the output held (default: 0)")
        .in_key(Key::nonzero);

constexpr Parameters to_values(Content content = Content::values) {
    return {"ops_reduce_options",
            {input("x", Shape::full, content), output("y", Shape::reduced, Content::results),
             reduce_dims, alpha, beta}};
}

inline constexpr Parameter reduced_indices = output("indices", Shape::reduced, Content::indices);
inline constexpr Parameters to_indices{
    "ops_reduce_options",
    {input("x"), reduced_indices, reduce_dims, alpha.only_if(false), beta.only_if(false)}};
inline constexpr Parameters to_values_and_indices{
    "ops_reduce_options",
    {input("x"), output("values", Shape::reduced, Content::results), reduced_indices, reduce_dims,
     alpha, beta}};

inline constexpr Schema sum{"The sum of x", to_values()};
inline constexpr Schema prod{"The product of x", to_values(Content::factors)};
inline constexpr Schema mean{"The mean of x", to_values()};
inline constexpr Schema amax{"The largest x", to_values()};
inline constexpr Schema amin{"The smallest x", to_values()};
inline constexpr Schema argmax{"The index of the largest x", to_indices};
inline constexpr Schema argmin{"The index of the smallest x", to_indices};
inline constexpr Schema max_with_index{.help = "The largest x and its index",
                                       .parameters = to_values_and_indices,
                                       .in_cpp = "reduce_with_index<ops::reduce::Max>"};
inline constexpr Schema min_with_index{.help = "The smallest x and its index",
                                       .parameters = to_values_and_indices,
                                       .in_cpp = "reduce_with_index<ops::reduce::Min>"};
inline constexpr Schema norm2{
    "A norm of x, by default of order 2", to_values(), {"vector_norm", "ord=2"}, {"vector_norm"}};
inline constexpr Schema norm1{"", to_values(), {"vector_norm", "ord=1"}};
inline constexpr Schema abs_max{"", to_values(), {"vector_norm", "ord=inf"}};
inline constexpr Schema logsumexp{"The log of the sum of exp(x)", to_values()};

}  // namespace ops::schema
