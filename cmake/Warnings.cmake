# The target `ops_warnings`: for the project's own programs, never passed on to a client.
add_library(ops_warnings INTERFACE)

set(warnings -Wall -Wextra -Wshadow -Werror)
list(JOIN warnings , joined)
target_compile_options(ops_warnings INTERFACE
  "$<$<COMPILE_LANGUAGE:C,CXX,HIP>:${warnings};-Wconversion>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${joined};--Werror=all-warnings>")
