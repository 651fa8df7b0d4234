// Sums, products and extremes. NaN propagates, integers wrap, and identities are true identities.
#pragma once

#include <type_traits>

#include "ops/backend/math.hpp"
#include "ops/reduce/in_memory_operation.hpp"
#include "ops/reduce/maps.hpp"

namespace ops::detail {

struct SetOnly {
    OPS_HOST_DEVICE static constexpr bool IsCompatibleInMemoryDataOperation(
        InMemoryDataOperationEnum operation) {
        return operation == InMemoryDataOperationEnum::Set;
    }
};

template <class T>
OPS_HOST_DEVICE T saturated_magnitude(T value) {
    if constexpr (std::is_integral_v<T>) value = value < -highest<T> ? -highest<T> : value;
    return magnitude(value);
}

/// Keeps `a` if it is NaN or `Order::holds(a, b)`, so the first tie stays, and the first NaN.
template <class Order>
struct Extreme : SetOnly {
    template <class T>
    OPS_HOST_DEVICE void operator()(T& a, T b, bool& changed) const {
        b = Order::key(b);
        if (!Order::holds(a, b) && !is_nan(a)) {
            a = b;
            changed = true;
        }
    }

    template <class T>
    OPS_HOST_DEVICE void operator()(T& a, T b) const {
        a = Order::best(a, Order::key(b));
    }
};

template <bool Largest, bool Absolute = false>
struct Order {
    template <class T>
    OPS_HOST_DEVICE static T key(T value) {
        return Absolute ? saturated_magnitude(value) : value;
    }

    template <class T>
    OPS_HOST_DEVICE static bool holds(T a, T b) {
        return Largest ? a >= b : a <= b;
    }

    template <class T>
    OPS_HOST_DEVICE static T best(T a, T b) {
        return Largest ? max_or_nan(a, b) : min_or_nan(a, b);
    }
};

}  // namespace ops::detail

namespace ops::reduce {

/// a + b.
struct Add {
    using Builtin = Add;

    template <class T>
    OPS_HOST_DEVICE static constexpr T GetIdentityValue() {
        return T{0};
    }

    OPS_HOST_DEVICE static constexpr bool IsCompatibleInMemoryDataOperation(
        InMemoryDataOperationEnum operation) {
        return operation == InMemoryDataOperationEnum::Set ||
               operation == InMemoryDataOperationEnum::AtomicAdd;
    }

    template <class T>
    OPS_HOST_DEVICE void operator()(T& a, T b) const {
        a = static_cast<T>(detail::wrapping(a) + detail::wrapping(b));
    }
};

/// a × b.
struct Mul : detail::SetOnly {
    using Builtin = Mul;

    template <class T>
    OPS_HOST_DEVICE static constexpr T GetIdentityValue() {
        return T{1};
    }

    template <class T>
    OPS_HOST_DEVICE void operator()(T& a, T b) const {
        a = static_cast<T>(detail::wrapping(a) * detail::wrapping(b));
    }
};

}  // namespace ops::reduce

namespace ops::detail {

/// A sum of terms. A value becomes a term once, when it is lifted; partial sums merge by adding.
template <class Term>
struct SumOf : reduce::Add {
    using Builtin = SumOf;

    template <class T>
    using State = T;

    template <class T>
    OPS_HOST_DEVICE static T Lift(T value) {
        return Term{}(value);
    }

    template <class T>
    OPS_HOST_DEVICE static T Merge(T a, T b) {
        Add{}(a, b);
        return a;
    }

    template <class T>
    OPS_HOST_DEVICE static T Lower(T total) {
        return total;
    }

    template <class T>
    OPS_HOST_DEVICE void operator()(T& a, T b) const {
        a = Merge(a, Lift(b));
    }
};

}  // namespace ops::detail

namespace ops::reduce {

/// a + b².
struct SquaredAdd : detail::SumOf<map::Square> {};

/// a + |b|, which makes the 1-norm.
struct AbsAdd : detail::SumOf<map::Abs> {};

/// The larger of a and b. Its identity is -inf, or the lowest integer.
struct Max : detail::Extreme<detail::Order<true>> {
    using Builtin = Max;

    template <class T>
    OPS_HOST_DEVICE static constexpr T GetIdentityValue() {
        return detail::lowest<T>;
    }
};

/// The smaller of a and b. Its identity is +inf, or the highest integer.
struct Min : detail::Extreme<detail::Order<false>> {
    using Builtin = Min;

    template <class T>
    OPS_HOST_DEVICE static constexpr T GetIdentityValue() {
        return detail::highest<T>;
    }
};

/// The larger of a and |b|. The lowest integer counts as the highest.
struct AMax : detail::Extreme<detail::Order<true, true>> {
    using Builtin = AMax;

    template <class T>
    using State = T;

    template <class T>
    OPS_HOST_DEVICE static constexpr T GetIdentityValue() {
        return T{0};
    }

    template <class T>
    OPS_HOST_DEVICE static T Lift(T value) {
        return detail::saturated_magnitude(value);
    }

    template <class T>
    OPS_HOST_DEVICE static T Merge(T a, T b) {
        Max{}(a, b);
        return a;
    }

    template <class T>
    OPS_HOST_DEVICE static T Lower(T largest) {
        return largest;
    }
};

}  // namespace ops::reduce
