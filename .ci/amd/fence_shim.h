/* ROCm 5.2's headers call this fence, which newer device libraries no longer define. A full
 * system-wide fence would also be right, but would change the code that is being checked. */
#pragma once

#if defined(__HIP_DEVICE_COMPILE__)
#include <hip/hip_runtime.h>

extern "C" __device__ inline __attribute__((always_inline)) void __atomic_work_item_fence(
    __cl_mem_fence_flags, __memory_order, __memory_scope scope) {
    if (scope == __memory_scope_work_group) {
        __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup");
    } else {
        __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "");
    }
}
#endif
