// Floating-point arithmetic and conversions. What a GPU approximates, the host's library rounds.
#include <cmath>
#include <limits>

#include "test/emulator/alu.hpp"

namespace ops::emulator {
namespace {

template <class T>
using Limits = std::numeric_limits<T>;

f32 flushed(f32 x) { return std::abs(x) < Limits<f32>::min() ? std::copysign(0.F, x) : x; }

f32 unfused_multiply_add(f32 a, f32 b, f32 c) {
    return flushed(flushed(flushed(a) * flushed(b)) + flushed(c));
}

template <class T>
bool is_signalling(T x) {
    return std::isnan(x) && (std::bit_cast<BitsOf<T>>(x) >> (Limits<T>::digits - 2) & 1) == 0;
}

/// A NaN loses to a number. But before RDNA 4, where `IsNum` holds, a signalling NaN wins.
template <class T, bool IsMax, bool IsNum>
T extreme(T a, T b) {
    if (!IsNum && (is_signalling(a) || is_signalling(b))) return a + b;
    if (std::isnan(a)) return std::isnan(b) ? a + b : b;
    if (std::isnan(b)) return a;
    const bool is_less = a == b ? std::signbit(a) : a < b;
    return is_less == IsMax ? b : a;
}

/// The maximum and minimum of IEEE 754-2019, in which NaN wins.
template <bool IsMax>
f32 extreme_or_nan(f32 a, f32 b, f32 c) {
    constexpr auto pick = extreme<f32, IsMax, true>;
    return std::isnan(a) || std::isnan(b) || std::isnan(c) ? a + b + c : pick(pick(a, b), c);
}

template <class T, bool IsNum>
void define_extremes(Definitions& table, const std::string& type) {
    constexpr auto max = extreme<T, true, IsNum>;
    constexpr auto min = extreme<T, false, IsNum>;
    add_both<max>(table, "max_" + type);
    add_both<min>(table, "min_" + type);
    table.add("v_max3_" + type, vector<[](T a, T b, T c) { return max(max(a, b), c); }>);
    table.add("v_min3_" + type, vector<[](T a, T b, T c) { return min(min(a, b), c); }>);
    table.add("v_med3_" + type, vector<[](T a, T b, T c) {
                  const bool has_nan = std::isnan(a) || std::isnan(b) || std::isnan(c);
                  return has_nan ? min(min(a, b), c) : max(min(a, b), min(max(a, b), c));
              }>);
    table.add("v_maxmin_" + type, vector<[](T a, T b, T c) { return min(max(a, b), c); }>);
    table.add("v_minmax_" + type, vector<[](T a, T b, T c) { return max(min(a, b), c); }>);
}

/// The three instructions around the Newton steps of a division. They scale the operands so that no
/// step overflows or underflows, undo that, and supply the special values.
template <class T>
struct Division {
    using Wider = std::conditional_t<sizeof(T) == 4, double, long double>;
    static constexpr int step = sizeof(T) == 4 ? 64 : 128;
    static constexpr int far_apart = sizeof(T) == 4 ? 96 : 768;

    static int exponent(T x) {
        return static_cast<int>(std::bit_cast<BitsOf<T>>(std::abs(x)) >> (Limits<T>::digits - 1));
    }

    /// `x` is one of the other two. The flag says that the quotient changes.
    static Flagged<T> scale(T x, T denominator, T numerator) {
        if (numerator == 0 || denominator == 0) return {Limits<T>::quiet_NaN(), false};
        const auto by = [x](int power) { return std::ldexp(x, power); };
        const bool is_huge = std::abs(denominator) > 1 / Limits<T>::min();
        const bool underflows = std::abs(numerator / denominator) < Limits<T>::min();
        if (exponent(numerator) - exponent(denominator) >= far_apart) {
            return {x == denominator ? by(step) : x, true};
        }
        if (exponent(denominator) == 0) return {by(step), false};
        if (is_huge && underflows) return {x == denominator ? by(-step) : x, true};
        if (is_huge) return {by(-step), false};
        if (underflows) return {x == numerator ? by(step) : x, true};
        return {exponent(numerator) <= (sizeof(T) == 4 ? 23 : 53) ? by(step) : x, false};
    }

