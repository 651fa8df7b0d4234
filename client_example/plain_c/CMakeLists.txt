cmake_minimum_required(VERSION 3.25)
project(plain_c LANGUAGES C)

find_package(ops REQUIRED COMPONENTS c)
add_executable(plain_c plain_c.c)
target_link_libraries(plain_c PRIVATE ops::c)
