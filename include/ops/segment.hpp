// Segment reductions: one-call functions, plans and device ops.
#pragma once

#include "ops/reduce.hpp"
#include "ops/segment/arg_extreme.hpp"
#include "ops/segment/functions.hpp"
#include "ops/segment/gather_gradient.hpp"
#include "ops/segment/gather_reduce.hpp"
#include "ops/segment/variance.hpp"

#if OPS_COMPILES_KERNELS
#include "ops/segment/instances.hpp"
#include "ops/segment/strategy/arg_extreme.hpp"
#include "ops/segment/strategy/gather_gradient.hpp"
#include "ops/segment/strategy/gather_reduce.hpp"
#include "ops/segment/strategy/variance.hpp"
#endif
