// What the side-by-side benchmark reads from this program, as JSON.
#pragma once

#include <string>
#include <vector>

#include "benchmark/targets.hpp"

namespace ops::benchmark {

/// The `dtypes`, the `targets`, and the `cases` that they name. A case's name is its profiler
/// command without the dtype.
std::string list_targets(const std::vector<Target>& targets, const std::vector<ops_dtype>& dtypes);

/// The `device`, and the bytes per second of its `copy` and its `fill`.
std::string list_yardsticks();

}  // namespace ops::benchmark
