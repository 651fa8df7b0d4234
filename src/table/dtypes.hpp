// The sets of dtypes that ops.def names.
#pragma once

#include <cstdint>
#include <type_traits>

#include "ops/core/dtype.hpp"

namespace ops::detail {

using DtypeSet = unsigned;

inline constexpr DtypeSet f32 = 1U << OPS_F32, f16 = 1U << OPS_F16, bf16 = 1U << OPS_BF16;
inline constexpr DtypeSet f64 = 1U << OPS_F64;
inline constexpr DtypeSet i8 = 1U << OPS_I8, i32 = 1U << OPS_I32, i64 = 1U << OPS_I64;
inline constexpr DtypeSet floats = f32 | f16 | bf16 | f64;
inline constexpr DtypeSet numbers = floats | i8 | i32 | i64;

/// Marks dtypes that OPS_DTYPES does not trim.
inline constexpr DtypeSet in_any_build = i64 << 1;

template <class T>
using widest_t = std::conditional_t<std::is_integral_v<T>, std::int64_t, double>;

/// Calls `visit<T, Value>()` for each element type in a set.
template <DtypeSet Set, bool Widens, class Visit>
void for_each_element([[maybe_unused]] const Visit& visit) {
    const auto one = [&]<class T>(T /*element*/) {
        if constexpr ((Set >> dtype_of<T> & 1U) != 0) {
            visit.template
            operator()<T, std::conditional_t<Widens, widest_t<T>, accumulator_t<T>>>();
        }
    };
    one(float{}), one(half{}), one(bfloat16{}), one(double{});
    one(std::int8_t{}), one(std::int32_t{}), one(std::int64_t{});
}

}  // namespace ops::detail
