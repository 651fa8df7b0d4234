// The 16-bit floats as kernels store them, and their conversions to and from f32.
#pragma once

#include <cstdint>
#include <type_traits>

#include "ops/backend/platform.hpp"

#if defined(OPS_BACKEND_CUDA)
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#elif defined(OPS_BACKEND_HIP)
// Declared rather than included: not every ROCm release has all three.
struct __half;  // NOLINT(bugprone-reserved-identifier)
struct hip_bfloat16;
struct __hip_bfloat16;  // NOLINT(bugprone-reserved-identifier)
#endif

namespace ops {

/// The bits of an IEEE binary16 value. Tensors may use the platform's own half type instead;
/// `ops::convert` turns either this or `bfloat16` into a number and back.
struct half {
    std::uint16_t bits;
};

/// The bits of a bfloat16 value. Tensors may use the platform's own bfloat16 type instead.
struct bfloat16 {
    std::uint16_t bits;
};

namespace detail {

template <class T, class... Choices>
inline constexpr bool is_any_of = (std::is_same_v<T, Choices> || ...);

#if defined(OPS_BACKEND_CUDA)
template <class T>
inline constexpr bool is_half = is_any_of<T, half, ::__half>;
template <class T>
inline constexpr bool is_bfloat16 = is_any_of<T, bfloat16, ::__nv_bfloat16>;
#elif defined(OPS_BACKEND_HIP)
template <class T>
inline constexpr bool is_half = is_any_of<T, half, _Float16, ::__half>;
template <class T>
inline constexpr bool is_bfloat16 = is_any_of<T, bfloat16, ::hip_bfloat16, ::__hip_bfloat16>;
#else
template <class T>
inline constexpr bool is_half = is_any_of<T, half, _Float16>;
template <class T>
inline constexpr bool is_bfloat16 = is_any_of<T, bfloat16>;
#endif

/// `std::bit_cast` for device code.
template <class To, class From>
OPS_HOST_DEVICE To bit_cast(const From& from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    __builtin_memcpy(static_cast<void*>(&to), &from, sizeof(To));
    return to;
}

/// The value of the low (`which` = 0) or high (1) half of a pair of `T`.
template <class T>
OPS_HOST_DEVICE float unpack(std::uint32_t pair, int which) {
    if constexpr (is_bfloat16<T>) {
        return bit_cast<float>(which == 0 ? pair << 16 : pair & 0xffff0000U);
    } else {
#if defined(OPS_BACKEND_CUDA)
        const auto both = bit_cast<::__half2>(pair);
        return which == 0 ? __low2float(both) : __high2float(both);
#else
        return static_cast<float>(
            bit_cast<_Float16>(static_cast<std::uint16_t>(pair >> (16 * which))));
#endif
    }
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
inline constexpr bool compares_pairs = true;

/// The larger of each half, or NaN, in one instruction. Only a platform that `compares_pairs` has
/// it.
template <class T>
OPS_DEVICE std::uint32_t max_of_pairs(std::uint32_t a, std::uint32_t b) {
    if constexpr (is_bfloat16<T>) {
        asm("max.NaN.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    } else {
        asm("max.NaN.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    }
    return a;
}
#else
inline constexpr bool compares_pairs = false;

template <class T>
std::uint32_t max_of_pairs(std::uint32_t a, std::uint32_t b) = delete;
#endif

#if !defined(OPS_BACKEND_CUDA)
OPS_HOST_DEVICE std::uint32_t pack_bfloat16(float low, float high) {
#if defined(__gfx950__)
    using Floats = float __attribute__((ext_vector_type(2)));
    using Halves = __bf16 __attribute__((ext_vector_type(2)));
    return bit_cast<std::uint32_t>(__builtin_convertvector(Floats{low, high}, Halves));
#else
    const auto in_upper_half = [](float value) {
        const auto bits = bit_cast<std::uint32_t>(value);
        return __builtin_isnan(value) ? 0x7fff0000U : bits + 0x7fffU + (bits >> 16 & 1U);
    };
#if defined(__HIP_DEVICE_COMPILE__)
    if (!__builtin_constant_p(high)) {
        return __builtin_amdgcn_perm(in_upper_half(high), in_upper_half(low), 0x07060302);
    }
#endif
    return in_upper_half(low) >> 16 | (in_upper_half(high) & 0xffff0000U);
#endif
}
#endif

/// Rounds two values to `T`, to nearest even, and returns them as a pair.
template <class T>
OPS_HOST_DEVICE std::uint32_t pack(float low, float high) {
#if defined(OPS_BACKEND_CUDA)
    if constexpr (is_bfloat16<T>) {
        return bit_cast<std::uint32_t>(__floats2bfloat162_rn(low, high));
    } else {
        return bit_cast<std::uint32_t>(__floats2half2_rn(low, high));
    }
#else
    if constexpr (is_bfloat16<T>) {
        return pack_bfloat16(low, high);
    } else {
        const auto round = [](float value) -> std::uint32_t {
            return bit_cast<std::uint16_t>(static_cast<_Float16>(value));
        };
        return round(low) | round(high) << 16;
    }
#endif
}

}  // namespace detail
}  // namespace ops
