// The reduction functors and their contract.
#pragma once

#include "ops/reduce/functors.hpp"
#include "ops/reduce/log_add_exp.hpp"
#include "ops/reduce/monoid.hpp"
