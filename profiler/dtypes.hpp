#pragma once

#include <stdexcept>
#include <string>

#include "ops/core/dtype.hpp"

namespace ops::profiler {

/// The floating-point dtypes whose instances this build holds.
inline constexpr ops_dtype built_dtypes[] = {
#if defined(OPS_WITH_F32)
    OPS_F32,
#endif
#if defined(OPS_WITH_F16)
    OPS_F16,
#endif
#if defined(OPS_WITH_BF16)
    OPS_BF16,
#endif
#if defined(OPS_WITH_F64)
    OPS_F64,
#endif
};

/// Calls `action` with a value of the element type of one of `built_dtypes`.
template <class Action>
auto with_element(ops_dtype dtype, const Action& action) {
#if defined(OPS_WITH_F32)
    if (dtype == OPS_F32) return action(float{});
#endif
#if defined(OPS_WITH_F16)
    if (dtype == OPS_F16) return action(half{});
#endif
#if defined(OPS_WITH_BF16)
    if (dtype == OPS_BF16) return action(bfloat16{});
#endif
#if defined(OPS_WITH_F64)
    if (dtype == OPS_F64) return action(double{});
#endif
    std::string message =
        "no instances for dtype " + std::string(dtype_name(dtype)) + "; this build has:";
    for (const ops_dtype each : built_dtypes) message.append(" ").append(dtype_name(each));
    throw std::invalid_argument(message);
}

}  // namespace ops::profiler
