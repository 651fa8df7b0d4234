// From run-time dtypes to element types.
#pragma once

#include <cstdint>
#include <type_traits>
#include <vector>

#include "src/catalogue.hpp"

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

/// The floating-point dtypes whose instances this build holds.
inline std::vector<ops_dtype> built_floats() {
    std::vector<ops_dtype> dtypes;
    detail::for_each_built_element([&]<class T>(T /*element*/) {
        if (!std::is_integral_v<T>) dtypes.push_back(dtype_of<T>);
    });
    return dtypes;
}

}  // namespace ops::profiler
