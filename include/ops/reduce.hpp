// Reductions: the functors, one-call functions, device ops, and block loads, stores and reductions
// for your own kernels.
#pragma once

#include "ops/core/device_buffer.hpp"
#include "ops/reduce/functions.hpp"
#include "ops/reduce/gradients.hpp"
#include "ops/reduce/variance.hpp"

#if OPS_COMPILES_KERNELS
#include "ops/reduce/block_reduce.hpp"
#include "ops/reduce/gradient_instances.hpp"
#include "ops/reduce/instances.hpp"
#include "ops/reduce/moments.hpp"
#include "ops/tile/block_load.hpp"
#endif
