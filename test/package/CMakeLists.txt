# A client of the installed package.
cmake_minimum_required(VERSION 3.25)
project(ops_client LANGUAGES CXX)

find_package(ops REQUIRED)
add_executable(client client.cpp)
ops_kernel_sources(client.cpp)
target_link_libraries(client PRIVATE ops::ops)
