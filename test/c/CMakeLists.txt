foreach(name IN ITEMS errors operations runtime)
  add_executable(ops_c_${name}_test ${name}_test.c support.c)
  target_link_libraries(ops_c_${name}_test PRIVATE ops::c ops_warnings Threads::Threads m)
  target_compile_options(ops_c_${name}_test PRIVATE -pedantic-errors)
  add_test(NAME c.${name} COMMAND ops_c_${name}_test)
endforeach()

add_test(NAME c.exports COMMAND ${CMAKE_COMMAND} -DLIBRARY=$<TARGET_FILE:ops_c>
  -DHEADER=${PROJECT_SOURCE_DIR}/include/ops/ops.h -DNM=${CMAKE_NM} -DREADELF=${CMAKE_READELF}
  -P ${CMAKE_CURRENT_SOURCE_DIR}/exports_test.cmake)
