// A running sum of floats that never falls over non-negative terms, and that a zero leaves alone.
//
// Rounding is monotone, so a fixed tree of additions is monotone in each leaf. Every prefix is
// therefore computed as one and the same tree, with the later leaves left out:
//
//     initial state + (tiles + (waves + (lanes + own items)))
//
// Each level adds its part to the sum of the levels inside it, and never to that of another level.
// A thread takes both its prefixes through the tree, so it ends on the bits that the next starts
// from.
#pragma once

#include "ops/reduce/monoid.hpp"

namespace ops::detail {

/// The monoid of a `cumsum` of floats. A scan gives a thread `Ends` in place of a prefix.
template <class T>
struct MonotoneSum : PlainMonoid<reduce::Add, T> {
    struct Ends {
        T before, after;
    };

    using PlainMonoid<reduce::Add, T>::merge;

    OPS_HOST_DEVICE static Ends merge(T earlier, Ends ends) {
        return {earlier + ends.before, earlier + ends.after};
    }
};

template <class M>
concept Monotone = requires { typename M::Ends; };

/// What a scan gives a thread, of the states `before` and `after` its items.
template <class M>
OPS_HOST_DEVICE auto prefix_of(typename M::State before, [[maybe_unused]] typename M::State after) {
    if constexpr (Monotone<M>) {
        return typename M::Ends{before, after};
    } else {
        return before;
    }
}

/// The state before a thread's items, given that.
template <class M, class Prefix>
OPS_HOST_DEVICE typename M::State exclusive_prefix(Prefix prefix) {
    if constexpr (Monotone<M>) {
        return prefix.before;
    } else {
        return prefix;
    }
}

/// The state after a thread's items, given that and their `total`.
template <class M, class Prefix>
OPS_HOST_DEVICE typename M::State inclusive_prefix(Prefix prefix,
                                                   [[maybe_unused]] typename M::State total) {
    if constexpr (Monotone<M>) {
        return prefix.after;
    } else {
        return M::merge(prefix, total);
    }
}

}  // namespace ops::detail
