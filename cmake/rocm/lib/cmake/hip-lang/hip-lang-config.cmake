# What enable_language(HIP) looks for in a ROCm installation.
if(NOT TARGET hip-lang::device)
  add_library(hip-lang::device INTERFACE IMPORTED)
  target_link_libraries(hip-lang::device INTERFACE ${OPS_HIP_RUNTIME})
endif()
set(_CMAKE_HIP_DEVICE_RUNTIME_TARGET hip-lang::device)
