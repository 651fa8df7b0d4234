# Each way of using the library from outside the checkout. A test called package.build.* needs no
# GPU, and leaves a program for its package.run.* twin.
set(work ${CMAKE_CURRENT_BINARY_DIR})
set(kernel_compiler ${CMAKE_${OPS_KERNEL_LANGUAGE}_COMPILER})
set(kernel_flags ${CMAKE_${OPS_KERNEL_LANGUAGE}_FLAGS})
set(architectures ${CMAKE_${OPS_KERNEL_LANGUAGE}_ARCHITECTURES})
if(OPS_EMULATED)
  list(GET architectures 0 architectures)
  set(runtime_folder ${PROJECT_BINARY_DIR}/test/emulator)
  set(emulation "-DOPS_ROCM=${OPS_ROCM}" "-DOPS_HIP_RUNTIME=${runtime_folder}/libamdhip64_emulated.so"
    -DCMAKE_HIP_ARCHITECTURES=${architectures} -DCMAKE_BUILD_TYPE=Release)
endif()
configure_file(settings.cmake.in settings.cmake @ONLY)

function(add_step name step example)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -DSETTINGS=${work}/settings.cmake -DSTEP=${step}
    -DEXAMPLE=${example} -P ${CMAKE_CURRENT_SOURCE_DIR}/steps.cmake)
endfunction()

add_test(NAME package.cuda_architectures
  COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/architectures_test.cmake)

add_step(package.install install_and_move "")
set_tests_properties(package.install PROPERTIES FIXTURES_SETUP installed)

function(add_client step example prints)
  set(name ${step}.${example})
  add_step(package.build.${name} ${step} ${example})
  set_tests_properties(package.build.${name} PROPERTIES
    FIXTURES_REQUIRED installed FIXTURES_SETUP ${name})
  add_test(NAME package.run.${name} COMMAND ${work}/${name}/build/${example})
  set_tests_properties(package.run.${name} PROPERTIES
    FIXTURES_REQUIRED ${name} PASS_REGULAR_EXPRESSION "${prints}")
endfunction()

set(ranks "^0 1 0 2 0 3 \n")
set(grouped "\n2 20, 8 80\n")
add_client(installed one_call "^0.25 0.50 0.75 1.00 0.25 0.50 0.75 1.00 \n")
add_client(installed plain_c ${grouped})
if(OPS_EMULATED)
  # The stand-in runtime is not installed. The other clients would show it nothing new.
  get_directory_property(tests TESTS)
  set_tests_properties(${tests} PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${runtime_folder})
  return()
endif()
add_client(installed best_instance "strided .* ms\n.*With [a-z_]+, a row sums to 100\n")
add_client(installed user_functor "^3 3 3 5 5 2 \n")
add_client(installed profile_functor "^([a-z_]+ +[0-9.]+ us  right\n)+$")
add_client(installed block_scan ${ranks})
add_client(archive plain_c ${grouped})
add_client(headers_only block_scan ${ranks})
add_client(fetched block_scan ${ranks})
add_client(bare block_scan ${ranks})

if(OPS_PYTHON)
  add_step(package.build.wheel wheel ops_torch)
  set_tests_properties(package.build.wheel PROPERTIES FIXTURES_SETUP wheel)
  add_test(NAME package.run.wheel COMMAND ${OPS_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/wheel_client.py)
  set_tests_properties(package.run.wheel PROPERTIES
    FIXTURES_REQUIRED wheel ENVIRONMENT PYTHONPATH=${work}/wheel.ops_torch/site)
endif()

# The examples again, for the linter.
file(GLOB sources ${PROJECT_SOURCE_DIR}/client_example/*/*.c*)
add_library(ops_client_examples OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(ops_client_examples PRIVATE ops::ops ops_warnings)
