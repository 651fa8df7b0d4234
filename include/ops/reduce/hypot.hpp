#pragma once

#include <cmath>
#include <type_traits>

#include "ops/reduce/functors.hpp"

namespace ops::reduce {

/// √(a² + b²) in f32 or f64, which makes the 2-norm. Nothing overflows or underflows on the way.
struct Hypot : detail::SetOnly {
    using Builtin = Hypot;

    /// The sum of squares at three scales. One of them is always in range, and keeping all three
    /// costs less than finding out which.
    template <class T>
    struct State {
        T shrunk, plain, grown;
    };

    template <class T>
    OPS_HOST_DEVICE static constexpr T GetIdentityValue() {
        static_assert(std::is_floating_point_v<T>, "Hypot needs a floating-point type");
        return T{0};
    }

    template <class T>
    OPS_HOST_DEVICE static State<T> Lift(T value) {
        constexpr map::Square square;
        return {square(value * (1 / scale<T>())), square(value), square(value * scale<T>())};
    }

    template <class T>
    OPS_HOST_DEVICE static State<T> Merge(State<T> a, State<T> b) {
        return {a.shrunk + b.shrunk, a.plain + b.plain, a.grown + b.grown};
    }

    /// Whether a sum of squares needs no other scale. It keeps any total from underflowing, and is
    /// lost in the rounding of one that overflows.
    template <class T>
    OPS_HOST_DEVICE static bool IsModerate(T squares) {
        return squares >= small<T>() && squares <= 1 / small<T>();
    }

    /// The result as two factors, which are in range even if it is not.
    template <class T>
    struct Factors {
        T root, unit;
    };

    template <class T>
    OPS_HOST_DEVICE static Factors<T> Factorize(State<T> sums) {
        const bool underflows = sums.plain < small<T>();
        const bool overflows = sums.plain == detail::highest<T>;
        return {std::sqrt(underflows  ? sums.grown
                          : overflows ? sums.shrunk
                                      : sums.plain),
                underflows  ? 1 / scale<T>()
                : overflows ? scale<T>()
                            : T{1}};
    }

    template <class T>
    OPS_HOST_DEVICE static T Lower(State<T> sums) {
        const Factors<T> factors = Factorize(sums);
        return factors.root * factors.unit;
    }

    template <class T>
    OPS_HOST_DEVICE void operator()(T& a, T b) const {
        a = Lower(Merge(Lift(a), Lift(b)));
    }

  private:
    /// Below this, 2^37 squares that underflow could matter.
    template <class T>
    OPS_HOST_DEVICE static constexpr T small() {
        return static_cast<T>(sizeof(T) == 4 ? 0x1p-60 : 0x1p-900);
    }

    template <class T>
    OPS_HOST_DEVICE static constexpr T scale() {
        return static_cast<T>(sizeof(T) == 4 ? 0x1p90 : 0x1p600);
    }
};

}  // namespace ops::reduce
