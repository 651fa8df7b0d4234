# For a wheel: unless OPS_BACKEND is given, makes it that of this machine's GPU.
if(NOT DEFINED OPS_BACKEND)
  execute_process(COMMAND nvidia-smi -L OUTPUT_VARIABLE nvidia_gpus ERROR_QUIET)
  if(nvidia_gpus MATCHES "^GPU")
    set(OPS_BACKEND cuda CACHE STRING "")
  elseif(EXISTS /dev/kfd)
    set(OPS_BACKEND hip CACHE STRING "")
  endif()
  if(DEFINED OPS_BACKEND)
    message(STATUS "ops: this machine has a GPU, so the backend is ${OPS_BACKEND}, which needs its "
      "toolkit and compiler. For the CPU, give pip -Ccmake.define.OPS_BACKEND=host")
  endif()
endif()
set(ENV{PATH} "$ENV{PATH}:/usr/local/cuda/bin:/opt/rocm/bin")
