add_library(ops_tuning_calls STATIC calls.cpp)
target_include_directories(ops_tuning_calls PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_features(ops_tuning_calls PUBLIC cxx_std_20)
target_link_libraries(ops_tuning_calls PUBLIC ops::c ops_warnings Threads::Threads)
ops_compile_quickly(ops_tuning_calls)

add_executable(ops_tuning_client client.cpp)
target_link_libraries(ops_tuning_client PRIVATE ops_tuning_calls)

add_executable(ops_tuning_tests library_test.cpp log_test.cpp replay_test.cpp support.cpp)
target_link_libraries(ops_tuning_tests PRIVATE ops_tuning_calls)
target_compile_definitions(ops_tuning_tests PRIVATE
  OPS_PROFILER="$<TARGET_FILE:ops_profiler>" OPS_CLIENT="$<TARGET_FILE:ops_tuning_client>"
  OPS_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}")
add_dependencies(ops_tuning_tests ops_profiler ops_tuning_client)
use_test_support(ops_tuning_tests)
add_test(NAME tuning COMMAND ops_tuning_tests)

# A GPU's runtime has statics of its own, and serves no forked child anyway.
if(OPS_BACKEND STREQUAL "host")
  add_test(NAME tuning.statics COMMAND ${CMAKE_COMMAND} -DLIBRARY=$<TARGET_FILE:ops_c>
    -DREADELF=${CMAKE_READELF} -P ${CMAKE_CURRENT_SOURCE_DIR}/statics_test.cmake)
endif()
