// The timer and the verifier of `ops_profiler`, for any device op. Link with ops::profile.
#pragma once

#include "ops/profile/device_tensor.hpp"
#include "ops/profile/timing.hpp"
#include "ops/profile/verify.hpp"
#include "ops/profile/workload.hpp"
