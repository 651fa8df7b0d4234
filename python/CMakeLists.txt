# The package `ops_torch` is its Python files with libops beside them.
if(SKBUILD)
  install(FILES $<TARGET_FILE:ops_c> DESTINATION ops_torch RENAME libops.so COMPONENT wheel)
elseif(OPS_BUILD_PROGRAMS)
  # Links, so that the package can be imported from the build directory's python/.
  set(package ${CMAKE_CURRENT_BINARY_DIR}/ops_torch)
  file(REMOVE_RECURSE ${package})
  file(MAKE_DIRECTORY ${package})
  file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/ops_torch ops_torch/*.py)
  foreach(module IN LISTS modules)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/ops_torch/${module} ${package}/${module} SYMBOLIC)
  endforeach()
  file(CREATE_LINK ../../lib/libops.so ${package}/libops.so SYMBOLIC)
endif()
