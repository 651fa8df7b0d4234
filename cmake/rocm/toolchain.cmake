# Compiles for AMD GPUs without a ROCm installation, against the files that script/fetch_rocm has
# unpacked. Programs link the stand-in runtime of test/emulator.
set(OPS_ROCM "" CACHE PATH "A folder that script/fetch_rocm has made")
set(OPS_HIP_RUNTIME $<TARGET_NAME_IF_EXISTS:amdhip64>
  CACHE STRING "The stand-in runtime: its target, or for a client its file")
if(NOT EXISTS ${OPS_ROCM}/release.cmake)
  message(FATAL_ERROR "OPS_ROCM names no folder from script/fetch_rocm; `script/test emulated` sets it")
endif()
include(${OPS_ROCM}/release.cmake)
if(CMAKE_HIP_ARCHITECTURES STREQUAL "all")
  file(STRINGS ${OPS_ROCM}/targets.txt targets)
  set(CMAKE_HIP_ARCHITECTURES "${targets}" CACHE STRING "The AMD GPUs to compile for" FORCE)
endif()

set(CMAKE_HIP_COMPILER_ROCM_ROOT ${CMAKE_CURRENT_LIST_DIR})
set(CMAKE_HIP_FLAGS_INIT "--rocm-path=${OPS_ROCM} --rocm-device-lib-path=${OPS_ROCM}/bitcode \
-isystem ${OPS_ROCM}/include -no-hip-rt -Wno-unused-command-line-argument")

set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES OPS_ROCM)
