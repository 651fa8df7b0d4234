# Compiles and links for AMD GPUs on a Debian machine without ROCm 6: clang 19, Debian's HIP headers
# and runtime, and the device libraries that .ci/run puts in its cache. With ROCm installed, none of
# this is needed.
set(bitcode $ENV{HOME}/.cache/ops/amd-bitcode)

set(CMAKE_HIP_COMPILER clang++-19)
set(CMAKE_HIP_COMPILER_ROCM_ROOT ${CMAKE_CURRENT_LIST_DIR}/rocm)
set(CMAKE_HIP_ARCHITECTURES gfx942 CACHE STRING "The AMD GPUs to compile for")
set(CMAKE_HIP_FLAGS_INIT "--rocm-path=/usr --rocm-device-lib-path=${bitcode}/lib/amdgcn/bitcode \
-include ${CMAKE_CURRENT_LIST_DIR}/fence_shim.h")

# Debian's rocPRIM is older than gfx1100, and would use instructions that that lacks.
string(APPEND CMAKE_HIP_FLAGS_INIT " -DROCPRIM_DISABLE_DPP -DROCPRIM_DETAIL_USE_DPP=false")
