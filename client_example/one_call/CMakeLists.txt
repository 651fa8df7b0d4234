cmake_minimum_required(VERSION 3.25)
project(one_call LANGUAGES CXX)

find_package(ops REQUIRED)
add_executable(one_call one_call.cpp)
ops_kernel_sources(one_call.cpp)
target_link_libraries(one_call PRIVATE ops::ops)
