# The interpreter, and the stand-in for HIP's runtime that every program of this build links.
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(OPS_LLVM_HEADERS llvm-c/Disassembler.h PATHS /usr/lib/llvm-22/include REQUIRED NO_DEFAULT_PATH)
find_library(OPS_LLVM_LIBRARY LLVM-22 REQUIRED)

add_library(ops_interpreter OBJECT
  code_object.cpp comparisons.cpp control.cpp counts.cpp decoder.cpp definitions.cpp device.cpp
  floats.cpp integers.cpp lanes.cpp loads_and_stores.cpp memory.cpp permutations.cpp syntax.cpp
  wave.cpp)
target_include_directories(ops_interpreter PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(ops_interpreter SYSTEM PRIVATE ${OPS_LLVM_HEADERS})
target_compile_features(ops_interpreter PUBLIC cxx_std_20)
target_link_libraries(ops_interpreter
  PUBLIC fmt::fmt-header-only ${OPS_LLVM_LIBRARY} PRIVATE nlohmann_json::nlohmann_json ops_warnings)
# Its speed is that of the tests, whatever the build type. A product must round before a sum.
target_compile_options(ops_interpreter PRIVATE -O3 -ffp-contract=off -fno-math-errno
  $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-march=x86-64-v3>)

add_library(amdhip64 SHARED runtime_launch.cpp runtime_memory.cpp runtime_streams.cpp)
target_include_directories(amdhip64 SYSTEM PRIVATE ${OPS_ROCM}/include)
list(GET CMAKE_HIP_ARCHITECTURES 0 first_target)
target_compile_definitions(amdhip64 PRIVATE __HIP_PLATFORM_AMD__=1 OPS_FIRST_TARGET="${first_target}")
target_link_libraries(amdhip64 PRIVATE ops_interpreter ops_warnings)
# Under the real name, a ROCm on the library path would take its place.
set_target_properties(amdhip64 PROPERTIES OUTPUT_NAME amdhip64_emulated CXX_VISIBILITY_PRESET default)

# Lanes and registers are numbered by ints, and a machine word has no sign of its own.
get_target_property(sources ops_interpreter SOURCES)
set_source_files_properties(${sources} runtime_launch.cpp runtime_memory.cpp runtime_streams.cpp
  PROPERTIES COMPILE_OPTIONS -Wno-sign-conversion)
