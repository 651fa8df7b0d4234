// Streams, memory and timing. Both files below define the same names:
//
//   Stream                                        the platform's own stream type
//   allocate(&pointer, bytes), release(pointer)   device memory
//   copy_memory(to, from, bytes)                         in any direction; returns when done
//   create_stream(&stream), destroy_stream(stream)
//   detail::wait_for, may_be_capturing
//   detail::allocate_async, release_async, memset_zero, device_name, time_on_device, Graph
//   detail::current_device, device_architecture, forget_last_error
#pragma once

#include "ops/backend/platform.hpp"

#if defined(OPS_BACKEND_HOST)
#include "ops/backend/host_runtime.hpp"
#else
#include "ops/backend/gpu_runtime.hpp"
#endif
