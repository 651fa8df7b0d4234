// Reproducible sums by integer atomics in shared memory, whose results do not depend on order. A
// first pass over the terms takes each bin's *peak* by an atomic maximum. A second adds them as
// 64-bit fixed-point numbers, on the scale of that peak.
//
// A *format* says how, for a monoid `M` of f32:
//
//   peak_of(value)          a word above 0, or 0 for a value that counts for nothing
//   quantise(value, peak)   the fixed-point term
//   state_of(sum, peak)     the state of `M`
#pragma once

#include <cmath>
#include <cstdint>

#include "ops/backend/atomics.hpp"
#include "ops/reduce/log_add_exp.hpp"
#include "ops/reduce/monoid.hpp"
#include "ops/segment/kernel/runs.hpp"

namespace ops::detail {

/// A term is below 2^41 and is rounded to the nearest integer. So fewer than this many cannot
/// overflow, and are off by at most 2^-19 of the largest.
inline constexpr int max_fixed_point_terms = 1 << 22;

struct FixedPointSum {
    using M = reduce::Monoid<reduce::Add, float>;
    static constexpr bool reduces_runs = true;  // a run of values has a value

    static constexpr int fraction_bits = 40;
    static constexpr float unit = 0x1p-40F;

    /// The sign becomes the lowest bit. So the order is by magnitude, then +inf, -inf and NaN.
    OPS_DEVICE static std::uint32_t peak_of(float value) {
        const auto bits = bit_cast<std::uint32_t>(value);
        return bits << 1 | bits >> 31;
    }

    /// Under an infinite peak it only counts the terms that are +inf.
    OPS_DEVICE static std::int64_t quantise(float value, std::uint32_t peak) {
        const auto inverse = bit_cast<float>((255 - exponent_of(peak)) << 23);  // twice that of 2^e
        const float finite = value * inverse * (0.5F / unit);
        return std::llrint(peak < infinity ? finite : peak_of(value) == infinity ? 1.0F : 0.0F);
    }

    OPS_DEVICE static float state_of(std::int64_t sum, std::uint32_t peak) {
        if (peak < infinity) {
            return static_cast<float>(sum) * unit * bit_cast<float>(exponent_of(peak) << 23);
        }
        const bool has_both_signs = peak != infinity && sum != 0;
        return bit_cast<float>(has_both_signs ? ~0U >> 1 : peak >> 1 | peak << 31);
    }

  private:
    static constexpr std::uint32_t infinity = 0xffU << 24;

    /// The biased exponent. Subnormals have that of the smallest normal number.
    OPS_DEVICE static int exponent_of(std::uint32_t peak) {
        const auto field = static_cast<int>(peak >> 24);
        return field > 1 ? field : 1;
    }
};

/// The peak is the maximum, and the terms are exp(value - maximum).
struct FixedPointLogSumExp {
    using M = reduce::Monoid<reduce::LogAddExp, float>;
    static constexpr bool reduces_runs = false;

    /// The bits of a radix sort's key, with every NaN highest.
    OPS_DEVICE static std::uint32_t peak_of(float value) {
        const auto bits = bit_cast<std::uint32_t>(value);
        return is_nan(value) ? ~0U : (bits & sign) != 0 ? ~bits : bits | sign;
    }

    OPS_DEVICE static std::int64_t quantise(float value, std::uint32_t peak) {
        const float max = max_of(peak);
        return std::llrint((value == max ? 1 : decay(value, max)) * (1 / FixedPointSum::unit));
    }

    OPS_DEVICE static M::State state_of(std::int64_t sum, std::uint32_t peak) {
        if (peak == 0) return M::identity();
        const std::int64_t tail = sum - (std::int64_t{1} << FixedPointSum::fraction_bits);
        return {max_of(peak), static_cast<float>(tail) * FixedPointSum::unit};
    }

  private:
    static constexpr std::uint32_t sign = 1U << 31;

    OPS_DEVICE static float max_of(std::uint32_t peak) {
        return bit_cast<float>((peak & sign) != 0 ? peak ^ sign : ~peak);
    }
};

enum class FixedPointPass { peaks, sums };

/// The bins of a block. Barriers must part `clear`, the two passes and `state_of`.
template <class Format, int Capacity>
class FixedPointBins {
  public:
    OPS_DEVICE void clear(int bin) { peaks_[bin] = lows_[bin] = highs_[bin] = 0; }

    /// The keys are bins.
    template <int Items>
    OPS_DEVICE void accumulate(FixedPointPass pass, const KeyedItems<int, float, Items>& terms) {
        if (pass == FixedPointPass::peaks) {
            raise(terms);
        } else {
            add(terms);
        }
    }

    OPS_DEVICE typename Format::M::State state_of(int bin) const {
        const std::uint64_t sum = std::uint64_t{highs_[bin]} << 32 | lows_[bin];
        return Format::state_of(static_cast<std::int64_t>(sum), peaks_[bin]);
    }

  private:
    template <int Items>
    OPS_DEVICE void raise(const KeyedItems<int, float, Items>& terms) {
        KeyedItems<int, std::uint32_t, Items> runs{terms.keys, generate_array<Items>([&](int d) {
                                                       return Format::peak_of(terms.values[d]);
                                                   })};
        runs.reduce_runs([](std::uint32_t a, std::uint32_t b) { return a > b ? a : b; });
        OPS_UNROLL
        for (int d = 0; d < Items; ++d) {
            if (runs.keys[d] >= 0) max_atomic(&peaks_[runs.keys[d]], runs.values[d]);
        }
    }

    /// Only 32-bit atomics are native in shared memory, so a sum is two words and a carry.
    template <int Items>
    OPS_DEVICE void add(const KeyedItems<int, float, Items>& terms) {
        KeyedItems<int, std::int64_t, Items> runs{
            terms.keys, generate_array<Items>([&](int d) {
                const int bin = terms.keys[d];
                return Format::quantise(bin >= 0 ? terms.values[d] : 0, peaks_[bin >= 0 ? bin : 0]);
            })};
        runs.reduce_runs([](std::int64_t a, std::int64_t b) { return a + b; });
        OPS_UNROLL
        for (int d = 0; d < Items; ++d) {
            const int bin = runs.keys[d];
            if (bin < 0) continue;
            const auto term = static_cast<std::uint64_t>(runs.values[d]);
            const std::uint32_t before = add_atomic(&lows_[bin], static_cast<std::uint32_t>(term));
            add_atomic(&highs_[bin], static_cast<std::uint32_t>((term + before) >> 32));
        }
    }

    Array<std::uint32_t, Capacity> peaks_, lows_, highs_;
};

}  // namespace ops::detail
