#pragma once

#include <memory>

#include "profiler/case.hpp"
#include "profiler/workload.hpp"

namespace ops::profiler {

/// Checks the case, then allocates and fills its tensors.
std::unique_ptr<Workload> make_workload(const Case& which);

}  // namespace ops::profiler
