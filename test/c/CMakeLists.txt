foreach(name IN ITEMS by_name errors operations runtime)
  add_executable(ops_c_${name}_test ${name}_test.c layouts.c support.c)
  target_link_libraries(ops_c_${name}_test PRIVATE ops::c ops_warnings Threads::Threads m)
  target_compile_options(ops_c_${name}_test PRIVATE -pedantic-errors)
  add_test(NAME c.${name} COMMAND ops_c_${name}_test)
endforeach()

# The calls go through libops. The tests' support draws them and holds the references.
add_executable(ops_c_property_test
  property/faults.cpp property/property_test.cpp property/request.cpp property/valid_call.cpp)
target_link_libraries(ops_c_property_test PRIVATE ops::c)
use_test_support(ops_c_property_test)
add_test(NAME c.properties COMMAND ops_c_property_test)

add_test(NAME c.exports COMMAND ${CMAKE_COMMAND} -DLIBRARY=$<TARGET_FILE:ops_c>
  -DHEADER=${PROJECT_SOURCE_DIR}/include/ops/ops.h -DNM=${CMAKE_NM} -DREADELF=${CMAKE_READELF}
  -DBACKEND=${OPS_BACKEND} -P ${CMAKE_CURRENT_SOURCE_DIR}/exports_test.cmake)
