// Losses of logits: the multilabel soft margin loss, the binary cross-entropy, and your own.
#pragma once

#include "ops/core/device_buffer.hpp"
#include "ops/loss/binary_cross_entropy.hpp"
#include "ops/loss/functions.hpp"

#if OPS_COMPILES_KERNELS
#include "ops/loss/binary_cross_entropy_instances.hpp"
#include "ops/loss/instances.hpp"
#endif
