// Diagonals: taking them out of matrices, and building matrices around them.
#pragma once

#include "ops/core/device_buffer.hpp"
#include "ops/diagonal/functions.hpp"

#if OPS_COMPILES_KERNELS
#include "ops/diagonal/instances.hpp"
#endif
