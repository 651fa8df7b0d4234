# The target `ops_warnings`: for the project's own builds. It is empty in a client's and a wheel's.
add_library(ops_warnings INTERFACE)
if(NOT OPS_BUILD_PROGRAMS)
  return()
endif()

set(warnings -Wall -Wextra -Wshadow -Werror)
list(JOIN warnings , joined)
target_compile_options(ops_warnings INTERFACE
  "$<$<COMPILE_LANGUAGE:C,CXX,HIP>:${warnings};-Wconversion>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${joined};--Werror=all-warnings>")
