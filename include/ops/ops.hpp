// The whole library.
#pragma once

#include "ops/core/device_buffer.hpp"
#include "ops/diagonal.hpp"
#include "ops/loss.hpp"
#include "ops/reduce.hpp"
#include "ops/scan.hpp"
#include "ops/segment.hpp"
