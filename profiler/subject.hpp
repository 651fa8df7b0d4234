// From a case to what the timer and the verifier take, by the operation's schema and its reference.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ops/profile/workload.hpp"
#include "reference/reference.h"
#include "src/case/flags.hpp"

namespace ops::profiler {

const ops_reference& reference_of(const table::Operation& operation);

/// Throws unless the case can be timed. Returns its tuning key.
std::string check(const Case& which);

/// With `is_rough` the data tries harder to find faults: values are spread wider or tie, and some
/// ids are out of range if the call drops those. Offsets may leave padding at either end.
Subject subject_of(const Case& which, bool is_rough = false);

/// Checks the case, then allocates and fills its tensors.
Workload make_workload(const Case& which);

/// The same arguments give the same ids. There must be a segment.
std::vector<std::int64_t> draw_ids(IdPattern pattern, std::int64_t count, std::int64_t segments,
                                   unsigned seed = 1);

/// The offsets of so many ids of a pattern, once those are sorted. With no segment that is {0}.
std::vector<std::int64_t> draw_offsets(IdPattern pattern, std::int64_t count, std::int64_t segments,
                                       unsigned seed = 1);

/// Makes any plans among the inputs anew. Returns the workspace that this needs.
std::size_t make_plan(const Case& which, Slots slots, const Execution& execution = {});

/// If a gradient starts from `saved`, has its forward call save that of the x in the slots.
void make_saved(const Case& which, Slots slots);

}  // namespace ops::profiler
