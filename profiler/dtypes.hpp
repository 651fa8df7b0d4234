// From run-time dtypes to element types.
#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

#include "ops/core/dtype.hpp"

namespace ops::profiler {

inline constexpr ops_dtype all_dtypes[] = {OPS_F32, OPS_F16, OPS_BF16, OPS_F64,
                                           OPS_I8,  OPS_I32, OPS_I64};

constexpr bool is_integer(ops_dtype dtype) {
    return dtype == OPS_I8 || dtype == OPS_I32 || dtype == OPS_I64;
}

/// Calls `action` with a value of the element type of `dtype`.
template <class Action>
auto with_element(ops_dtype dtype, const Action& action) {
    if (dtype == OPS_F32) return action(float{});
    if (dtype == OPS_F16) return action(half{});
    if (dtype == OPS_BF16) return action(bfloat16{});
    if (dtype == OPS_F64) return action(double{});
    if (dtype == OPS_I8) return action(std::int8_t{});
    if (dtype == OPS_I32) return action(std::int32_t{});
    return action(std::int64_t{});
}

/// Calls `action` with a value of each element type whose instances this build holds.
template <class Action>
void for_each_built_element(const Action& action) {
#if defined(OPS_WITH_F32)
    action(float{});
#endif
#if defined(OPS_WITH_F16)
    action(half{});
#endif
#if defined(OPS_WITH_BF16)
    action(bfloat16{});
#endif
#if defined(OPS_WITH_F64)
    action(double{});
#endif
#if defined(OPS_WITH_I8)
    action(std::int8_t{});
#endif
#if defined(OPS_WITH_I32)
    action(std::int32_t{});
#endif
#if defined(OPS_WITH_I64)
    action(std::int64_t{});
#endif
}

/// The floating-point dtypes among those.
inline std::vector<ops_dtype> built_floats() {
    std::vector<ops_dtype> dtypes;
    for_each_built_element([&]<class T>(T /*element*/) {
        if (!std::is_integral_v<T>) dtypes.push_back(dtype_of<T>);
    });
    return dtypes;
}

}  // namespace ops::profiler
