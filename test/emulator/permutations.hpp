// The fixed permutations that a modifier names. Each is the lane that every one of 64 reads, or -1.
#pragma once

#include <vector>

#include "test/emulator/syntax.hpp"

namespace ops::emulator {

/// It is empty if the instruction has no DPP control.
std::vector<int> take_dpp_control(Syntax& syntax);

/// That of a `ds_swizzle_b32`.
std::vector<int> take_swizzle(Syntax& syntax);

}  // namespace ops::emulator
