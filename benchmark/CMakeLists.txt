find_package(CLI11 REQUIRED)

add_executable(ops_benchmark
  cumsum_targets.cpp diagonal_targets.cpp logcumsumexp_targets.cpp loss_targets.cpp main.cpp
  reduce_targets.cpp segment_targets.cpp)
target_link_libraries(ops_benchmark PRIVATE ops_profiling ops_warnings CLI11::CLI11)
ops_compile_quickly(ops_benchmark benchmark/targets.hpp)
