// Extremes that remember where they came from.
#pragma once

#include "ops/reduce/monoid.hpp"

namespace ops::detail {

template <class T, class Index>
struct Indexed {
    T value;
    Index index;
};

/// Of equal extremes, the one with the lowest index. Merging is commutative.
///
/// A value that equals the identity never records its index. If the result has none, every value
/// was such a one, and the first wins.
template <class Functor, class T, class Index>
struct FirstExtreme {
    using State = Indexed<T, Index>;
    static constexpr Index none = highest<Index>;

    OPS_HOST_DEVICE static State identity() {
        return {Functor::template GetIdentityValue<T>(), none};
    }

    /// `index` is not below that of `state`, unless that has none.
    OPS_HOST_DEVICE static State append(State state, T value, Index index) {
        bool changed = false;
        Functor{}(state.value, value, changed);
        return {state.value, changed ? index : state.index};
    }

    OPS_HOST_DEVICE static State merge(State a, State b) {
        const bool in_order = a.index <= b.index;
        return append({in_order ? a.value : b.value, in_order ? a.index : b.index},
                      in_order ? b.value : a.value, in_order ? b.index : a.index);
    }

    OPS_HOST_DEVICE static T lower(State state) { return state.value; }
};

}  // namespace ops::detail
