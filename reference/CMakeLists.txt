file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(ops_reference STATIC ${sources})
target_include_directories(ops_reference PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ops_reference PRIVATE ops_profile ops_warnings m)
# The verifier throws through the oracles, and a reference names only the fields that it has.
target_compile_options(ops_reference PRIVATE -fexceptions -Wno-missing-field-initializers)