    static T last_step(T a, T b, T quotient, bool is_scaled) {
        if (!is_scaled) return std::fma(a, b, quotient);
        if (std::abs(quotient) >= 1) return std::ldexp(std::fma(a, b, quotient), step);
        // A subnormal result has fewer bits to round to.
        return static_cast<T>(std::ldexp(std::fma(Wider{a}, Wider{b}, Wider{quotient}), -step));
    }

    static T fix_up(T quotient, T denominator, T numerator) {
        const auto is_special = [](T x) { return x == 0 || !std::isfinite(x); };
        if (is_special(denominator) || is_special(numerator)) return numerator / denominator;
        const int least = Limits<T>::min_exponent - Limits<T>::digits - 1;
        if (exponent(numerator) - exponent(denominator) < least) quotient = 0;
        if (std::isnan(quotient)) quotient = Limits<T>::infinity();
        const bool is_negative = std::signbit(numerator) != std::signbit(denominator);
        return is_negative ? -std::abs(quotient) : std::abs(quotient);
    }
};

template <class Integer, class T>
Integer saturated(T x) {
    if (std::isnan(x)) return 0;
    return static_cast<Integer>(std::clamp<f64>(x, Limits<Integer>::min(), Limits<Integer>::max()));
}

template <class T>
void define_arithmetic(Definitions& table, const std::string& type) {
    add_both<[](T a, T b) { return a + b; }>(table, "add_" + type);
    add_both<[](T a, T b) { return a - b; }>(table, "sub_" + type);
    add_both<[](T a, T b) { return b - a; }>(table, "subrev_" + type);
    add_both<[](T a, T b) { return a * b; }>(table, "mul_" + type);
    for (const char* name : {"fma_", "fmac_", "fmaak_", "fmamk_"}) {
        add_both<[](T a, T b, T c) { return std::fma(a, b, c); }>(table, name + type);
    }
    add_both<[](T a) { return std::trunc(a); }>(table, "trunc_" + type);
    add_both<[](T a) { return std::floor(a); }>(table, "floor_" + type);
    add_both<[](T a) { return std::ceil(a); }>(table, "ceil_" + type);
    add_both<[](T a) { return std::nearbyint(a); }>(table, "rndne_" + type);
    add_both<[](i32 a) { return static_cast<T>(a); }>(table, "cvt_" + type + "_i32");
    add_both<[](u32 a) { return static_cast<T>(a); }>(table, "cvt_" + type + "_u32");
    add_both<saturated<i32, T>>(table, "cvt_i32_" + type);
    add_both<saturated<u32, T>>(table, "cvt_u32_" + type);
    table.add("v_ldexp_" + type, vector<[](T a, i32 n) { return std::ldexp(a, n); }>);
    table.add("v_frexp_mant_" + type, vector<[](T a) {
                  int power = 0;
                  return std::frexp(a, &power);
              }>);
    table.add("v_frexp_exp_i32_" + type,
              vector<[](T a) { return a != 0 && std::isfinite(a) ? std::ilogb(a) + 1 : 0; }>);
    table.add("v_div_scale_" + type, vector<Division<T>::scale>);
    table.add("v_div_fmas_" + type, vector<Division<T>::last_step>);
    table.add("v_div_fixup_" + type, vector<Division<T>::fix_up>);
    define_extremes<T, false>(table, type);
    define_extremes<T, true>(table, "num_" + type);
}

/// These take a subnormal argument or result for zero.
template <auto Function>
void add_approximation(Definitions& table, std::string_view names) {
    constexpr auto flushing = [](f32 x) { return flushed(Function(flushed(x))); };
    table.add(names, vector<flushing>, "v_");
    table.add(names, scalar<flushing>, "v_s_");
}

/// Each source is an f16 or an f32, as wide as its field.
template <class Result>
constexpr Definition mixed_fma{
    [](Wave& wave, const Instruction& instruction) {
        const auto read = [&](const Operand& operand) {
            return operand.bits == 32 ? copy_of<f32>(Source<f32>(wave, operand))
                                      : copy_of<f32>(Source<f16>(wave, operand));
        };
        Alu<[](f32 a, f32 b, f32 c) { return static_cast<Result>(std::fma(a, b, c)); }>::compute(
            wave, instruction, read(instruction.operands[1]), read(instruction.operands[2]),
            read(instruction.operands[3]));
    },
    Definition::mixed,
    true,
    sizeof(Result) == 2,
};

u32 pack(f16 low, f16 high) {
    return std::bit_cast<u16>(low) | u32{std::bit_cast<u16>(high)} << 16;
}

/// To nearest even. A NaN stays one, and turns quiet.
u32 to_bfloat16(f32 x) {
    const auto bits = std::bit_cast<u32>(x);
    const u32 kept = bits >> 16, dropped = bits & 0xffff;
    if (std::isnan(x)) return kept | 0x40;
    return kept + (dropped > 0x8000 || (dropped == 0x8000 && kept % 2 == 1) ? 1 : 0);
}

void define_halves(Definitions& table) {
    add_both<[](f32 a) { return static_cast<f16>(a); }>(table, "cvt_f16_f32");
    add_both<[](f16 a) { return static_cast<f32>(a); }>(table, "cvt_f32_f16");
    add_both<[](f16 a, f16 b) { return static_cast<f16>(a + b); }>(table, "add_f16");
    add_both<[](f16 a, f16 b) { return static_cast<f16>(a - b); }>(table, "sub_f16");
    add_both<[](f16 a, f16 b) { return static_cast<f16>(a * b); }>(table, "mul_f16");
    table.add("v_pack_b32_f16", vector<pack>);
    table.add("v_cvt_pk_f16_f32",
              vector<[](f32 a, f32 b) { return pack(static_cast<f16>(a), static_cast<f16>(b)); }>);
    table.add("v_cvt_pk_bf16_f32",
              vector<[](f32 a, f32 b) { return to_bfloat16(a) | to_bfloat16(b) << 16; }>);
    table.add("v_fma_mix_f32", mixed_fma<f32>);
    table.add("v_fma_mixlo_f16 v_fma_mixhi_f16", mixed_fma<f16>);
}

}  // namespace

void define_floats(Definitions& table) {
    define_arithmetic<f32>(table, "f32");
    define_arithmetic<f64>(table, "f64");
    define_halves(table);
    table.add("v_maximum3_f32", vector<extreme_or_nan<true>>);
    table.add("v_minimum3_f32", vector<extreme_or_nan<false>>);
    table.add("v_mac_f32 v_mad_f32 v_madak_f32 v_madmk_f32", vector<unfused_multiply_add>);
    table.add("v_cvt_f32_f64", vector<[](f64 a) { return static_cast<f32>(a); }>);
    table.add("v_cvt_f64_f32", vector<[](f32 a) { return static_cast<f64>(a); }>);
    table.add("v_cvt_f32_ubyte0", vector<[](u32 a) { return static_cast<f32>(a & 255); }>);
    table.add("v_rcp_f64", vector<[](f64 a) { return 1 / a; }>);
    table.add("v_rsq_f64", vector<[](f64 a) { return 1 / std::sqrt(a); }>);
    add_approximation<[](f32 a) { return 1 / a; }>(table, "rcp_f32 rcp_iflag_f32");
    add_approximation<[](f32 a) { return std::sqrt(a); }>(table, "sqrt_f32");
    add_approximation<[](f32 a) { return std::exp2(a); }>(table, "exp_f32");
    add_approximation<[](f32 a) { return std::log2(a); }>(table, "log_f32");
}

}  // namespace ops::emulator
