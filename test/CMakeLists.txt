find_package(GTest REQUIRED)
find_package(Threads REQUIRED)

if(NOT "f32" IN_LIST OPS_DTYPES)
  message(FATAL_ERROR "the tests need f32 in OPS_DTYPES; add it or set OPS_BUILD_TESTS=OFF")
endif()

foreach(family IN ITEMS reduce scan rowwise segment loss diagonal)
  if(NOT family IN_LIST OPS_FAMILIES)
    message(FATAL_ERROR "the tests need ${family} in OPS_FAMILIES; add it or set OPS_BUILD_TESTS=OFF")
  endif()
endforeach()

# Else a library gets -fPIC and a program -fPIE, and clang lets them share no precompiled header.
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)

add_library(ops_test_support OBJECT
  support/generator.cpp support/guarded_tensor.cpp support/random_case.cpp support/trial.cpp)
target_link_libraries(ops_test_support
  PUBLIC ops_profiling ops_warnings GTest::gtest_main Threads::Threads)
ops_compile_quickly(ops_test_support gtest/gtest.h ops/ops.hpp)

# Makes <target> a GoogleTest program that has the support, and shares its precompiled header.
function(use_test_support target)
  target_link_libraries(${target} PRIVATE ops_test_support)
  ops_compile_quickly(${target})
  target_precompile_headers(${target} REUSE_FROM ops_test_support)
endfunction()

set(kernel_tests
  backend/shuffles_test.cpp
  generic/kernels.cpp
  reduce/block_reduce_test.cpp
  reduce/user_functor_test.cpp
  rowwise/user_operation_test.cpp
  scan/block_scan_test.cpp
  scan/user_functor_test.cpp
  segment/user_functor_test.cpp
  tile/block_load_test.cpp
  tile/tile_test.cpp)
ops_own_kernel_sources(${kernel_tests})
add_executable(ops_tests
  ${kernel_tests}
  backend/float16_test.cpp
  core/device_operation_test.cpp
  core/huge_test.cpp
  core/integer_test.cpp
  core/overlap_test.cpp
  core/public_names_test.cpp
  diagonal/arguments_test.cpp
  generic/edge_cases_test.cpp
  generic/far_offsets_test.cpp
  generic/instances_test.cpp
  generic/invariance_test.cpp
  generic/job.cpp
  generic/smoke_test.cpp
  generic/streams_test.cpp
  generic/workload_test.cpp
  loss/arguments_test.cpp
  loss/values_test.cpp
  reduce/arguments_test.cpp
  reduce/functors_test.cpp
  reduce/saved_test.cpp
  reduce/values_test.cpp
  reference/fold_test.cpp
  reference/logcumsumexp_test.cpp
  reference/loss_test.cpp
  reference/segment_test.cpp
  rowwise/arguments_test.cpp
  rowwise/long_rows_test.cpp
  scan/arguments_test.cpp
  scan/cumulative_test.cpp
  scan/grouping_test.cpp
  scan/long_lines_test.cpp
  scan/offsets_test.cpp
  scan/recurrence_test.cpp
  scan/saved_test.cpp
  scan/state_test.cpp
  scan/values_test.cpp
  segment/aggregation_test.cpp
  segment/arguments_test.cpp
  segment/errors_test.cpp
  segment/fixed_point_test.cpp
  segment/graph_test.cpp
  segment/offsets_test.cpp
  segment/plan_test.cpp
  segment/values_test.cpp)
if(OPS_BACKEND STREQUAL "host")
  target_sources(ops_tests PRIVATE backend/host_scheduler_test.cpp)
