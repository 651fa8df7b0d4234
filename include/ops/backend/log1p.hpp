// ln(1 + t) in f64, for t ≥ 0. In a large kernel clang may leave AMD's library function as a call,
// which takes registers and a stack, so there it is the series of 2 · atanh(f / (2 + f)).
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "ops/backend/float16.hpp"

namespace ops::detail {

OPS_HOST_DEVICE double inlined_log1p(double t) {
#if defined(__HIP_DEVICE_COMPILE__)
    // 1 + t = (1 + f) · 2^exponent, with 1 + f from √½ to √2.
    const auto biased = bit_cast<std::uint64_t>((1 + t) * std::numbers::sqrt2) >> 52;
    const int exponent = static_cast<int>(biased) - 1023;
    const double f = exponent == 0 ? t : (1 + t) * bit_cast<double>((2046 - biased) << 52) - 1;
    const double s = f / (2 + f);
    double series = 0;
    OPS_UNROLL
    for (int power = 23; power > 1; power -= 2) series = (series + 2.0 / power) * (s * s);
    return exponent * std::numbers::ln2 + (f - s * (f - series));
#else
    return ::log1p(t);
#endif
}

}  // namespace ops::detail
