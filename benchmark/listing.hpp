// What other programs read from this one.
#pragma once

#include <string>
#include <vector>

#include "benchmark/targets.hpp"

namespace ops::benchmark {

/// As JSON: the `dtypes`, the `targets`, and the `cases` that they name. A case's name is its
/// profiler command without the dtype.
std::string list_targets(const std::vector<Target>& targets, const std::vector<ops_dtype>& dtypes);

/// The profiler command of each case in each dtype, a line each.
std::string list_calls(const std::vector<Target>& targets, const std::vector<ops_dtype>& dtypes);

/// As JSON: the `device`, and the bytes per second of its `copy` and its `fill`.
std::string list_yardsticks();

}  // namespace ops::benchmark
