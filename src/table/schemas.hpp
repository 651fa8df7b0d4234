// The schema of every operation in ops.def.
#pragma once

#include "ops/diagonal/schemas.hpp"
#include "ops/loss/schemas.hpp"
#include "ops/ops.hpp"
#include "ops/reduce/schemas.hpp"
#include "ops/scan/schemas.hpp"
#include "ops/segment/schemas.hpp"
