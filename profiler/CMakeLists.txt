find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# The timer and the verifier, which clients may link too.
add_library(ops_profile STATIC device_tensor.cpp error.c timing.cpp verify.cpp workload.cpp)
add_library(ops::profile ALIAS ops_profile)
ops_kernel_sources(device_tensor.cpp)
if(OPS_EMULATED) # The tests read every element through it, whatever the build type.
  set_source_files_properties(device_tensor.cpp PROPERTIES COMPILE_OPTIONS "-Xarch_host;-O2")
endif()
target_link_libraries(ops_profile PUBLIC ops::ops PRIVATE $<BUILD_INTERFACE:ops_warnings>)
target_include_directories(ops_profile PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(ops_profile PRIVATE $<$<BOOL:${OPS_EMULATED}>:OPS_EMULATED>)
set_target_properties(ops_profile PROPERTIES EXPORT_NAME profile UNITY_BUILD ${OPS_UNITY_BUILD})
install(TARGETS ops_profile EXPORT ops-targets)

# The rest but for the command line; the benchmark and the tests use it too.
add_library(ops_profiling STATIC choice.cpp program.cpp report.cpp save.cpp snippet.cpp subject.cpp)
target_link_libraries(ops_profiling
  PUBLIC ops_tuning ops_reference ops_profile fmt::fmt-header-only
  PRIVATE ops_warnings nlohmann_json::nlohmann_json)
ops_compile_quickly(ops_profiling)

add_executable(ops_profiler commands.cpp main.cpp replay.cpp)
target_link_libraries(ops_profiler PRIVATE ops_profiling ops_warnings CLI11::CLI11)
ops_compile_quickly(ops_profiler)
if(SKBUILD)
  set_target_properties(ops_profiler PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ops_profiler DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
else()
  install(TARGETS ops_profiler)
endif()
