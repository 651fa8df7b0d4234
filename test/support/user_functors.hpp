// Functors as a user would write them.
#pragma once

#include <cstdint>

#include "ops/reduce.hpp"

namespace ops::test {

/// A functor with only Composable Kernel's three members.
struct Xor {
    template <class T>
    OPS_HOST_DEVICE static constexpr T GetIdentityValue() {
        return 0;
    }

    OPS_HOST_DEVICE static constexpr bool IsCompatibleInMemoryDataOperation(
        InMemoryDataOperationEnum operation) {
        return operation == InMemoryDataOperationEnum::Set;
    }

    OPS_HOST_DEVICE void operator()(std::int32_t& a, std::int32_t b) const { a ^= b; }
};

/// Its parts may be added atomically, but not its results.
struct RootOfSquares : reduce::SquaredAdd {
    OPS_HOST_DEVICE static float Lower(float total) { return map::Sqrt{}(total); }
};

/// 1 − Π(1 − x). The atomic addition of its base would be wrong for it.
struct EitherEvent : reduce::Add {
    template <class T>
    OPS_HOST_DEVICE void operator()(T& a, T b) const {
        a = a + b - a * b;
    }
};

/// Welford's variance. It names no empty state, and that of its identity holds a sample.
struct Variance : reduce::Add {
    template <class T>
    struct State {
        T count, mean, squares;
    };

    template <class T>
    OPS_HOST_DEVICE static State<T> Lift(T value) {
        return {1, value, 0};
    }

    template <class T>
    OPS_HOST_DEVICE static State<T> Merge(State<T> a, State<T> b) {
        const T count = a.count + b.count;
        const T gap = b.mean - a.mean;
        const T share = count > 0 ? b.count / count : 0;
        return {count, a.mean + gap * share, a.squares + b.squares + gap * gap * a.count * share};
    }

    template <class T>
    OPS_HOST_DEVICE static T Lower(State<T> state) {
        return state.count > 0 ? state.squares / state.count : 0;
    }
};

struct VarianceWithIdentity : Variance {
    template <class T>
    OPS_HOST_DEVICE static State<T> Identity() {
        return {0, 0, 0};
    }
};

/// That of so many consecutive integers.
constexpr double variance_of_ramp(double count) { return count > 0 ? (count * count - 1) / 12 : 0; }

}  // namespace ops::test
