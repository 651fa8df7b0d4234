if("f32" IN_LIST OPS_DTYPES)
  add_executable(cox_regression cox_regression.cpp)
  target_link_libraries(cox_regression PRIVATE ops_instances ops_warnings)
endif()
