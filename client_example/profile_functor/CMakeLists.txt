cmake_minimum_required(VERSION 3.25)
project(profile_functor LANGUAGES CXX)

find_package(ops REQUIRED COMPONENTS profile)
add_executable(profile_functor profile_functor.cpp)
ops_kernel_sources(profile_functor.cpp)
target_link_libraries(profile_functor PRIVATE ops::profile)
