// Segment reductions: one-call functions, plans and device ops.
#pragma once

#include "ops/reduce.hpp"
#include "ops/segment/functions.hpp"

#if OPS_COMPILES_KERNELS
#include "ops/segment/instances.hpp"
#endif
