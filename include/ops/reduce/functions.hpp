// The reductions as one call each. Every call checks its arguments, puts its work on the stream and
// returns; on an error nothing is written. An output has the shape of `x` with the reduced dims
// left out or set to 1. Each `_workspace_size` twin takes the same arguments, whose data pointers
// may then be null.
#pragma once

#include <optional>

#include "ops/reduce/device_reduce.hpp"
#include "ops/reduce/hypot.hpp"
#include "ops/reduce/log_add_exp.hpp"

namespace ops {

namespace detail {

// `Way` is `Call` or `Query`.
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
inline constexpr detail::IndexFunction<detail::Call, reduce::Max> argmax{};
inline constexpr detail::IndexFunction<detail::Query, reduce::Max> argmax_workspace_size{};

/// `argmin(x, indices, options, execution)` writes the indices of `reduce_with_index<reduce::Min>`.
inline constexpr detail::IndexFunction<detail::Call, reduce::Min> argmin{};
inline constexpr detail::IndexFunction<detail::Query, reduce::Min> argmin_workspace_size{};

// The rest are called as `reduction` is.

/// Σ x. Integers wrap.
inline constexpr detail::ReduceFunction<detail::Call, reduce::Add> sum{};
inline constexpr detail::ReduceFunction<detail::Query, reduce::Add> sum_workspace_size{};

/// Π x. Integers wrap.
inline constexpr detail::ReduceFunction<detail::Call, reduce::Mul> prod{};
inline constexpr detail::ReduceFunction<detail::Query, reduce::Mul> prod_workspace_size{};

/// Σ x over the number of terms, for floating-point tensors. The mean of nothing is NaN.
inline constexpr detail::ReduceFunction<detail::Call, reduce::Add, true> mean{};
inline constexpr detail::ReduceFunction<detail::Query, reduce::Add, true> mean_workspace_size{};

/// The largest x. An empty axis is an error.
inline constexpr detail::ReduceFunction<detail::Call, reduce::Max> amax{};
inline constexpr detail::ReduceFunction<detail::Query, reduce::Max> amax_workspace_size{};

/// The smallest x. An empty axis is an error.
inline constexpr detail::ReduceFunction<detail::Call, reduce::Min> amin{};
inline constexpr detail::ReduceFunction<detail::Query, reduce::Min> amin_workspace_size{};

/// The largest |x|. An empty axis is an error.
inline constexpr detail::ReduceFunction<detail::Call, reduce::AMax> abs_max{};
inline constexpr detail::ReduceFunction<detail::Query, reduce::AMax> abs_max_workspace_size{};

/// Σ |x|.
inline constexpr detail::ReduceFunction<detail::Call, reduce::AbsAdd> norm1{};
inline constexpr detail::ReduceFunction<detail::Query, reduce::AbsAdd> norm1_workspace_size{};

/// √(Σ x²), for floating-point tensors. Nothing overflows or underflows on the way.
inline constexpr detail::ReduceFunction<detail::Call, reduce::Hypot> norm2{};
inline constexpr detail::ReduceFunction<detail::Query, reduce::Hypot> norm2_workspace_size{};

/// ln Σ exp(x), for floating-point tensors, without overflow.
inline constexpr detail::ReduceFunction<detail::Call, reduce::LogAddExp> logsumexp{};
inline constexpr detail::ReduceFunction<detail::Query, reduce::LogAddExp>
    logsumexp_workspace_size{};

}  // namespace ops
