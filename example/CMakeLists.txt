function(ops_example name family)
  if("f32" IN_LIST OPS_DTYPES AND family IN_LIST OPS_FAMILIES)
    add_executable(${name} ${name}.cpp)
    target_link_libraries(${name} PRIVATE ops_instances ops_warnings)
  endif()
endfunction()

ops_example(cox_regression scan)
ops_example(neighbour_aggregation segment)
ops_example(classifier_metrics reduce)
ops_example(fake_quantise rowwise)
ops_example(focal_loss loss)
ops_example(band_matrix diagonal)

# A map, a term or an operation makes kernels of its own.
ops_own_kernel_sources(classifier_metrics.cpp fake_quantise.cpp focal_loss.cpp)
