// Element maps: functions of one value, applied before or after a reduction.
#pragma once

#include <cmath>
#include <type_traits>

#include "ops/backend/platform.hpp"

namespace ops {

namespace detail {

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
OPS_HOST_DEVICE T magnitude(T value) {
    if constexpr (std::is_floating_point_v<T>) {
        return std::fabs(value);
    } else {
        return value < 0 ? static_cast<T>(wrapping(T{0}) - wrapping(value)) : value;
    }
}

}  // namespace detail

namespace map {

/// x.
struct PassThrough {
    template <class T>
    OPS_HOST_DEVICE T operator()(T x) const {
        return x;
    }
};

/// |x|. The lowest integer has no absolute value and stays as it is.
struct Abs {
    template <class T>
    OPS_HOST_DEVICE T operator()(T x) const {
        return detail::magnitude(x);
    }
};

/// x². Integers wrap.
struct Square {
    template <class T>
    OPS_HOST_DEVICE T operator()(T x) const {
        return static_cast<T>(detail::wrapping(x) * detail::wrapping(x));
    }
};

/// √x.
struct Sqrt {
    template <class T>
    OPS_HOST_DEVICE T operator()(T x) const {
        static_assert(std::is_floating_point_v<T>, "Sqrt needs a floating-point type");
        return std::sqrt(x);
    }
};

/// x / `divisor`. After a sum it makes a mean.
struct Divide {
    double divisor = 1;

    template <class T>
    OPS_HOST_DEVICE T operator()(T x) const {
        static_assert(std::is_floating_point_v<T>, "Divide needs a floating-point type");
        return x / static_cast<T>(divisor);
    }
};

}  // namespace map

/// The maps of a reduction: `before` is applied to each element, and `after` to each result. Both
/// take and return the accumulator type. They may hold data, which is copied to the device.
template <class Before = map::PassThrough, class After = map::PassThrough>
struct Maps {
    Maps() = default;
    constexpr explicit Maps(Before of_elements, After of_results = {})
        : before(of_elements), after(of_results) {}

    Before before;
    After after;
};

}  // namespace ops
