// Index arithmetic.
#pragma once

#include <bit>
#include <cstdint>

#include "ops/backend/math.hpp"

namespace ops::detail {

/// ⌈a / b⌉ for a ≥ 0 and b > 0.
template <class T>
OPS_HOST_DEVICE constexpr T ceil_div(T a, T b) {
    return (a + b - 1) / b;
}

/// `value` limited to [0, limit].
template <class T>
OPS_HOST_DEVICE int clamp_count(T value, int limit) {
    return value < 0 ? 0 : value < limit ? static_cast<int>(value) : limit;
}

/// The bits that hold the numbers below `count`.
inline int log2_ceil(std::int64_t count) {
    return count <= 1 ? 0 : static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count - 1)));
}

/// The least power of two that is not below `count`, or else not below `most`.
inline int power_of_two_for(std::int64_t count, int most) {
    return 1 << log2_ceil(clamp_count(count, most));
}

/// A divisor fixed on the host, by which a kernel divides with a multiply and a shift. The divisor
/// and the dividends are below 2^31.
class Divisor {
  public:
    Divisor() = default;
    explicit Divisor(std::int64_t divisor)
        : value_(static_cast<int>(divisor)),
          shift_(log2_ceil(divisor)),
          // The low 32 bits of ⌊2^(32 + shift) / divisor⌋ + 1; `divide` adds the top bit's part.
          magic_(static_cast<std::uint32_t>(
              (((std::int64_t{1} << shift_) - divisor) << 32) / divisor + 1)) {}

    OPS_HOST_DEVICE int value() const { return value_; }

    OPS_HOST_DEVICE int divide(int dividend) const {
        const auto n = static_cast<std::uint32_t>(dividend);
        return static_cast<int>((multiply_high(n, magic_) + n) >> shift_);
    }

    OPS_HOST_DEVICE int remainder(int dividend) const {
        return dividend - divide(dividend) * value_;
    }

    OPS_DEVICE auto preload(auto load) const { return load(value_, shift_, magic_); }

  private:
    int value_ = 1;
    int shift_ = 0;
    std::uint32_t magic_ = 1;
};

}  // namespace ops::detail
