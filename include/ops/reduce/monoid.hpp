// The functor contract, and the one view of a functor that the engines use.
#pragma once

#include <concepts>

#include "ops/reduce/in_memory_operation.hpp"

namespace ops::reduce {

/// Composable Kernel's contract for combining values of the accumulator type `T`: an identity, the
/// ways of writing that the functor allows, and `functor(a, b)`, which folds `b` into `a`. The
/// operation must be associative. A scan passes the earlier operand as `a`.
template <class F, class T>
concept Functor = std::default_initializable<F> && requires(const F functor, T& a, T b) {
    { F::template GetIdentityValue<T>() } -> std::convertible_to<T>;
    { F::IsCompatibleInMemoryDataOperation(InMemoryDataOperationEnum::Set) } -> std::same_as<bool>;
    functor(a, b);
};

/// A functor that picks one of its operands. `functor(a, b, changed)` also sets `changed` if it
/// takes `b`, and otherwise leaves it alone.
template <class F, class T>
concept ExtremeFunctor = Functor<F, T> && requires(const F functor, T& a, T b, bool& changed) {
    functor(a, b, changed);
};

/// A functor whose partial results are not plain values. `Lift` makes a `State<T>` of a value,
/// `Merge` joins two, and `Lower` gives the result. It may add `Append(state, value)` as a cheaper
/// `Merge(state, Lift(value))`.
template <class F, class T>
concept StatefulFunctor = Functor<F, T> && requires(typename F::template State<T> state, T value) {
    { F::Lift(value) } -> std::same_as<decltype(state)>;
    { F::Merge(state, state) } -> std::same_as<decltype(state)>;
    { F::Lower(state) } -> std::convertible_to<T>;
};

/// Any functor over `T` in its stateful form. A plain functor's state is the value itself.
template <class F, class T>
    requires Functor<F, T>
struct Monoid {
    using Value = T;

    OPS_HOST_DEVICE static auto lift(T value) {
        if constexpr (StatefulFunctor<F, T>) {
            return F::Lift(value);
        } else {
            return value;
        }
    }

    using State = decltype(lift(T{}));

    OPS_HOST_DEVICE static State identity() { return lift(F::template GetIdentityValue<T>()); }

    OPS_HOST_DEVICE static State merge(State earlier, State later) {
        if constexpr (StatefulFunctor<F, T>) {
            return F::Merge(earlier, later);
        } else {
            F{}(earlier, later);
            return earlier;
        }
    }

    OPS_HOST_DEVICE static State append(State earlier, T value) {
        if constexpr (requires { F::Append(earlier, value); }) {
            return F::Append(earlier, value);
        } else {
            return merge(earlier, lift(value));
        }
    }

    OPS_HOST_DEVICE static T lower(State state) {
        if constexpr (StatefulFunctor<F, T>) {
            return F::Lower(state);
        } else {
            return state;
        }
    }
};

}  // namespace ops::reduce

namespace ops::detail {

/// Compiles only if a device op can combine values of `T` with `F`.
template <class F, class T>
constexpr bool check_functor() {
    static_assert(reduce::WritableWith<F, InMemoryDataOperationEnum::Set, T>,
                  "an operation sets its output: the functor must be compatible with Set");
    // A block keeps several states for each thread in its 48 KiB of shared memory.
    static_assert(sizeof(typename reduce::Monoid<F, T>::State) <= 32,
                  "the state of a functor has 32 bytes at most");
    return true;
}

}  // namespace ops::detail
