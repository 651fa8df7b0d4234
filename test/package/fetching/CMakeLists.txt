# A client that fetches the library from the repository at URL.
cmake_minimum_required(VERSION 3.25)
project(fetching LANGUAGES CXX)

include(FetchContent)
FetchContent_Declare(ops GIT_REPOSITORY ${URL} GIT_TAG main)
FetchContent_MakeAvailable(ops)

cmake_path(GET SOURCE STEM name)
add_executable(${name} ${SOURCE})
ops_kernel_sources(${SOURCE})
target_link_libraries(${name} PRIVATE ops::ops)
