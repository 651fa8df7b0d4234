# ops_kernel_sources(<file>...) compiles these files as the backend's language: HIP, CUDA or C++.
function(ops_kernel_sources)
  set_source_files_properties(${ARGN} PROPERTIES LANGUAGE ${OPS_KERNEL_LANGUAGE})
endfunction()
