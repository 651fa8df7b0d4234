find_package(benchmark REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# Everything but the command line; the benchmark and the tests use it too.
add_library(ops_profiling STATIC
  binding.cpp case.cpp case_workload.cpp check.cpp choice.cpp device_tensor.cpp operands.cpp
  program.cpp report.cpp save.cpp slot_workload.cpp snippet.cpp timing.cpp verify.cpp
  verify_diagonals.cpp verify_edges.cpp verify_loss.cpp verify_segments.cpp verify_states.cpp
  workload.cpp)
ops_kernel_sources(device_tensor.cpp)
target_link_libraries(ops_profiling
  PUBLIC ops_tuning ops_reference fmt::fmt-header-only
  PRIVATE ops_warnings benchmark::benchmark nlohmann_json::nlohmann_json)
ops_compile_quickly(ops_profiling ops/ops.hpp fmt/format.h)

add_executable(ops_profiler flags.cpp main.cpp replay.cpp)
target_link_libraries(ops_profiler PRIVATE ops_profiling ops_warnings CLI11::CLI11)
ops_compile_quickly(ops_profiler)
install(TARGETS ops_profiler)
