add_library(ops_reference STATIC
  diagonal.c error.c fold.c logcumsumexp.c loss.c recurrence.c segment.c)
target_include_directories(ops_reference PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ops_reference PRIVATE ops_warnings m)
