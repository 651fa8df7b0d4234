# The instances, compiled once. A file holds one family for one group of dtypes, which share the
# cost of reading the headers.
set(families reduce scan rowwise segment loss diagonal)
set(floats f32 f64)
set(halves f16 bf16)
set(integers i8 i32 i64)
set(numbers ${floats} ${halves} ${integers})
set(groups floats halves integers)
set(rowwise_groups floats halves)
set(loss_groups floats halves)
set(diagonal_groups numbers)

add_library(ops_instance_objects OBJECT)
add_library(ops_instances INTERFACE)
foreach(dtype IN LISTS OPS_DTYPES)
  if(NOT dtype IN_LIST numbers)
    message(FATAL_ERROR "OPS_DTYPES holds '${dtype}'; the choices are ${numbers}")
  endif()
  string(TOUPPER OPS_WITH_${dtype} definition)
  target_compile_definitions(ops_instances INTERFACE ${definition})
endforeach()

set(sources "")
foreach(family IN LISTS OPS_FAMILIES)
  if(NOT family IN_LIST families)
    message(FATAL_ERROR "OPS_FAMILIES holds '${family}'; the choices are ${families}")
  endif()
  if(NOT DEFINED ${family}_groups)
    set(${family}_groups ${groups})
  endif()
  foreach(group IN LISTS ${family}_groups)
    list(JOIN ${group} | pattern)
    set(dtypes ${OPS_DTYPES})
    list(FILTER dtypes INCLUDE REGEX "^(${pattern})$")
    list(JOIN dtypes " | " dtypes)
    if(dtypes)
      configure_file(instances.cpp.in ${family}_${group}.cpp @ONLY)
      list(APPEND sources ${CMAKE_CURRENT_BINARY_DIR}/${family}_${group}.cpp)
    endif()
  endforeach()
endforeach()
if("segment" IN_LIST OPS_FAMILIES)
  list(APPEND sources segment.cpp)
endif()
target_sources(ops_instance_objects PRIVATE ${sources})
ops_kernel_sources(${sources})
target_link_libraries(ops_instance_objects PRIVATE ops::ops ops_warnings)
target_include_directories(ops_instance_objects PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(ops_instance_objects PRIVATE OPS_PRECOMPILED OPS_KERNEL_SOURCE)

# An archive, because objects do not pass through a static library to its users.
add_library(ops_instance_archive STATIC $<TARGET_OBJECTS:ops_instance_objects>)
target_link_libraries(ops_instances INTERFACE ops_instance_archive ops::ops)
target_compile_definitions(ops_instances INTERFACE OPS_PRECOMPILED $<$<BOOL:${OPS_EMULATED}>:OPS_EMULATED>)
target_include_directories(ops_instances INTERFACE ${PROJECT_SOURCE_DIR})

# What libops and the profiler share: the table of operations, a call as a command line, and the files that hold those.
# A client that only includes the headers builds none of it, and so needs no JSON library.
if(OPS_BUILD_C)
  set(necessity REQUIRED)
else()
  set(necessity QUIET)
endif()
find_package(nlohmann_json ${necessity})
add_library(ops_tuning STATIC
  case/canonical.cpp case/case.cpp case/flags.cpp case/values.cpp table/table.cpp tuning/file.cpp
  tuning/json_walk.cpp tuning/log.cpp tuning/picks.cpp)
list(JOIN OPS_FAMILIES " " built_families)
list(JOIN OPS_DTYPES | built_dtypes)
target_compile_definitions(ops_tuning PRIVATE
  OPS_BUILT_FAMILIES="${built_families}" "OPS_BUILT_DTYPES=(${built_dtypes})")
set_source_files_properties(table/table.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(ops_tuning
  PUBLIC ops_instances PRIVATE ops_warnings $<TARGET_NAME_IF_EXISTS:nlohmann_json::nlohmann_json>)

# libops.
add_library(ops_c SHARED c/by_name.cpp c/operations.cpp c/runtime.cpp c/serve.cpp c/tuning.cpp)
add_library(ops::c ALIAS ops_c)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/c/exports.map)
set_target_properties(ops_c PROPERTIES
  OUTPUT_NAME ops EXPORT_NAME c VERSION ${PROJECT_VERSION} SOVERSION 0
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINK_DEPENDS ${exports}
  INSTALL_RPATH_USE_LINK_PATH ON)
target_include_directories(ops_c INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_definitions(ops_c PRIVATE OPS_VERSION="${PROJECT_VERSION}")
target_link_libraries(ops_c
  PRIVATE ops_tuning ops_warnings $<TARGET_NAME_IF_EXISTS:nlohmann_json::nlohmann_json>)
target_link_options(ops_c PRIVATE LINKER:--version-script=${exports})

set_target_properties(ops_tuning ops_c PROPERTIES UNITY_BUILD ${OPS_UNITY_BUILD})
