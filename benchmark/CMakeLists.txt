find_package(CLI11 REQUIRED)

add_executable(ops_benchmark logcumsumexp_targets.cpp main.cpp)
target_link_libraries(ops_benchmark PRIVATE ops_profiling ops_warnings CLI11::CLI11)
