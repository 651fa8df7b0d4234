# What a CUDA build compiles for, on machines that a stand-in for nvidia-smi describes.
cmake_minimum_required(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/../../cmake/CudaArchitectures.cmake)

set(tools ${CMAKE_CURRENT_BINARY_DIR}/stand_ins)
set(ENV{PATH} ${tools})
unset(ENV{CUDAARCHS})

function(expect answer architectures)
  file(WRITE ${tools}/nvidia-smi "#!/bin/sh\nprintf '${answer}'\n")
  file(CHMOD ${tools}/nvidia-smi PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  ops_default_cuda_architectures()
  if(NOT "${CMAKE_CUDA_ARCHITECTURES}" STREQUAL "${architectures}")
    message(SEND_ERROR "'${answer}' gave '${CMAKE_CUDA_ARCHITECTURES}', not '${architectures}'")
  endif()
  unset(CMAKE_CUDA_ARCHITECTURES CACHE)
endfunction()

expect("8.6\n" 86)
expect("6.1\n7.5\n12.0\n12.0\n" "75;120")
expect("Driver/library version mismatch: 580.6\n" "75-virtual;90")

set(CMAKE_CUDA_ARCHITECTURES 80 CACHE STRING "")
expect("8.6\n" 80)
set(ENV{CUDAARCHS} 80)
expect("8.6\n" "")
