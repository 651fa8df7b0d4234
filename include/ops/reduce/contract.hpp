// The functor contract.
#pragma once

#include <concepts>
#include <type_traits>

#include "ops/reduce/in_memory_operation.hpp"
#include "ops/reduce/inheritance.hpp"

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

/// A functor whose partial results are not plain values. `Lift` makes a `State<T>` of a value,
/// `Merge` joins two, and `Lower` gives the result. It may add `Append(state, value)` as a cheaper
/// `Merge(state, Lift(value))`, and `Identity<T>()` as the state of no values.
template <class F, class T>
concept StatefulFunctor = Functor<F, T> && requires(typename F::template State<T> state, T value) {
    { F::Lift(value) } -> std::same_as<decltype(state)>;
    { F::Merge(state, state) } -> std::same_as<decltype(state)>;
    { F::Lower(state) } -> std::convertible_to<T>;
};

/// A functor that picks one of its operands. `functor(a, b, changed)` also sets `changed`, a
/// `bool&`, if it takes `b`, and otherwise leaves it alone. One that puts a state of its own over
/// that of `Max` or `Min` picks nothing.
template <class F, class T>
concept ExtremeFunctor =
    Functor<F, T> && std::invocable<const F, T&, T&, bool&> &&
    !std::invocable<const F, T&, T&, bool> &&
    (!StatefulFunctor<F, T> || !detail::InheritsOperator<F, T> || detail::InheritsArithmetic<F, T>);

}  // namespace ops::reduce

namespace ops::detail {

/// Whether the result of `functor(a, b)` can be nowhere but in `a`.
template <class F, class T>
concept FoldsInPlace =
    !std::invocable<const F, T, T&> && (std::is_void_v<std::invoke_result_t<const F, T&, T&>> ||
                                        std::is_same_v<std::invoke_result_t<const F, T&, T&>, T&>);

template <class F, class T>
concept HasEmptyState = requires {
    { F::template Identity<T>() } -> std::same_as<typename F::template State<T>>;
};

/// Whether it has something by that name.
template <class F, class T>
concept MeansAnEmptyState = requires(F functor) { functor.template Identity<T>(); } ||
                            requires(F functor) { functor.Identity(); };

/// Compiles only if no member of `F` would be misread or passed over.
template <class F, class T>
constexpr bool check_members() {
    if constexpr (reduce::StatefulFunctor<F, T>) {
        static_assert(HasEmptyState<F, T> || !MeansAnEmptyState<F, T>,
                      "the empty state of a functor is static State<T> Identity<T>()");
        static_assert(InheritsOperator<F, T> || !InheritsMerge<F, T> || !InheritsLift<F, T>,
                      "this functor inherits a state, so its operator() would not be used: "
                      "define Lift and Merge");
    } else if constexpr (MeansToKeepState<F, T>) {
        static_assert(reduce::StatefulFunctor<F, T>,
                      "a functor with a state needs State<T>, static State<T> Lift(T), "
                      "static State<T> Merge(State<T>, State<T>) and static T Lower(State<T>)");
    } else {
        static_assert(FoldsInPlace<F, T>,
                      "a functor folds b into a: void operator()(T& a, T b) const");
    }
    return true;
}

/// Compiles only if a device op can combine values of `T` with `F`.
template <class F, class T>
constexpr bool check_functor() {
    static_assert(reduce::Functor<F, T>,
                  "a functor needs GetIdentityValue<T>(), IsCompatibleInMemoryDataOperation and "
                  "void operator()(T& a, T b) const");
    static_assert(reduce::WritableWith<F, InMemoryDataOperationEnum::Set, T>,
                  "an operation sets its output: the functor must be compatible with Set");
    if constexpr (reduce::StatefulFunctor<F, T>) {
        // A block keeps several states for each thread in its 48 KiB of shared memory.
        static_assert(sizeof(typename F::template State<T>) <= 32,
                      "the state of a functor has 32 bytes at most");
    }
    return check_members<F, T>();
}

}  // namespace ops::detail
