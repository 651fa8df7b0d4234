// Code to paste, which makes a case's call with the named instance.
#pragma once

#include <string>

#include "src/case/case.hpp"

namespace ops::profiler {

std::string cpp_call(const Case& which, const std::string& instance);

/// Its tensors are `ops_tensor`s, and it needs a `handle`.
std::string c_call(const Case& which, const std::string& instance);

}  // namespace ops::profiler
