// What a functor that derives from a built-in one has left as it was. An inherited member that
// speaks for arithmetic which the functor has replaced must not be believed.
//
// Each built-in functor names the class that holds its arithmetic as `Builtin`. Members are told
// apart by address, in the one form that g++, clang and nvcc all evaluate alike.
#pragma once

#include <type_traits>

namespace ops::detail {

/// Whether `F` has any of the members of a stateful functor, in whatever form.
template <class F, class T>
concept MeansToKeepState =
    requires { typename F::template State<T>; } || requires { typename F::State; } ||
    requires(F functor, T value) { functor.Lift(value); } ||
    requires(F functor, T value) { functor.Merge(value, value); } ||
    requires(F functor, T value) { functor.Lower(value); };

template <class F, class T>
using FoldOf = void (F::*)(T&, T) const;

template <class F, class T>
concept InheritsOperator = requires {
    typename std::enable_if_t<static_cast<FoldOf<F, T>>(&F::operator()) ==
                              static_cast<FoldOf<F, T>>(&F::Builtin::operator())>;
};

template <class F, class T>
concept InheritsMerge = requires {
    typename std::enable_if_t<&F::template Merge<T> == &F::Builtin::template Merge<T>>;
};

template <class F, class T>
concept InheritsLift =
    requires { typename std::enable_if_t<&F::template Lift<T> == &F::Builtin::template Lift<T>>; };

template <class F, class T>
concept InheritsAppend = requires {
    typename std::enable_if_t<&F::template Append<T> == &F::Builtin::template Append<T>>;
};

template <class F, class T>
concept InheritsIdentity = requires {
    typename std::enable_if_t<&F::template GetIdentityValue<T> ==
                              &F::Builtin::template GetIdentityValue<T>>;
};

template <class F>
concept InheritsWaysOfWriting = requires {
    typename std::enable_if_t<&F::IsCompatibleInMemoryDataOperation ==
                              &F::Builtin::IsCompatibleInMemoryDataOperation>;
};

/// Whether partial results start, grow and merge just as those of the built-in functor do.
template <class F, class T>
concept InheritsArithmetic =
    InheritsIdentity<F, T> && ((InheritsLift<F, T> && InheritsMerge<F, T>) ||
                               (!MeansToKeepState<F, T> && InheritsOperator<F, T>));

/// Whether `F` is `Plain`, a built-in functor without a state, or derives from it and changes
/// nothing.
template <class F, class Plain, class T>
concept ActsAs = std::is_base_of_v<Plain, F> && !MeansToKeepState<F, T> && InheritsArithmetic<F, T>;

}  // namespace ops::detail
