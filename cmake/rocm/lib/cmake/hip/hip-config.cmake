# What find_package(hip) looks for in a ROCm installation.
set(hip_VERSION_MAJOR ${OPS_ROCM_MAJOR})
if(NOT TARGET hip::host)
  add_library(hip::host INTERFACE IMPORTED)
  target_link_libraries(hip::host INTERFACE ${OPS_HIP_RUNTIME})
  target_include_directories(hip::host INTERFACE ${OPS_ROCM}/include)
  target_compile_definitions(hip::host INTERFACE __HIP_PLATFORM_AMD__=1)
endif()
