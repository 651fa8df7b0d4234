// The whole library. A one-call function checks its arguments, puts its work on the stream and
// returns; if it refuses one, nothing is written. Its `_workspace_size` twin takes the same
// arguments, whose data pointers may then be null.
#pragma once

#include "ops/core/device_buffer.hpp"
#include "ops/diagonal.hpp"
#include "ops/loss.hpp"
#include "ops/reduce.hpp"
#include "ops/rowwise.hpp"
#include "ops/scan.hpp"
#include "ops/segment.hpp"
