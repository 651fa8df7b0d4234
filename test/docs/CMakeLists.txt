# The code, links and generated parts of the manual. check.py says how each kind is checked.
set(python ${OPS_PYTHON})
set(kinds text generated cpp_compiled cpp_run c cmake sh)
if(python)
  list(APPEND kinds python)
else()
  find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
  if(NOT Python3_FOUND)
    message(WARNING "There is no Python 3.10 or later, so the manual is not tested.")
    return()
  endif()
  set(python ${Python3_EXECUTABLE})
endif()

foreach(kind IN LISTS kinds)
  add_test(NAME docs.${kind} COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/check.py ${kind}
    --work ${CMAKE_CURRENT_BINARY_DIR}/${kind}
    --cc ${CMAKE_C_COMPILER} --cxx ${CMAKE_CXX_COMPILER} --cmake ${CMAKE_COMMAND}
    --generator ${CMAKE_GENERATOR} --profiler $<TARGET_FILE:ops_profiler>
    --libops $<TARGET_LINKER_FILE:ops_c> --prefix "${PROJECT_BINARY_DIR}/test/package/moved prefix"
    --link $<TARGET_FILE:ops_instance_archive> $<TARGET_LINKER_FILE:Boost::context>
    --include $<TARGET_PROPERTY:ops,INTERFACE_INCLUDE_DIRECTORIES>
    --define $<TARGET_PROPERTY:ops,INTERFACE_COMPILE_DEFINITIONS>
    --dtypes ${OPS_DTYPES}
    COMMAND_EXPAND_LISTS)
  set_tests_properties(docs.${kind} PROPERTIES ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endforeach()
set_tests_properties(docs.cmake PROPERTIES FIXTURES_REQUIRED installed)
set_tests_properties(docs.generated PROPERTIES SKIP_REGULAR_EXPRESSION "  SKIPPED ")
