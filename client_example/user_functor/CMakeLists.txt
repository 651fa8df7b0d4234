cmake_minimum_required(VERSION 3.25)
project(user_functor LANGUAGES CXX)

find_package(ops REQUIRED)
add_executable(user_functor user_functor.cpp)
ops_kernel_sources(user_functor.cpp)
target_link_libraries(user_functor PRIVATE ops::ops)
