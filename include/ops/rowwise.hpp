// Row-wise operations, which reduce a row and then map it: the softmaxes, cross-entropy, the norms,
// and your own.
#pragma once

#include "ops/core/device_buffer.hpp"
#include "ops/reduce/functors.hpp"
#include "ops/reduce/hypot.hpp"
#include "ops/rowwise/cross_entropy.hpp"
#include "ops/rowwise/custom.hpp"
#include "ops/rowwise/norm.hpp"
#include "ops/rowwise/softmax.hpp"

#if OPS_COMPILES_KERNELS
#include "ops/rowwise/cross_entropy_instances.hpp"
#include "ops/rowwise/custom_program.hpp"
#include "ops/rowwise/norm_programs.hpp"
#include "ops/rowwise/softmax_programs.hpp"
#endif
