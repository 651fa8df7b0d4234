// The sum under a mean, which may pass the range of its type though the mean cannot.
#pragma once

#include <cmath>

#include "ops/backend/math.hpp"
#include "ops/reduce/functors.hpp"

namespace ops::detail {

/// Adds at two scales. The shrunk sum has room for 2^37 terms, and the plain one keeps the digits
/// of tiny ones.
struct MeanSum : SetOnly {
    using Builtin = MeanSum;

    template <class T>
    struct State {
        T plain, shrunk;
    };

    template <class T>
    OPS_HOST_DEVICE static constexpr T GetIdentityValue() {
        return T{0};
    }

    template <class T>
    OPS_HOST_DEVICE static State<T> Lift(T value) {
        return {value, value * T{0x1p-40}};
    }

    template <class T>
    OPS_HOST_DEVICE static State<T> Merge(State<T> a, State<T> b) {
        return {a.plain + b.plain, a.shrunk + b.shrunk};
    }

    /// The sum over `count`.
    template <class T>
    OPS_HOST_DEVICE static T Lower(State<T> sums, T count = 1) {
        const bool fits = std::fabs(sums.plain) < highest<T>;
        return (fits ? sums.plain : sums.shrunk) / (fits ? count : count * T{0x1p-40});
    }

    template <class T>
    OPS_HOST_DEVICE void operator()(T& a, T b) const {
        a += b;
    }
};

}  // namespace ops::detail
