find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(ops_benchmark
  diagonal_targets.cpp f64_targets.cpp listing.cpp logcumsumexp_targets.cpp loss_targets.cpp
  main.cpp pattern_targets.cpp rowwise_targets.cpp scan_offsets_targets.cpp segment_targets.cpp
  targets.cpp)
target_link_libraries(ops_benchmark
  PRIVATE ops_profiling ops_warnings CLI11::CLI11 nlohmann_json::nlohmann_json)
ops_compile_quickly(ops_benchmark)

add_executable(ops_policy policy.cpp)
target_link_libraries(ops_policy
  PRIVATE ops_profiling ops_warnings CLI11::CLI11 nlohmann_json::nlohmann_json)
ops_compile_quickly(ops_policy)

add_executable(ops_host_cost host_cost.c)
target_link_libraries(ops_host_cost PRIVATE ops::c ops_warnings)

if(OPS_BACKEND STREQUAL "cuda")
  add_library(ops_cub_peer MODULE cub_peer.cpp)
  ops_kernel_sources(cub_peer.cpp)
  target_link_libraries(ops_cub_peer PRIVATE ops::ops ops_warnings)
  set_target_properties(ops_cub_peer PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endif()

if(OPS_EMULATED)
  add_executable(ops_count_calls audit/count_calls.cpp audit/lazy_tensor.cpp)
  target_link_libraries(ops_count_calls
    PRIVATE ops_profiling ops_warnings CLI11::CLI11 nlohmann_json::nlohmann_json)
  ops_compile_quickly(ops_count_calls)
  # As in the interpreter, whose headers these include.
  set_source_files_properties(audit/count_calls.cpp audit/lazy_tensor.cpp
    PROPERTIES COMPILE_OPTIONS -Wno-sign-conversion)
endif()
