# Installs the headers as the CMake package `ops`.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/ops)
configure_file(${CMAKE_CURRENT_LIST_DIR}/ops-config.cmake.in ops-config.cmake @ONLY)
write_basic_package_version_file(ops-config-version.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)

install(DIRECTORY include/ops TYPE INCLUDE)
install(TARGETS ops EXPORT ops-targets)
install(EXPORT ops-targets NAMESPACE ops:: DESTINATION ${package_dir})
install(FILES
  ${PROJECT_BINARY_DIR}/ops-config.cmake
  ${PROJECT_BINARY_DIR}/ops-config-version.cmake
  ${CMAKE_CURRENT_LIST_DIR}/KernelSources.cmake
  DESTINATION ${package_dir})
