# The instances, compiled once. A file holds one family for one group of dtypes, which share the
# cost of reading the headers.
set(families reduce scan segment loss diagonal)
set(loss_dtypes f32 f16 bf16 f64)
set(scan_dtypes ${loss_dtypes} i32 i64)
set(segment_dtypes ${scan_dtypes})
set(reduce_dtypes ${scan_dtypes} i8)
set(floats f32 f64)
set(halves f16 bf16)
set(integers i8 i32 i64)

add_library(ops_instance_objects OBJECT)
add_library(ops_instances INTERFACE)
foreach(dtype IN LISTS OPS_DTYPES)
  if(NOT dtype IN_LIST reduce_dtypes)
    message(FATAL_ERROR "OPS_DTYPES holds '${dtype}'; the choices are ${reduce_dtypes}")
  endif()
  string(TOUPPER OPS_WITH_${dtype} definition)
  target_compile_definitions(ops_instances INTERFACE ${definition})
endforeach()

foreach(family IN LISTS OPS_FAMILIES)
  if(NOT family IN_LIST families)
    message(FATAL_ERROR "OPS_FAMILIES holds '${family}'; the choices are ${families}")
  endif()
  string(TOUPPER OPS_WITH_${family} definition)
  target_compile_definitions(ops_instances INTERFACE ${definition})
  foreach(group IN ITEMS floats halves integers)
    set(instances "")
    foreach(dtype IN LISTS ${group})
      if(dtype IN_LIST OPS_DTYPES AND dtype IN_LIST ${family}_dtypes)
        string(TOUPPER "${instances}OPS_${family}_${dtype}();\n" instances)
      endif()
    endforeach()
    if(instances)
      set(source ${CMAKE_CURRENT_BINARY_DIR}/${family}_${group}.cpp)
      configure_file(instances.cpp.in ${source} @ONLY)
      target_sources(ops_instance_objects PRIVATE ${source})
      ops_kernel_sources(${source})
    endif()
  endforeach()
endforeach()

# What a family's dtypes share.
foreach(family IN ITEMS segment diagonal)
  if(family IN_LIST OPS_FAMILIES)
    target_sources(ops_instance_objects PRIVATE ${family}.cpp)
    ops_kernel_sources(${family}.cpp)
  endif()
endforeach()
target_link_libraries(ops_instance_objects PRIVATE ops::ops ops_warnings)
target_compile_definitions(ops_instance_objects PRIVATE OPS_PRECOMPILED)

# An archive, because objects do not pass through a static library to its users.
add_library(ops_instance_archive STATIC $<TARGET_OBJECTS:ops_instance_objects>)
target_link_libraries(ops_instances INTERFACE ops_instance_archive ops::ops)
target_compile_definitions(ops_instances INTERFACE OPS_PRECOMPILED)
target_include_directories(ops_instances INTERFACE ${PROJECT_SOURCE_DIR})

# What libops and the profiler share: a call as a command line, and the files that hold those.
# A client that only includes the headers builds none of it, and so needs no JSON library.
if(OPS_BUILD_C)
  set(necessity REQUIRED)
else()
  set(necessity QUIET)
endif()
find_package(nlohmann_json ${necessity})
add_library(ops_tuning STATIC
  case/canonical.cpp case/case.cpp case/command_line.cpp case/key.cpp case/slots.cpp
  case/values.cpp tuning/file.cpp tuning/json_walk.cpp tuning/log.cpp tuning/picks.cpp)
target_link_libraries(ops_tuning
  PUBLIC ops_instances PRIVATE ops_warnings $<TARGET_NAME_IF_EXISTS:nlohmann_json::nlohmann_json>)

# libops.
add_library(ops_c SHARED c/function.cpp c/operations.cpp c/runtime.cpp c/tuning.cpp)
add_library(ops::c ALIAS ops_c)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/c/exports.map)
set_target_properties(ops_c PROPERTIES
  OUTPUT_NAME ops EXPORT_NAME c VERSION ${PROJECT_VERSION} SOVERSION 0
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINK_DEPENDS ${exports}
  INSTALL_RPATH_USE_LINK_PATH ON)
target_include_directories(ops_c INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_definitions(ops_c PRIVATE OPS_VERSION="${PROJECT_VERSION}")
target_link_libraries(ops_c PRIVATE ops_tuning ops_warnings)
target_link_options(ops_c PRIVATE LINKER:--version-script=${exports})

set_target_properties(ops_tuning ops_c PROPERTIES UNITY_BUILD ${OPS_UNITY_BUILD})
