// Arithmetic that a GPU does in one instruction. The f32 forms are good to about two units in the
// last place and may flush subnormal results to zero.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>

#include "ops/backend/platform.hpp"

namespace ops::detail {

OPS_HOST_DEVICE float fast_exp2(float x) {
#if defined(__CUDA_ARCH__)
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
#elif defined(__HIP_DEVICE_COMPILE__)
    return __builtin_amdgcn_exp2f(x);
#else
    return __builtin_exp2f(x);
#endif
}

/// Near 1 the error is absolute, about 2^-22.
OPS_HOST_DEVICE float fast_log2(float x) {
#if defined(__CUDA_ARCH__)
    asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
#elif defined(__HIP_DEVICE_COMPILE__)
    return __builtin_amdgcn_logf(x);
#else
    return __builtin_log2f(x);
#endif
}

OPS_HOST_DEVICE float reciprocal(float x) {
#if defined(__CUDA_ARCH__)
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
#elif defined(__HIP_DEVICE_COMPILE__)
    return __builtin_amdgcn_rcpf(x);
#else
    return 1.0F / x;
#endif
}

OPS_HOST_DEVICE double reciprocal(double x) { return 1.0 / x; }

/// 1 / √x, of a normal number.
OPS_HOST_DEVICE float reciprocal_root(float x) {
#if defined(__CUDA_ARCH__)
    asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
#else
    return reciprocal(std::sqrt(x));
#endif
}

OPS_HOST_DEVICE double reciprocal_root(double x) { return 1.0 / std::sqrt(x); }

/// a · b + c as one step that the compiler does not take apart.
OPS_HOST_DEVICE float fused(float a, float b, float c) {
#if defined(__CUDA_ARCH__)
    return __fmaf_rn(a, b, c);
#else
    return a * b + c;
#endif
}

/// a / b, where both and the result are normal numbers. It is exact if the quotient can be.
template <class T>
OPS_HOST_DEVICE T quotient(T a, T b) {
#if defined(__CUDA_ARCH__)
    if constexpr (sizeof(T) == sizeof(float)) {
        const T estimate = a * reciprocal(b);
        return fused(fused(-estimate, b, a), reciprocal(b), estimate);
    }
#endif
    return a / b;
}

/// Keeps AMD's compiler from moving instructions across this point. It does nothing at run time.
OPS_HOST_DEVICE void scheduling_barrier() {
#if defined(__HIP_DEVICE_COMPILE__)
    __builtin_amdgcn_sched_barrier(0);
#endif
}

/// `x` limited to [0, 1]; NaN gives 0. On a GPU it is a modifier of an add or a multiply.
template <class T>
OPS_HOST_DEVICE T saturate(T x) {
#if defined(__CUDA_ARCH__)
    if constexpr (sizeof(T) == sizeof(float)) return __saturatef(x);
#endif
    return std::fmin(std::fmax(x, T{0}), T{1});
}

template <class T>
OPS_HOST_DEVICE bool is_nan(T x) {
    return x != x;  // NOLINT(misc-redundant-expression)
}

/// The larger value, or NaN if either is NaN.
template <class T>
OPS_HOST_DEVICE T max_or_nan(T a, T b) {
    return a > b || is_nan(a) ? a : b;
}

/// The smaller value, or NaN if either is NaN.
template <class T>
OPS_HOST_DEVICE T min_or_nan(T a, T b) {
    return a < b || is_nan(a) ? a : b;
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
template <>
OPS_HOST_DEVICE float max_or_nan(float a, float b) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

template <>
OPS_HOST_DEVICE float min_or_nan(float a, float b) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
#elif defined(__gfx950__)
template <>
OPS_HOST_DEVICE float max_or_nan(float a, float b) {
    return __builtin_elementwise_maximum(a, b);
}

template <>
OPS_HOST_DEVICE float min_or_nan(float a, float b) {
    return __builtin_elementwise_minimum(a, b);
}
#endif

/// `max_or_nan` of the values that it takes.
template <class T>
struct RunningMax {
    T max;

    OPS_HOST_DEVICE void take(T value) { max = max_or_nan(max, value); }
    OPS_HOST_DEVICE T value() const { return max; }
};

#if defined(__HIP_DEVICE_COMPILE__) && !defined(__gfx950__)
/// Where the maximum drops NaN, it takes half the instructions to find NaN by a sum of squares.
template <>
struct RunningMax<float> {
    float max;
    float squares = max * max;

    OPS_HOST_DEVICE void take(float value) {
        max = __builtin_fmaxf(max, value);
        squares = __builtin_fmaf(value, value, squares);
    }
    OPS_HOST_DEVICE float value() const { return is_nan(squares) ? squares : max; }
};
#endif

/// (`word` & `mask`) ^ `flip`. Left to itself, nvcc spends an instruction on each constant.
template <class Word>
OPS_HOST_DEVICE Word mask_and_flip(Word word, Word mask, Word flip) {
    return (word & mask) ^ flip;
}

#if defined(__CUDA_ARCH__)
template <>
OPS_HOST_DEVICE std::uint32_t mask_and_flip(std::uint32_t word, std::uint32_t mask,
                                            std::uint32_t flip) {
    asm("lop3.b32 %0, %0, %1, %2, 0x6a;" : "+r"(word) : "r"(mask), "r"(flip));
    return word;
}
#endif

/// The upper half of the 64-bit product.
OPS_HOST_DEVICE std::uint32_t multiply_high(std::uint32_t a, std::uint32_t b) {
#if defined(__CUDA_ARCH__)
    return __umulhi(a, b);
#else
    return static_cast<std::uint32_t>(std::uint64_t{a} * b >> 32);
#endif
}

/// The number of bits that are set.
OPS_HOST_DEVICE int count_bits(std::uint32_t word) {
#if defined(__CUDA_ARCH__)
    return __popc(word);
#else
    return __builtin_popcount(word);
#endif
}

/// The position of the highest bit that is set. There must be one.
OPS_HOST_DEVICE int highest_bit(std::uint32_t word) {
#if defined(__CUDA_ARCH__)
    return 31 - __clz(static_cast<int>(word));
#else
    return 31 - __builtin_clz(word);
#endif
}

/// The position of the lowest bit that is set. There must be one.
OPS_HOST_DEVICE int lowest_bit(std::uint32_t word) {
#if defined(__CUDA_ARCH__)
    return __ffs(static_cast<int>(word)) - 1;
#else
    return __builtin_ctz(word);
#endif
}

/// Both for 64 bits.
template <std::same_as<std::uint64_t> Wide>
OPS_HOST_DEVICE int highest_bit(Wide bits) {
    const auto high = static_cast<std::uint32_t>(bits >> 32);
    return highest_bit(high != 0 ? high : static_cast<std::uint32_t>(bits)) + (high != 0 ? 32 : 0);
}

template <std::same_as<std::uint64_t> Wide>
OPS_HOST_DEVICE int lowest_bit(Wide bits) {
    const auto low = static_cast<std::uint32_t>(bits);
    return lowest_bit(low != 0 ? low : static_cast<std::uint32_t>(bits >> 32)) +
           (low != 0 ? 0 : 32);
}

OPS_HOST_DEVICE std::uint32_t reverse_bits(std::uint32_t word) {
#if defined(__CUDA_ARCH__)
    return __brev(word);
#else
    word = (word & 0x55555555U) << 1 | (word >> 1 & 0x55555555U);
    word = (word & 0x33333333U) << 2 | (word >> 2 & 0x33333333U);
    word = (word & 0x0f0f0f0fU) << 4 | (word >> 4 & 0x0f0f0f0fU);
    word = (word & 0x00ff00ffU) << 8 | (word >> 8 & 0x00ff00ffU);
    return word << 16 | word >> 16;
#endif
}

}  // namespace ops::detail
