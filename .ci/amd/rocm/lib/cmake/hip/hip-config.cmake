# What find_package(hip) looks for in a ROCm installation.
if(NOT TARGET hip::host)
  add_library(hip::host INTERFACE IMPORTED)
  target_link_libraries(hip::host INTERFACE amdhip64)
  target_compile_definitions(hip::host INTERFACE __HIP_PLATFORM_AMD__=1)
endif()
