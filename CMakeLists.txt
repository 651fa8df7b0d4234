cmake_minimum_required(VERSION 3.25)
project(ops VERSION 0.1.0 DESCRIPTION "GPU kernels at the speed of a copy" LANGUAGES C CXX)

set(OPS_BACKEND host CACHE STRING "Where kernels run: hip, cuda or host")
set(OPS_FAMILIES scan CACHE STRING "The families whose instances are precompiled")
set(OPS_DTYPES f32 f16 bf16 f64 CACHE STRING "The dtypes whose instances are precompiled")
option(OPS_BUILD_PROGRAMS "Build the profiler, benchmark and examples" ${PROJECT_IS_TOP_LEVEL})
option(OPS_BUILD_TESTS "Build the tests too" ON)

include(GNUInstallDirs)

add_library(ops INTERFACE)
add_library(ops::ops ALIAS ops)
target_include_directories(ops INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
include(cmake/Backend.cmake)
include(cmake/Package.cmake)

if(NOT OPS_BUILD_PROGRAMS)
  return()
endif()

set(CMAKE_C_STANDARD 11)
foreach(language IN ITEMS C CXX CUDA HIP)
  set(CMAKE_${language}_EXTENSIONS OFF)
  set(CMAKE_${language}_VISIBILITY_PRESET hidden)
endforeach()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
include(cmake/Warnings.cmake)

add_subdirectory(src)
add_subdirectory(reference)
add_subdirectory(profiler)
