// Losses that average a term over the classes: the multilabel soft margin loss, and your own.
#pragma once

#include "ops/loss/functions.hpp"

#if OPS_COMPILES_KERNELS
#include "ops/core/device_buffer.hpp"
#include "ops/loss/instances.hpp"
#endif
