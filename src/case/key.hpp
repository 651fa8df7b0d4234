// Whether a key of a tuning file is the text of a problem.
#pragma once

#include <string_view>

namespace ops::profiler {

/// Throws std::exception with the cause, or with the right spelling, if no call has this text.
/// Whether the function then takes those dtypes and options is for the call to say.
void check_key(std::string_view key);

}  // namespace ops::profiler
