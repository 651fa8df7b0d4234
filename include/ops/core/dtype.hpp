// Element types: their run-time names, their accumulators, and conversions between them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "ops/backend/float16.hpp"
#include "ops/core/types.h"

namespace ops {

namespace detail {

template <class T>
inline constexpr bool is_float16 = is_half<T> || is_bfloat16<T>;

template <class T, std::size_t Bytes>
inline constexpr bool is_integer_of =
    std::is_integral_v<T> && std::is_signed_v<T> && sizeof(T) == Bytes;

template <class T>
constexpr ops_dtype find_dtype() {
    if constexpr (is_half<T>) {
        return OPS_F16;
    } else if constexpr (is_bfloat16<T>) {
        return OPS_BF16;
    } else if constexpr (is_any_of<T, float, double>) {
        return sizeof(T) == 4 ? OPS_F32 : OPS_F64;
    } else if constexpr (is_integer_of<T, 1>) {
        return OPS_I8;
    } else {
        static_assert(is_integer_of<T, 4> || is_integer_of<T, 8>,
                      "elements are f32, f16, bf16, f64, i8, i32 or i64");
        return sizeof(T) == 4 ? OPS_I32 : OPS_I64;
    }
}

/// The type that kernels use for `T`: one per dtype, whatever the platform calls it.
template <class T>
using element_t = std::tuple_element_t<
    find_dtype<std::remove_cv_t<T>>(),
    std::tuple<float, half, bfloat16, double, std::int8_t, std::int32_t, std::int64_t>>;

// Variables, because device code may not call the functions of std::numeric_limits.
template <class T>
inline constexpr T highest =
    std::numeric_limits<T>::has_infinity ? std::numeric_limits<T>::infinity()
                                         : std::numeric_limits<T>::max();
template <class T>
inline constexpr T lowest =
    std::numeric_limits<T>::has_infinity ? T(-highest<T>) : std::numeric_limits<T>::lowest();

}  // namespace detail

/// The dtype of the element type `T`, which may be const, and may be the platform's own half or
/// bfloat16.
template <class T>
inline constexpr ops_dtype dtype_of = detail::find_dtype<std::remove_cv_t<T>>();

/// The type in which elements of `T` are combined: f32 for 16-bit floats, i32 for i8, else `T`.
template <class T>
using accumulator_t =
    std::conditional_t<detail::is_float16<T>, float,
                       std::conditional_t<detail::is_integer_of<T, 1>, std::int32_t, T>>;

/// The short name of a dtype, such as "bf16".
constexpr std::string_view dtype_name(ops_dtype dtype) {
    constexpr std::string_view names[] = {"f32", "f16", "bf16", "f64", "i8", "i32", "i64"};
    return dtype >= OPS_F32 && dtype <= OPS_I64 ? names[dtype] : "unknown";
}

/// The bytes in one element of a dtype.
constexpr int dtype_size(ops_dtype dtype) {
    constexpr int sizes[] = {4, 2, 2, 8, 1, 4, 8};
    return sizes[dtype];
}

/// `static_cast` that also knows the 16-bit floats, which it converts by way of f32.
template <class To, class From>
OPS_HOST_DEVICE To convert(From value) {
    if constexpr (detail::is_float16<From>) {
        return convert<To>(detail::unpack<From>(detail::bit_cast<std::uint16_t>(value), 0));
    } else if constexpr (detail::is_float16<To>) {
        const std::uint32_t pair = detail::pack<To>(static_cast<float>(value), 0.0F);
        return detail::bit_cast<To>(static_cast<std::uint16_t>(pair));
    } else {
        return static_cast<To>(value);
    }
}

}  // namespace ops