endif()
use_test_support(ops_tests)
include(core/PublicNames.cmake)
write_public_names()
target_include_directories(ops_tests PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

# A unity build joins only the files of one folder, because each family has short names of its own.
set_target_properties(ops_tests PROPERTIES UNITY_BUILD_MODE GROUP)
get_target_property(sources ops_tests SOURCES)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
endforeach()

# These want a GPU to themselves: they fill its memory, or keep it busy.
if(NOT OPS_BACKEND STREQUAL "host" AND NOT OPS_EMULATED)
  add_test(NAME huge_tensors COMMAND ops_tests --gtest_filter=HugeTensor.*)
  add_test(NAME reliability COMMAND ops_tests --gtest_filter=Reliability*)
  set_tests_properties(huge_tensors reliability PROPERTIES RUN_SERIAL ON)
  set(alone HugeTensor.*:Reliability*)
endif()

# A process for each shard rather than for each test: starting a GPU takes longer than most tests.
foreach(shard RANGE 7)
  add_test(NAME unit.${shard} COMMAND ops_tests --gtest_filter=-${alone})
  set_tests_properties(unit.${shard} PROPERTIES
    ENVIRONMENT "GTEST_TOTAL_SHARDS=8;GTEST_SHARD_INDEX=${shard}")
endforeach()

if(OPS_BACKEND STREQUAL "hip")
  list(GET CMAKE_HIP_ARCHITECTURES 0 target)
  separate_arguments(flags UNIX_COMMAND "${CMAKE_HIP_FLAGS}")
  add_test(NAME hip_types COMMAND ${CMAKE_HIP_COMPILER} ${flags} -std=c++20 -x hip -fsyntax-only
    --offload-arch=${target} -I${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR}/backend/hip_types.cpp)
endif()

if(OPS_EMULATED)
  set(sources emulator/arithmetic_test.cpp emulator/faults_test.cpp)
  ops_kernel_sources(${sources})
  add_executable(ops_emulator_tests ${sources})
  target_include_directories(ops_emulator_tests PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(ops_emulator_tests PRIVATE ops::ops ops_warnings GTest::gtest_main)
  add_test(NAME emulator COMMAND ops_emulator_tests)
endif()

foreach(example IN ITEMS band_matrix classifier_metrics cox_regression fake_quantise focal_loss
    neighbour_aggregation)
  add_test(NAME example.${example} COMMAND ${example})
endforeach()
add_test(NAME profiler.command_line COMMAND ${CMAKE_COMMAND}
  -DPROFILER=$<TARGET_FILE:ops_profiler> -DBACKEND=${OPS_BACKEND} -DEMULATED=${OPS_EMULATED}
  -DC_COMPILER=${CMAKE_C_COMPILER}
  -P ${CMAKE_CURRENT_SOURCE_DIR}/profiler/cli_test.cmake)

add_subdirectory(c)
add_subdirectory(tuning)
# A sanitized library loads only into a sanitized program.
string(REGEX MATCH -fsanitize sanitized "${CMAKE_CXX_FLAGS}")
if(NOT sanitized)
  add_subdirectory(python)
  add_subdirectory(package)
  if(OPS_BACKEND STREQUAL "host")
    add_subdirectory(docs)
  endif()
endif()

function(expect_compile_error name flag message)
  add_test(NAME compile_error.${name} COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only
    -I${PROJECT_SOURCE_DIR}/include ${flag}
    ${CMAKE_CURRENT_SOURCE_DIR}/compile_errors.cpp COMMAND_EXPAND_LISTS)
  set_tests_properties(compile_error.${name} PROPERTIES PASS_REGULAR_EXPRESSION "error[^\n]*${message}")
endfunction()
if(OPS_BACKEND STREQUAL "host" AND NOT sanitized)
  expect_compile_error(old_standard "-std=c++17;-Wfatal-errors" "ops needs C..20")
  expect_compile_error(finite_math -ffinite-math-only "ops needs infinities and NaN")
  expect_compile_error(mixed_dtypes -DMIXED_DTYPES "must have one dtype")
  expect_compile_error(const_output -DCONST_OUTPUT "cannot be const")
  expect_compile_error(wrong_pairing -DWRONG_PAIRING "must be compatible with Set")
  expect_compile_error(wide_state -DWIDE_STATE "has 32 bytes at most")
  expect_compile_error(member_merge -DMEMBER_MERGE "a functor with a state needs")
  expect_compile_error(wrong_lower -DWRONG_LOWER "a functor with a state needs")
  expect_compile_error(lone_lower -DLONE_LOWER "a functor with a state needs")
  expect_compile_error(returned_result -DRETURNED_RESULT "a functor folds b into a")
  expect_compile_error(unused_operator -DUNUSED_OPERATOR "would not be used")
  expect_compile_error(wrong_identity -DWRONG_IDENTITY "the empty state of a functor is")
  expect_compile_error(integer_mean -DINTEGER_MEAN "integers have no mean")
  expect_compile_error(narrower_output -DNARROWER_OUTPUT "or a wider one of its kind")
  expect_compile_error(float_ids -DFLOAT_IDS "ids are 32- or 64-bit integers")
  expect_compile_error(integer_segment_mean -DINTEGER_SEGMENT_MEAN "integers have no mean")
  expect_compile_error(integer_loss -DINTEGER_LOSS "a loss needs floating-point tensors")
  expect_compile_error(no_gradient -DNO_GRADIENT "needs a term with gradient")
  expect_compile_error(index_of_a_sum -DINDEX_OF_A_SUM "picks one of its operands")
elseif(NOT OPS_BACKEND STREQUAL "host")
  set(backend_flags
    "-I$<JOIN:$<TARGET_PROPERTY:ops,INTERFACE_INCLUDE_DIRECTORIES>,$<SEMICOLON>-I>"
    "-D$<JOIN:$<TARGET_PROPERTY:ops,INTERFACE_COMPILE_DEFINITIONS>,$<SEMICOLON>-D>")
  expect_compile_error(plain_cpp "${backend_flags}" "must be compiled as HIP or CUDA")
endif()

# The target `ops_headers` compiles alone each header of the top level and of the layers that all
# families share.
file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include
  ${PROJECT_SOURCE_DIR}/include/ops/*.hpp ${PROJECT_SOURCE_DIR}/include/ops/core/*
  ${PROJECT_SOURCE_DIR}/include/ops/backend/*)
if(OPS_BACKEND STREQUAL "host")
  list(FILTER headers EXCLUDE REGEX "backend/gpu_")
else()
  list(FILTER headers EXCLUDE REGEX "backend/host_")
endif()
add_library(ops_headers OBJECT EXCLUDE_FROM_ALL)
target_link_libraries(ops_headers PRIVATE ops::ops ops_warnings)
foreach(header IN LISTS headers)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/headers/${header}.cpp)
  file(CONFIGURE OUTPUT ${source} CONTENT "#include <${header}>\n")
  target_sources(ops_headers PRIVATE ${source})
  ops_kernel_sources(${source})
endforeach()
