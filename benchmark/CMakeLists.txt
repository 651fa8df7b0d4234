find_package(CLI11 REQUIRED)

add_executable(ops_benchmark
  cumsum_targets.cpp logcumsumexp_targets.cpp main.cpp reduce_targets.cpp segment_targets.cpp)
target_link_libraries(ops_benchmark PRIVATE ops_profiling ops_warnings CLI11::CLI11)
