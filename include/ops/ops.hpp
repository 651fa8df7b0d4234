// The whole library.
#pragma once

#include "ops/core/device_buffer.hpp"
#include "ops/reduce.hpp"
#include "ops/scan.hpp"
#include "ops/segment.hpp"
