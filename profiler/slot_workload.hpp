#pragma once

#include <memory>

#include "profiler/case.hpp"
#include "profiler/workload.hpp"

namespace ops::profiler {

/// `make_workload` for a scan or a segment operation whose case is checked.
std::unique_ptr<Workload> make_slot_workload(const Case& which);

}  // namespace ops::profiler
