cmake_minimum_required(VERSION 3.25)
project(block_scan LANGUAGES CXX)

find_package(ops REQUIRED)
add_executable(block_scan block_scan.cpp)
ops_kernel_sources(block_scan.cpp)
target_link_libraries(block_scan PRIVATE ops::ops)
