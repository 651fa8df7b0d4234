# Enabling HIP sets these for clang, whichever compiler reads the C++.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set(CMAKE_PCH_EXTENSION .gch)
  set(CMAKE_PCH_PROLOGUE "#pragma GCC system_header")
endif()

# ops_compile_quickly(<target> <header>...) is for programs that mostly call the library. Their
# plain C++ is optimised lightly, and reads these headers once. In a sanitized build it keeps ASan but
# not UBSan, which would double its compile time; the instances and libops have both.
function(ops_compile_quickly target)
  target_compile_options(${target} PRIVATE $<$<AND:$<COMPILE_LANGUAGE:CXX>,$<CONFIG:Release>>:-O1>)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${OPS_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 0)
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=[a-z,]*undefined")
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-sanitize=undefined>
      # Under ASan alone, GCC takes the contents of an empty std::optional to be read.
      $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-maybe-uninitialized>)
  endif()
  foreach(header IN LISTS ARGN)
    target_precompile_headers(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:<${header}$<ANGLE-R>>")
  endforeach()
endfunction()
