// Comparisons. Two values are in one of four relations, and a comparison holds for some of those.
#include <cmath>
#include <limits>
#include <string>

#include "test/emulator/alu.hpp"

namespace ops::emulator {
namespace {

constexpr int less = 1, equal = 2, greater = 4, unordered = 8;

template <class T, int Relations>
void add(Definitions& table, const std::string& name, const std::string& type) {
    constexpr auto holds = [](T a, T b) {
        return (Relations & (a < b ? less : a == b ? equal : a > b ? greater : unordered)) != 0;
    };
    table.add(name + "_" + type, scalar<holds>, "s_cmp_ s_cmpk_");
    table.add(name + "_" + type, vector<holds>, "v_cmp_ v_cmpx_");
}

template <class T>
void define_for(Definitions& table, const std::string& type) {
    add<T, less>(table, "lt", type);
    add<T, equal>(table, "eq", type);
    add<T, greater>(table, "gt", type);
    add<T, less | equal>(table, "le", type);
    add<T, greater | equal>(table, "ge", type);
    add<T, less | greater>(table, "lg", type);
    if constexpr (is_float<T>) {
        add<T, ~less>(table, "nlt", type);
        add<T, ~equal>(table, "neq", type);
        add<T, ~greater>(table, "ngt", type);
        add<T, ~(less | equal)>(table, "nle", type);
        add<T, ~(greater | equal)>(table, "nge", type);
        add<T, ~(less | greater)>(table, "nlg", type);
        add<T, ~unordered>(table, "o", type);
        add<T, unordered>(table, "u", type);
    } else {
        add<T, less | greater>(table, "ne", type);
    }
}

/// The bits of `classes` are for a signalling and a quiet NaN, and then for the infinity, the
/// normal, the subnormal and the zero of each sign, in ascending order.
template <class T>
bool is_in_class(T x, u32 classes) {
    using Limits = std::numeric_limits<T>;
    if (std::isnan(x)) {
        return (classes >> (std::bit_cast<BitsOf<T>>(x) >> (Limits::digits - 2) & 1) & 1) != 0;
    }
    const int from_zero = (x != 0) + (std::abs(x) >= Limits::min()) + std::isinf(x);
    return (classes >> (std::signbit(x) ? 5 - from_zero : 6 + from_zero) & 1) != 0;
}

}  // namespace

void define_comparisons(Definitions& table) {
    define_for<i16>(table, "i16");
    define_for<i32>(table, "i32");
    define_for<i64>(table, "i64");
    define_for<u16>(table, "u16");
    define_for<u32>(table, "u32");
    define_for<u64>(table, "u64");
    define_for<f16>(table, "f16");
    define_for<f32>(table, "f32");
    define_for<f64>(table, "f64");
    table.add("class_f32", vector<is_in_class<f32>>, "v_cmp_ v_cmpx_");
    table.add("class_f64", vector<is_in_class<f64>>, "v_cmp_ v_cmpx_");
}

}  // namespace ops::emulator
