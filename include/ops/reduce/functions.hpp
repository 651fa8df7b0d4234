// The reductions as one call each. An output has the shape of `x` with the reduced dims left out or
// set to 1.
#pragma once

#include "ops/reduce/device_reduce.hpp"
#include "ops/reduce/hypot.hpp"
#include "ops/reduce/log_add_exp.hpp"

namespace ops {

namespace detail {

template <class Way, class Functor, bool Averages = false>
struct ReduceFunction {
    template <class X, class Y>
    [[nodiscard]] auto operator()(const TensorView<X>& x, const TensorView<Y>& y,
                                  const ReduceOptions& options = {},
                                  const Execution& execution = {}) const {
        using Operation = Reduce<element_t<X>, reducing_t<X, Y>, Functor, Averages>;
        return Way::template of<Operation>(execution, x, y, options);
    }
};

template <class Way, class Functor>
struct MapReduceFunction {
    template <class X, class Y, class Before, class After>
    [[nodiscard]] auto operator()(const TensorView<X>& x, const TensorView<Y>& y,
                                  const Maps<Before, After>& maps,
                                  const ReduceOptions& options = {},
                                  const Execution& execution = {}) const {
        using Operation = MapReduce<element_t<X>, reducing_t<X, Y>, Functor, Maps<Before, After>>;
        return Way::template of<Operation>(execution, x, y, maps, options);
    }
};

template <class Way, class Functor>
struct IndexFunction {
    template <class X, class Index>
    [[nodiscard]] auto operator()(const TensorView<X>& x, const TensorView<Index>& indices,
                                  const ReduceOptions& options = {},
                                  const Execution& execution = {}) const {
        static_assert(dtype_of<Index> == OPS_I64, "indices are 64-bit integers");
        return Way::template of<ReduceToIndex<element_t<X>, Functor>>(execution, x, indices,
                                                                      options);
    }
};

template <class X, class Y, class Index>
constexpr auto indexed_element() {
    static_assert(dtype_of<Index> == OPS_I64, "indices are 64-bit integers");
    static_assert(dtype_of<Y> == dtype_of<X> || dtype_of<Y> == dtype_of<accumulator_t<X>>,
                  "the values have the dtype of the input or of its accumulator");
    return element_t<X>{};
}

template <class Way, class Functor>
struct WithIndexFunction {
    template <class X, class Y, class Index>
    [[nodiscard]] auto operator()(const TensorView<X>& x, const TensorView<Y>& values,
                                  const TensorView<Index>& indices,
                                  const ReduceOptions& options = {},
                                  const Execution& execution = {}) const {
        using Operation = ReduceWithIndex<decltype(indexed_element<X, Y, Index>()), Functor>;
        return Way::template of<Operation>(execution, x, values, indices, options);
    }
};

template <class Way, class Functor>
struct MapWithIndexFunction {
    template <class X, class Y, class Index, class Before, class After>
    [[nodiscard]] auto operator()(const TensorView<X>& x, const TensorView<Y>& values,
                                  const TensorView<Index>& indices, const Maps<Before, After>& maps,
                                  const ReduceOptions& options = {},
                                  const Execution& execution = {}) const {
        using Element = decltype(indexed_element<X, Y, Index>());
        using Operation = MapReduceWithIndex<Element, Functor, Maps<Before, After>>;
        return Way::template of<Operation>(execution, x, values, indices, maps, options);
    }
};

}  // namespace detail

/// `reduction<Functor>(x, y, options, execution)` reduces with any associative and commutative
/// `reduce::Functor`. `y` has the dtype of `x`, or a wider one, in which the work is then done.
template <class Functor>
inline constexpr detail::ReduceFunction<detail::Call, Functor> reduction{};
template <class Functor>
inline constexpr detail::ReduceFunction<detail::Query, Functor> reduction_workspace_size{};

/// `map_reduce<Functor>(x, y, Maps{before, after}, options, execution)` is `reduction` with
/// `before` applied to each element and `after` to each result, ahead of `alpha` and `beta`.
template <class Functor>
inline constexpr detail::MapReduceFunction<detail::Call, Functor> map_reduce{};
template <class Functor>
inline constexpr detail::MapReduceFunction<detail::Query, Functor> map_reduce_workspace_size{};

/// `reduce_with_index<Functor>(x, values, indices, options, execution)` finds extremes and where
/// they are. An index counts through the reduced dims in row-major order, and is that of the first
/// NaN, or else of the first tie.
template <class Functor>
inline constexpr detail::WithIndexFunction<detail::Call, Functor> reduce_with_index{};
template <class Functor>
inline constexpr detail::WithIndexFunction<detail::Query, Functor>
    reduce_with_index_workspace_size{};

/// `map_reduce_with_index<Functor>(x, values, indices, maps, options, execution)` finds the
/// extremes of `before(x)`, and applies `after` to the values.
template <class Functor>
inline constexpr detail::MapWithIndexFunction<detail::Call, Functor> map_reduce_with_index{};
template <class Functor>
inline constexpr detail::MapWithIndexFunction<detail::Query, Functor>
    map_reduce_with_index_workspace_size{};

/// `argmax(x, indices, options, execution)` writes the indices of `reduce_with_index<reduce::Max>`.
OPS_ONE_CALL(argmax, IndexFunction, reduce::Max);

/// `argmin(x, indices, options, execution)` writes the indices of `reduce_with_index<reduce::Min>`.
OPS_ONE_CALL(argmin, IndexFunction, reduce::Min);

// The rest are called as `reduction` is.

/// Σ x. Integers wrap.
OPS_ONE_CALL(sum, ReduceFunction, reduce::Add);

/// Π x. Integers wrap.
OPS_ONE_CALL(prod, ReduceFunction, reduce::Mul);

/// Σ x over the number of terms, for floating-point tensors. The mean of nothing is NaN.
OPS_ONE_CALL(mean, ReduceFunction, reduce::Add, true);

/// The largest x. An empty axis is an error.
OPS_ONE_CALL(amax, ReduceFunction, reduce::Max);

/// The smallest x. An empty axis is an error.
OPS_ONE_CALL(amin, ReduceFunction, reduce::Min);

/// The largest |x|. An empty axis is an error.
OPS_ONE_CALL(abs_max, ReduceFunction, reduce::AMax);

/// Σ |x|.
OPS_ONE_CALL(norm1, ReduceFunction, reduce::AbsAdd);

/// √(Σ x²), for floating-point tensors. Nothing overflows or underflows on the way.
OPS_ONE_CALL(norm2, ReduceFunction, reduce::Hypot);

/// ln Σ exp(x), for floating-point tensors, without overflow.
OPS_ONE_CALL(logsumexp, ReduceFunction, reduce::LogAddExp);

}  // namespace ops
