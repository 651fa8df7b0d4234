// Streams, memory and timing. gpu_runtime.hpp documents each name, and host_runtime.hpp defines the
// same ones.
#pragma once

#include "ops/backend/platform.hpp"

#if defined(OPS_BACKEND_HOST)
#include "ops/backend/host_runtime.hpp"
#else
#include "ops/backend/gpu_runtime.hpp"
#endif
