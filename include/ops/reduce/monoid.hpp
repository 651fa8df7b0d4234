// The one view of a functor that the engines use. A monoid has a `State` and
//
//   identity()                the state of no values, which changes nothing in a merge
//   lift(value)               that of one
//   merge(earlier, later)     that of both
//   append(state, value)      the same as merge(state, lift(value))
//   lower(state)              the result
#pragma once

#include <type_traits>

#include "ops/reduce/contract.hpp"
#include "ops/reduce/functors.hpp"
#include "ops/reduce/hypot.hpp"
#include "ops/reduce/scaled.hpp"

namespace ops::detail {

template <class F, class T>
struct PlainMonoid {
    using Value = T;
    using State = T;

    OPS_HOST_DEVICE static T identity() { return F::template GetIdentityValue<T>(); }
    OPS_HOST_DEVICE static T lift(T value) { return value; }
    OPS_HOST_DEVICE static T append(T earlier, T value) { return merge(earlier, value); }
    OPS_HOST_DEVICE static T lower(T state) { return state; }

    OPS_HOST_DEVICE static T merge(T earlier, T later) {
        F{}(earlier, later);
        return earlier;
    }
};

/// Whether the states of `F` are sums, which may be added up in memory.
template <class F, class T>
concept AddsAtomically =
    reduce::WritableWith<F, InMemoryDataOperationEnum::AtomicAdd, T> &&
    (!reduce::StatefulFunctor<F, T> || std::is_same_v<typename F::template State<T>, T>);

/// Whether `GetIdentityValue` is known to count for nothing as an element, and so may pad a tile.
template <class F, class T>
concept PadsWithIdentity = !reduce::StatefulFunctor<F, T> || InheritsArithmetic<F, T>;

template <class F, class T>
struct StatefulMonoid {
    using Value = T;
    using State = typename F::template State<T>;

    OPS_HOST_DEVICE static State lift(T value) { return F::Lift(value); }
    OPS_HOST_DEVICE static State merge(State a, State b) { return F::Merge(a, b); }
    OPS_HOST_DEVICE static T lower(State state) { return F::Lower(state); }

    OPS_HOST_DEVICE static State identity() {
        if constexpr (HasEmptyState<F, T>) {
            return F::template Identity<T>();
        } else if constexpr (AddsAtomically<F, T>) {
            return State{0};
        } else {
            return lift(F::template GetIdentityValue<T>());
        }
    }

    OPS_HOST_DEVICE static State append(State earlier, T value) {
        constexpr bool is_outdated = InheritsAppend<F, T> && !InheritsArithmetic<F, T>;
        if constexpr (!is_outdated && requires { F::Append(earlier, value); }) {
            return F::Append(earlier, value);
        } else {
            return merge(earlier, lift(value));
        }
    }
};

/// The 2-norm. A few values nearly always need only the plain one of its three sums.
template <class T>
struct SumOfSquares : StatefulMonoid<reduce::Hypot, T> {
    using State = reduce::Hypot::State<T>;
    static constexpr int least_batch = 8;

    template <int Size>
    OPS_HOST_DEVICE static State append_batch(State state, const Array<T, Size>& values,
                                              int count) {
        T squares = 0;
        OPS_UNROLL
        for (int i = 0; i < Size; ++i) {
            if (i > 0 && i >= count) break;
            squares += values[i] * values[i];
        }
        if (reduce::Hypot::IsModerate(squares)) [[likely]] {
            return {state.shrunk, state.plain + squares, state.grown};
        }
        State batch = SumOfSquares::lift(values[0]);
        OPS_UNROLL
        for (int i = 1; i < Size; ++i) {
            if (i >= count) break;
            batch = SumOfSquares::append(batch, values[i]);
        }
        return SumOfSquares::merge(state, batch);
    }
};

/// A state, and whether any value has gone into it.
template <class Inner>
struct Flagged {
    Inner inner;
    bool present;

    Flagged() = default;
    OPS_HOST_DEVICE Flagged(Inner state, bool has_values = true)
        : inner(state), present(has_values) {}
    OPS_HOST_DEVICE operator Inner() const { return inner; }
};

/// Gives a true identity to a functor whose own may count as a value.
template <class F, class T>
struct FlaggedMonoid {
    using M = StatefulMonoid<F, T>;
    using Value = T;
    using State = Flagged<typename M::State>;

    OPS_HOST_DEVICE static State identity() { return {M::identity(), false}; }
    OPS_HOST_DEVICE static State lift(Value value) { return M::lift(value); }

    OPS_HOST_DEVICE static Value lower(State state) {
        return state.present ? M::lower(state.inner) : F::template GetIdentityValue<T>();
    }

    OPS_HOST_DEVICE static State merge(State a, State b) {
        if (!a.present) return b;
        return b.present ? M::merge(a.inner, b.inner) : a.inner;
    }

    OPS_HOST_DEVICE static State append(State state, Value value) {
        return state.present ? M::append(state.inner, value) : M::lift(value);
    }
};

template <class F, class T>
auto choose_monoid() {
    static_assert(check_members<F, T>());
    if constexpr (ActsAs<F, reduce::Mul, T> && std::is_floating_point_v<T>) {
        return Product<T>{};
    } else if constexpr (std::is_same_v<F, reduce::Hypot>) {
        return SumOfSquares<T>{};
    } else if constexpr (!reduce::StatefulFunctor<F, T>) {
        return PlainMonoid<F, T>{};
    } else if constexpr (HasEmptyState<F, T> || InheritsArithmetic<F, T> || AddsAtomically<F, T>) {
        return StatefulMonoid<F, T>{};
    } else {
        return FlaggedMonoid<F, T>{};
    }
}

/// Whether `M` has `append_batch(state, values, count)`, which is faster than `append` of each.
template <class M>
concept AppendsBatches = requires(typename M::State state, Array<typename M::Value, 2> values) {
    M::append_batch(state, values, 2);
};

/// Whether that is no faster for so few values.
template <class M, int Size>
concept TooFewToBatch = (Size < M::least_batch);

}  // namespace ops::detail

namespace ops::reduce {

/// Any functor over `T` in its stateful form: `identity()`, `lift(value)`, `merge(earlier, later)`,
/// `append(state, value)` and `lower(state)`. A plain functor's `State` is the value itself, but a
/// product of floats keeps its exponent apart.
template <class F, class T>
    requires Functor<F, T>
struct Monoid : decltype(detail::choose_monoid<F, T>()) {};

}  // namespace ops::reduce
