// A case, and what only its measurement needs to know of it.
#pragma once

#include <cstdint>
#include <vector>

#include "reference/fold.h"
#include "src/case/case.hpp"

namespace ops::profiler {

/// The reference whose arithmetic and error bound a function has; a sum where that has no meaning.
ops_fold fold_of(const Function& function);

/// The same arguments give the same ids. There must be a segment.
std::vector<std::int64_t> draw_ids(IdPattern pattern, std::int64_t count, std::int64_t segments,
                                   unsigned seed = 1);

}  // namespace ops::profiler
