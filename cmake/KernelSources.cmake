# ops_kernel_sources(<file>...) compiles these files as the backend's language: HIP, CUDA or C++.
# It is a macro because a project that holds ops as a subdirectory must enable that language itself.
macro(ops_kernel_sources)
  if(NOT CMAKE_${OPS_KERNEL_LANGUAGE}_COMPILER_LOADED)
    enable_language(${OPS_KERNEL_LANGUAGE})
  endif()
  set_source_files_properties(${ARGN} PROPERTIES LANGUAGE ${OPS_KERNEL_LANGUAGE})
endmacro()
