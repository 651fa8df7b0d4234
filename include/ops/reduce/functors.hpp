// Sums, products and extremes. NaN propagates, integers wrap, and identities are true identities.
#pragma once

#include <type_traits>

#include "ops/backend/math.hpp"
#include "ops/reduce/in_memory_operation.hpp"

namespace ops::detail {

/// `value` in a type whose arithmetic wraps.
template <class T>
OPS_HOST_DEVICE constexpr auto wrapping(T value) {
    if constexpr (std::is_integral_v<T>) {
        return static_cast<std::make_unsigned_t<decltype(+value)>>(value);
    } else {
        return value;
    }
}

template <class T>
OPS_HOST_DEVICE constexpr T magnitude(T value) {
    return value <= T{0} ? static_cast<T>(wrapping(T{0}) - wrapping(value)) : value;
}

struct SetOnly {
    OPS_HOST_DEVICE static constexpr bool IsCompatibleInMemoryDataOperation(
        InMemoryDataOperationEnum operation) {
        return operation == InMemoryDataOperationEnum::Set;
    }
};

/// Keeps `a` unless `Order::beats(b, a)`, so the first tie stays, and so does the first NaN.
template <class Order>
struct Extreme : SetOnly {
    template <class T>
    OPS_HOST_DEVICE void operator()(T& a, T b, bool& changed) const {
        b = Order::key(b);
        if (Order::beats(b, a) || (is_nan(b) && !is_nan(a))) {
            a = b;
            changed = true;
        }
    }

    template <class T>
    OPS_HOST_DEVICE void operator()(T& a, T b) const {
        bool changed = false;
        (*this)(a, b, changed);
    }
};

template <bool Largest, bool Absolute = false>
struct Order {
    template <class T>
    OPS_HOST_DEVICE static T key(T value) {
        return Absolute ? magnitude(value) : value;
    }

    template <class T>
    OPS_HOST_DEVICE static bool beats(T b, T a) {
        return Largest ? b > a : b < a;
    }
};

}  // namespace ops::detail

namespace ops::reduce {

/// a + b.
struct Add {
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
    template <class T>
    OPS_HOST_DEVICE static constexpr T GetIdentityValue() {
        return T{1};
    }

    template <class T>
    OPS_HOST_DEVICE void operator()(T& a, T b) const {
        a = static_cast<T>(detail::wrapping(a) * detail::wrapping(b));
    }
};

/// a + b². A value is squared once, when it is lifted; partial sums merge by adding.
struct SquaredAdd : Add {
    template <class T>
    using State = T;

    template <class T>
    OPS_HOST_DEVICE static T Lift(T value) {
        Mul{}(value, value);
        return value;
    }

    template <class T>
    OPS_HOST_DEVICE static T Merge(T a, T b) {
        Add{}(a, b);
        return a;
    }

    template <class T>
    OPS_HOST_DEVICE static T Lower(T sum) {
        return sum;
    }

    template <class T>
    OPS_HOST_DEVICE void operator()(T& a, T b) const {
        a = Merge(a, Lift(b));
    }
};

/// The larger of a and b. Its identity is -inf, or the lowest integer.
struct Max : detail::Extreme<detail::Order<true>> {
    template <class T>
    OPS_HOST_DEVICE static constexpr T GetIdentityValue() {
        return detail::lowest<T>;
    }
};

/// The smaller of a and b. Its identity is +inf, or the highest integer.
struct Min : detail::Extreme<detail::Order<false>> {
    template <class T>
    OPS_HOST_DEVICE static constexpr T GetIdentityValue() {
        return detail::highest<T>;
    }
};

/// The larger of a and |b|. The lowest integer has no absolute value and counts as 0.
struct AMax : detail::Extreme<detail::Order<true, true>> {
    template <class T>
    using State = T;

    template <class T>
    OPS_HOST_DEVICE static constexpr T GetIdentityValue() {
        return T{0};
    }

    template <class T>
    OPS_HOST_DEVICE static T Lift(T value) {
        return Merge(T{0}, detail::magnitude(value));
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
