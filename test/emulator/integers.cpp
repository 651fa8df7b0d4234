// Moves, bit operations and integer arithmetic.
#include <algorithm>
#include <bit>

#include "test/emulator/alu.hpp"

namespace ops::emulator {
namespace {

template <class T>
constexpr u32 width = 8 * sizeof(T);

template <class T>
Flagged<T> if_nonzero(T value) {
    return {value, value != 0};
}

/// The flag is the carry or the borrow, or for a signed type the overflow.
template <class T>
Flagged<T> sum(T a, T b, bool carry) {
    const i64 exact = i64{a} + i64{b} + carry;
    return {static_cast<T>(exact), exact != static_cast<T>(exact)};
}

template <class T>
Flagged<T> difference(T a, T b, bool borrow) {
    const i64 exact = i64{a} - i64{b} - borrow;
    return {static_cast<T>(exact), exact != static_cast<T>(exact)};
}

template <class T>
T shift_left(T value, u32 count) {
    return static_cast<T>(value << count % width<T>);
}

template <class T>
T shift_right(T value, u32 count) {
    return static_cast<T>(value >> count % width<T>);
}

/// A signed field is extended.
template <class T>
T bit_field(T value, u32 first, u32 bits) {
    if (bits == 0) return 0;
    const u32 unused = width<T> - std::min(bits, width<T>);
    return shift_right(shift_left(shift_right(value, first), unused), unused);
}

template <class T>
T low_24(T value) {
    return bit_field(value, 0, 24);
}

template <class T>
using Wide = std::conditional_t<std::is_signed_v<T>, i64, u64>;

template <class T>
u32 high_product(T a, T b) {
    return static_cast<u32>(Wide<T>{a} * b >> 32);
}

template <class T>
u32 product_24(T a, T b) {
    return static_cast<u32>(Wide<T>{low_24(a)} * low_24(b));
}

/// The flag is bit 64 of the exact result.
template <class T>
Flagged<u64> wide_multiply_add(T a, T b, Wide<T> c) {
    const Wide<T> product = Wide<T>{a} * b;
    const u64 low = static_cast<u64>(product) + static_cast<u64>(c);
    return {low, (low < static_cast<u64>(c)) != (std::is_signed_v<T> && (product ^ c) >> 63 != 0)};
}

template <class T>
i32 trailing_zeros(T value) {
    return value == 0 ? -1 : std::countr_zero(value);
}

template <class T>
i32 leading_zeros(T value) {
    return value == 0 ? -1 : std::countl_zero(value);
}

u32 reverse_bits(u32 value) {
    u32 reversed = 0;
    for (int i = 0; i < 32; ++i) reversed |= (value >> i & 1) << (31 - i);
    return reversed;
}

/// A selector names one of eight bytes, the sign of an odd one, zeros or ones.
u32 permute_bytes(u32 high, u32 low, u32 selectors) {
    const u64 bytes = u64{high} << 32 | low;
    u32 result = 0;
    for (int i = 0; i < 32; i += 8) {
        const u32 selector = selectors >> i & 255;
        const u64 byte = selector < 8     ? bytes >> 8 * selector
                         : selector < 12  ? 0 - (bytes >> (16 * (selector - 8) + 15) & 1)
                         : selector == 12 ? 0
                                          : 255;
        result |= static_cast<u32>(byte & 255) << i;
    }
    return result;
}

template <class T>
T by_truth_table(T a, T b, T c, u32 table) {
    u32 result = 0;
    for (u32 row = 0; row < 8; ++row) {
        const u32 matches = (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
        result |= matches & (0 - (table >> row & 1));
    }
    return static_cast<T>(result);
}

template <class T>
void define_scalar_bits(Definitions& table) {
    using Signed = std::make_signed_t<T>;
    const auto add = [&](const char* names, Definition definition, char kind = 'b') {
        table.add(kind + std::to_string(width<T>), definition, names);
    };
    add("s_mov_", scalar<[](T a) { return a; }>);
    add("s_cselect_", scalar<[](T a, T b, bool scc) { return scc ? a : b; }>);
    add("s_not_", scalar<[](T a) { return if_nonzero(~a); }>);
    add("s_and_", scalar<[](T a, T b) { return if_nonzero(a & b); }>);
    add("s_or_", scalar<[](T a, T b) { return if_nonzero(a | b); }>);
    add("s_xor_", scalar<[](T a, T b) { return if_nonzero(a ^ b); }>);
    add("s_nand_", scalar<[](T a, T b) { return if_nonzero(~(a & b)); }>);
    add("s_nor_", scalar<[](T a, T b) { return if_nonzero(~(a | b)); }>);
    add("s_xnor_", scalar<[](T a, T b) { return if_nonzero(~(a ^ b)); }>);
    add("s_andn2_ s_and_not1_", scalar<[](T a, T b) { return if_nonzero(a & ~b); }>);
    add("s_orn2_ s_or_not1_", scalar<[](T a, T b) { return if_nonzero(a | ~b); }>);
    add("s_lshl_", scalar<[](T a, u32 n) { return if_nonzero(shift_left(a, n)); }>);
    add("s_lshr_", scalar<[](T a, u32 n) { return if_nonzero(shift_right(a, n)); }>);
    add("s_ashr_", scalar<[](Signed a, u32 n) { return if_nonzero(shift_right(a, n)); }>, 'i');
    add("s_bfe_", scalar<[](T a, u32 b) { return if_nonzero(bit_field(a, b, b >> 16 & 127)); }>,
        'u');
    add("s_bfe_",
        scalar<[](Signed a, u32 b) { return if_nonzero(bit_field(a, b, b >> 16 & 127)); }>, 'i');
    add("s_bfm_", scalar<[](u32 n, u32 at) { return shift_left(shift_left(T{1}, n) - 1, at); }>);
    add("s_bitcmp0_", scalar<[](T a, u32 n) { return (shift_right(a, n) & 1) == 0; }>);
    add("s_bitcmp1_", scalar<[](T a, u32 n) { return (shift_right(a, n) & 1) == 1; }>);
    add("s_bitset0_", scalar<[](u32 n, T old) { return old & ~shift_left(T{1}, n); }>);
    add("s_bitset1_", scalar<[](u32 n, T old) { return old | shift_left(T{1}, n); }>);
    add("s_bcnt1_i32_", scalar<[](T a) { return if_nonzero(std::popcount(a)); }>);
    add("s_ff1_i32_ s_ctz_i32_", scalar<trailing_zeros<T>>);
    add("s_flbit_i32_", scalar<leading_zeros<T>>);
    add("s_clz_i32_", scalar<leading_zeros<T>>, 'u');
}

template <int Shift>
Flagged<u32> shifted_sum(u32 a, u32 b) {
    const u64 exact = (u64{a} << Shift) + b;
    return {static_cast<u32>(exact), exact >> 32 != 0};
}

void define_scalar_arithmetic(Definitions& table) {
    table.add("s_add_u32 s_add_co_u32", scalar<[](u32 a, u32 b) { return sum(a, b, false); }>);
    table.add("s_add_i32 s_add_co_i32 s_addk_i32 s_addk_co_i32",
              scalar<[](i32 a, i32 b) { return sum(a, b, false); }>);
    table.add("s_addc_u32 s_add_co_ci_u32", scalar<sum<u32>>);
    table.add("s_sub_u32 s_sub_co_u32",
              scalar<[](u32 a, u32 b) { return difference(a, b, false); }>);
    table.add("s_sub_i32 s_sub_co_i32",
              scalar<[](i32 a, i32 b) { return difference(a, b, false); }>);
    table.add("s_subb_u32 s_sub_co_ci_u32", scalar<difference<u32>>);
    table.add("s_add_nc_u64", scalar<[](u64 a, u64 b) { return a + b; }>);
    table.add("s_sub_nc_u64", scalar<[](u64 a, u64 b) { return a - b; }>);
    table.add("s_mul_u64", scalar<[](u64 a, u64 b) { return a * b; }>);
    table.add("s_mul_i32 s_mulk_i32", scalar<[](u32 a, u32 b) { return a * b; }>);
    table.add("s_lshl1_add_u32", scalar<shifted_sum<1>>);
    table.add("s_lshl2_add_u32", scalar<shifted_sum<2>>);
    table.add("s_lshl3_add_u32", scalar<shifted_sum<3>>);
    table.add("s_lshl4_add_u32", scalar<shifted_sum<4>>);
    table.add("s_min_i32",
              scalar<[](i32 a, i32 b) { return Flagged<i32>{std::min(a, b), a < b}; }>);
    table.add("s_min_u32",
              scalar<[](u32 a, u32 b) { return Flagged<u32>{std::min(a, b), a < b}; }>);
    table.add("s_max_i32",
              scalar<[](i32 a, i32 b) { return Flagged<i32>{std::max(a, b), a >= b}; }>);
    table.add("s_max_u32",
              scalar<[](u32 a, u32 b) { return Flagged<u32>{std::max(a, b), a >= b}; }>);
    table.add("s_abs_i32", scalar<[](u32 a) { return if_nonzero(std::min(a, 0 - a)); }>);
    table.add("s_movk_i32", scalar<[](u32 a) { return a; }>);
    table.add("s_sext_i32_i8", scalar<[](i32 a) { return bit_field(a, 0, 8); }>);
    table.add("s_sext_i32_i16", scalar<[](i32 a) { return bit_field(a, 0, 16); }>);
    table.add("s_brev_b32", scalar<reverse_bits>);
    table.add("s_pack_ll_b32_b16", scalar<[](u16 a, u16 b) { return a | u32{b} << 16; }>);
    add_both<high_product<u32>>(table, "mul_hi_u32");
    add_both<high_product<i32>>(table, "mul_hi_i32");
}

template <class T>
void define_vector_shifts(Definitions& table) {
    using Signed = std::make_signed_t<T>;
    const std::string bits = std::to_string(width<T>);
    table.add("v_mov_b" + bits, vector<[](T a) { return a; }>);
    table.add("v_lshlrev_b" + bits, vector<[](u32 n, T a) { return shift_left(a, n); }>);
    table.add("v_lshrrev_b" + bits, vector<[](u32 n, T a) { return shift_right(a, n); }>);
    table.add("v_ashrrev_i" + bits, vector<[](u32 n, Signed a) { return shift_right(a, n); }>);
}

template <class T>
void define_vector_order(Definitions& table, const std::string& type) {
    table.add("v_min_" + type, vector<[](T a, T b) { return std::min(a, b); }>);
    table.add("v_max_" + type, vector<[](T a, T b) { return std::max(a, b); }>);
    table.add("v_min3_" + type, vector<[](T a, T b, T c) { return std::min({a, b, c}); }>);
    table.add("v_max3_" + type, vector<[](T a, T b, T c) { return std::max({a, b, c}); }>);
    table.add("v_med3_" + type, vector<[](T a, T b, T c) {
                  return std::max(std::min(a, b), std::min(std::max(a, b), c));
              }>);
}

/// What exists for both 16 and 32 bits.
template <class T>
void define_vector_words(Definitions& table) {
    const std::string bits = std::to_string(width<T>);
    const auto add = [&](const char* names, Definition definition) {
        table.add(bits, definition, names);
    };
    add("v_cndmask_b",
        vector<[](T a, T b, bool takes_b) { return static_cast<T>(a ^ (a ^ b) * takes_b); }>);
    add("v_not_b", vector<[](T a) -> T { return static_cast<T>(~a); }>);
    add("v_and_b", vector<[](T a, T b) -> T { return a & b; }>);
    add("v_or_b", vector<[](T a, T b) -> T { return a | b; }>);
    add("v_xor_b", vector<[](T a, T b) -> T { return a ^ b; }>);
    add("v_bitop3_b", vector<by_truth_table<T>>);
    add("v_add_u v_add_nc_u", vector<[](T a, T b) -> T { return a + b; }>);
    add("v_sub_u v_sub_nc_u", vector<[](T a, T b) -> T { return a - b; }>);
    add("v_subrev_u v_subrev_nc_u", vector<[](T a, T b) -> T { return b - a; }>);
    add("v_mul_lo_u", vector<[](T a, T b) { return static_cast<T>(u32{a} * b); }>);
    table.add(bits + ":clamp", vector<[](T a, T b) -> T { return a - std::min(a, b); }>,
              "v_sub_u v_sub_nc_u");
    define_vector_order<T>(table, "u" + bits);
    define_vector_order<std::make_signed_t<T>>(table, "i" + bits);
}

void define_vector_arithmetic(Definitions& table) {
    table.add("v_add_co_u32", vector<[](u32 a, u32 b) { return sum(a, b, false); }>);
    table.add("v_sub_co_u32", vector<[](u32 a, u32 b) { return difference(a, b, false); }>);
    table.add("v_subrev_co_u32", vector<[](u32 a, u32 b) { return difference(b, a, false); }>);
    table.add("v_addc_co_u32 v_add_co_ci_u32", vector<sum<u32>>);
    table.add("v_subb_co_u32 v_sub_co_ci_u32", vector<difference<u32>>);
    table.add("v_subbrev_co_u32 v_subrev_co_ci_u32",
              vector<[](u32 a, u32 b, bool borrow) { return difference(b, a, borrow); }>);
    table.add("v_add3_u32", vector<[](u32 a, u32 b, u32 c) { return a + b + c; }>);
    table.add("v_xad_u32", vector<[](u32 a, u32 b, u32 c) { return (a ^ b) + c; }>);
    table.add("v_add_lshl_u32", vector<[](u32 a, u32 b, u32 n) { return shift_left(a + b, n); }>);
    table.add("v_lshl_add_u32", vector<[](u32 a, u32 n, u32 c) { return shift_left(a, n) + c; }>);
    table.add("v_lshl_add_u64", vector<[](u64 a, u32 n, u64 c) { return (a << (n & 7)) + c; }>);
    table.add("v_mul_u32_u24", vector<product_24<u32>>);
    table.add("v_mul_i32_i24", vector<product_24<i32>>);
    table.add("v_mad_u32_u24", vector<[](u32 a, u32 b, u32 c) { return product_24(a, b) + c; }>);
    table.add("v_mad_i32_i24", vector<[](i32 a, i32 b, u32 c) { return product_24(a, b) + c; }>);
    table.add("v_mul_hi_u32_u24",
              vector<[](u32 a, u32 b) { return high_product(low_24(a), low_24(b)); }>);
    table.add("v_mul_hi_i32_i24",
              vector<[](i32 a, i32 b) { return high_product(low_24(a), low_24(b)); }>);
    table.add("v_mad_u64_u32 v_mad_co_u64_u32", vector<wide_multiply_add<u32>>);
    table.add("v_mad_i64_i32 v_mad_co_i64_i32", vector<wide_multiply_add<i32>>);
}

void define_vector_bits(Definitions& table) {
    table.add("v_accvgpr_read_b32 v_accvgpr_write_b32 v_accvgpr_mov_b32",
              vector<[](u32 a) { return a; }>);
    table.add("v_xnor_b32", vector<[](u32 a, u32 b) { return ~(a ^ b); }>);
    table.add("v_or3_b32", vector<[](u32 a, u32 b, u32 c) { return a | b | c; }>);
    table.add("v_xor3_b32", vector<[](u32 a, u32 b, u32 c) { return a ^ b ^ c; }>);
    table.add("v_and_or_b32", vector<[](u32 a, u32 b, u32 c) { return (a & b) | c; }>);
    table.add("v_lshl_or_b32", vector<[](u32 a, u32 n, u32 c) { return shift_left(a, n) | c; }>);
    table.add("v_bfi_b32", vector<[](u32 mask, u32 a, u32 b) { return (mask & a) | (~mask & b); }>);
    table.add("v_bfe_u32", vector<[](u32 a, u32 at, u32 n) { return bit_field(a, at, n % 32); }>);
    table.add("v_bfe_i32", vector<[](i32 a, u32 at, u32 n) { return bit_field(a, at, n % 32); }>);
    table.add("v_alignbit_b32", vector<[](u32 high, u32 low, u32 n) {
                  return static_cast<u32>((u64{high} << 32 | low) >> n % 32);
              }>);
    table.add("v_perm_b32", vector<permute_bytes>);
    table.add("v_bfrev_b32", vector<reverse_bits>);
    table.add("v_bcnt_u32_b32", vector<[](u32 a, u32 b) { return std::popcount(a) + b; }>);
    table.add("v_ffbl_b32 v_ctz_i32_b32", vector<trailing_zeros<u32>>);
    table.add("v_ffbh_u32 v_clz_i32_u32", vector<leading_zeros<u32>>);
    add_both<[](i32 a) { return leading_zeros(static_cast<u32>(a < 0 ? ~a : a)); }>(
        table, "ffbh_i32 flbit_i32 cls_i32");
}

}  // namespace

void define_integers(Definitions& table) {
    define_scalar_bits<u32>(table);
    define_scalar_bits<u64>(table);
    define_scalar_arithmetic(table);
    define_vector_shifts<u16>(table);
    define_vector_shifts<u32>(table);
    define_vector_shifts<u64>(table);
    define_vector_words<u16>(table);
    define_vector_words<u32>(table);
    define_vector_arithmetic(table);
    define_vector_bits(table);
}

}  // namespace ops::emulator
