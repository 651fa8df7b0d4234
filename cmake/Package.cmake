# Installs the headers and libops as the CMake package `ops`, with a pkg-config file and an archive.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_DATADIR}/cmake/ops)
configure_file(${CMAKE_CURRENT_LIST_DIR}/ops-config.cmake.in ops-config.cmake @ONLY)
write_basic_package_version_file(ops-config-version.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)

install(DIRECTORY include/ops TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/ops)
install(TARGETS ops EXPORT ops-targets)
install(EXPORT ops-targets NAMESPACE ops:: DESTINATION ${package_dir})
install(FILES
  ${PROJECT_BINARY_DIR}/ops-config.cmake
  ${PROJECT_BINARY_DIR}/ops-config-version.cmake
  ${CMAKE_CURRENT_LIST_DIR}/CudaArchitectures.cmake
  ${CMAKE_CURRENT_LIST_DIR}/KernelSources.cmake
  DESTINATION ${package_dir})

if(OPS_BUILD_C)
  install(TARGETS ops_c EXPORT ops-c-targets)
  install(EXPORT ops-c-targets NAMESPACE ops:: DESTINATION ${package_dir})

  # Paths relative to the file itself, so that the prefix can move.
  file(RELATIVE_PATH pkgconfig_to_headers
    ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(${CMAKE_CURRENT_LIST_DIR}/ops.pc.in ops.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/ops.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SYSTEM_NAME ${OPS_BACKEND}-${CMAKE_SYSTEM_PROCESSOR})
  include(CPack)
endif()
