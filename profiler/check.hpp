#pragma once

#include <string>

#include "profiler/case.hpp"

namespace ops::profiler {

/// Throws unless this build can time the case. It allocates nothing on the device. Returns the text
/// under which libops looks the problem up in a tuning file.
std::string check(const Case& which);

}  // namespace ops::profiler
