#pragma once

#include <vector>

#include "profiler/operands.hpp"

namespace ops::test {

/// The tensors of a call of any family, in the order in which its binding takes them. A reduction
/// with indices also writes its values if the call gives them an `output_dtype`.
std::vector<profiler::Slot> all_slots(const profiler::Case& call);

}  // namespace ops::test
