// Scans: one-call functions, device ops, and wave and block scans for your own kernels.
#pragma once

#include "ops/reduce.hpp"
#include "ops/scan/functions.hpp"

#if OPS_COMPILES_KERNELS
#include "ops/scan/block_scan.hpp"
#include "ops/scan/instances.hpp"
#endif
