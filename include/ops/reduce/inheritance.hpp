// What a functor that derives from a built-in one has left as it was. An inherited member that
// speaks for arithmetic which the functor has replaced must not be believed.
//
// Each built-in functor names the class that holds its arithmetic as `Builtin`.
#pragma once

#include <type_traits>

namespace ops::detail {

template <auto Function>
struct FunctionTag {};

template <auto A, auto B>
concept SameFunction = std::is_same_v<FunctionTag<A>, FunctionTag<B>>;

template <class Owner, class T>
void take_operator(void (Owner::*)(T&, T) const);

/// Whether `F` has any of the members of a stateful functor, in whatever form.
template <class F, class T>
concept MeansToKeepState = requires { typename F::template State<T>; } || requires {
    typename F::State;
} || requires(F functor, T value) { functor.Lift(value); };

template <class F, class T>
concept InheritsOperator = requires { take_operator<typename F::Builtin, T>(&F::operator()); };

template <class F, class T>
concept InheritsMerge = SameFunction<&F::template Merge<T>, &F::Builtin::template Merge<T>>;

template <class F, class T>
concept InheritsLift = SameFunction<&F::template Lift<T>, &F::Builtin::template Lift<T>>;

template <class F, class T>
concept InheritsAppend = SameFunction<&F::template Append<T>, &F::Builtin::template Append<T>>;

template <class F, class T>
concept InheritsIdentity =
    SameFunction<&F::template GetIdentityValue<T>, &F::Builtin::template GetIdentityValue<T>>;

template <class F>
concept InheritsWaysOfWriting = SameFunction<&F::IsCompatibleInMemoryDataOperation,
                                             &F::Builtin::IsCompatibleInMemoryDataOperation>;

/// Whether partial results start, grow and merge just as those of the built-in functor do.
template <class F, class T>
concept InheritsArithmetic =
    InheritsIdentity<F, T> && ((InheritsLift<F, T> && InheritsMerge<F, T>) ||
                               (!MeansToKeepState<F, T> && InheritsOperator<F, T>));

}  // namespace ops::detail
