#pragma once

#include <string>
#include <string_view>

#include "profiler/case.hpp"
#include "test/support/generator.hpp"

namespace ops::test {

/// The function of a case that stands for a C function. A plan is tried out in a segment sum.
std::string function_for(std::string_view c_function);

/// A valid call of a C function, in any of its dtypes in this build. Most are small, and the rest
/// just large enough to need a workspace.
profiler::Case random_case(std::string_view c_function, Generator& random);

}  // namespace ops::test
