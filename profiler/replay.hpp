#pragma once

#include <optional>
#include <string>

namespace ops::profiler {

struct ReplayOptions {
    std::string log;
    std::optional<std::string> tuning;  // where to save the picks
    bool verify = false;
};

/// Times the problems in a call log. Bad input throws before any timing. A problem that fails later
/// is reported and passed over, and makes the result false.
bool replay(const ReplayOptions& options);

}  // namespace ops::profiler
