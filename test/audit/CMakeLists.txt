find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(ops_count_calls count_calls.cpp lazy_tensor.cpp)
target_link_libraries(ops_count_calls
  PRIVATE ops_profiling ops_warnings CLI11::CLI11 nlohmann_json::nlohmann_json)
ops_compile_quickly(ops_count_calls)
