cmake_minimum_required(VERSION 3.25)
project(ops VERSION 0.1.0 DESCRIPTION "GPU kernels at the speed of a copy" LANGUAGES C CXX)

if(SKBUILD)
  include(cmake/DetectGpu.cmake)
endif()
set(OPS_BACKEND host CACHE STRING "Where kernels run: hip, cuda or host")
set(OPS_FAMILIES reduce scan rowwise segment loss diagonal CACHE STRING "The families whose instances are precompiled")
set(OPS_DTYPES f32 f16 bf16 f64 i8 i32 i64 CACHE STRING "The dtypes whose instances are precompiled")
option(OPS_BUILD_PROGRAMS "Build the profiler, benchmark and examples" ${PROJECT_IS_TOP_LEVEL})
option(OPS_BUILD_TESTS "Build the tests too" ON)
option(OPS_BUILD_C "Build and install libops even without the programs" OFF)
option(OPS_UNITY_BUILD "Compile each program's plain C++ as one file, for a quicker clean build" OFF)
option(OPS_EMULATED "Link the stand-in for HIP's runtime, which interprets the kernels" OFF)
set(OPS_COLD_CODE_FLAGS "" CACHE STRING "More flags for the C++ in which the tests spend little time")
if(OPS_BUILD_PROGRAMS)
  set(OPS_BUILD_C ON)
endif()

include(GNUInstallDirs)

add_library(ops INTERFACE)
add_library(ops::ops ALIAS ops)
target_include_directories(ops INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
include(cmake/Backend.cmake)

set(CMAKE_C_STANDARD 11)
foreach(language IN ITEMS C CXX CUDA HIP)
  set(CMAKE_${language}_EXTENSIONS OFF)
  set(CMAKE_${language}_VISIBILITY_PRESET hidden)
endforeach()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
include(cmake/Warnings.cmake)

if(OPS_EMULATED)
  add_subdirectory(test/emulator)
endif()

# A client that links ops::c gets it built either way.
if(OPS_BUILD_C)
  add_subdirectory(src)
else()
  add_subdirectory(src EXCLUDE_FROM_ALL)
endif()
add_subdirectory(python)
include(cmake/Package.cmake)

if(OPS_BUILD_PROGRAMS OR SKBUILD)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  include(cmake/CompileQuickly.cmake)
  add_subdirectory(reference)
  add_subdirectory(profiler)
endif()
if(NOT OPS_BUILD_PROGRAMS)
  return()
endif()

add_subdirectory(benchmark)
add_subdirectory(example)
if(OPS_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()

foreach(target IN ITEMS ops_tuning ops_c ops_profiler ops_benchmark ops_policy ops_count_calls
    ops_tests ops_c_property_test ops_tuning_calls ops_tuning_tests band_matrix classifier_metrics
    cox_regression fake_quantise focal_loss neighbour_aggregation)
  if(OPS_COLD_CODE_FLAGS AND TARGET ${target})
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${OPS_COLD_CODE_FLAGS}>"
      # With -Og, GCC takes the contents of an empty std::optional to be read.
      $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-maybe-uninitialized>)
  endif()
endforeach()
