cmake_minimum_required(VERSION 3.25)
project(best_instance LANGUAGES CXX)

find_package(ops REQUIRED)
add_executable(best_instance best_instance.cpp)
ops_kernel_sources(best_instance.cpp)
target_link_libraries(best_instance PRIVATE ops::ops)
