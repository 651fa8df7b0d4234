find_package(benchmark REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# Everything but the command line; the benchmark and the tests use it too.
add_library(ops_profiling STATIC
  device_tensor.cpp logcumsumexp.cpp report.cpp timing.cpp workload.cpp)
ops_kernel_sources(device_tensor.cpp)
target_link_libraries(ops_profiling
  PUBLIC ops_instances ops_reference fmt::fmt-header-only
  PRIVATE ops_warnings benchmark::benchmark nlohmann_json::nlohmann_json)

add_executable(ops_profiler main.cpp)
target_link_libraries(ops_profiler PRIVATE ops_profiling ops_warnings CLI11::CLI11)
