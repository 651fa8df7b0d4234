// The text of a case, on the command line, in a call log and as a tuning key.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "src/case/case.hpp"

namespace ops::profiler {

/// The text of no call comes to half of this.
inline constexpr std::size_t max_command_bytes = 4096;

using Words = std::vector<std::string>;

struct Flag {
    std::string_view name;  // without its dashes
    std::string_view type;  // of its value, for the help; empty if it takes none
    std::string_view help;
    std::function<void(Case&, std::string_view value)> read;
    std::function<Words(const Case&)> write;  // its value each time that it is written
    bool repeats = false;
};

/// Those that an operation has, in the order in which they are written.
std::vector<Flag> flags_of(const table::Operation& operation);

/// Throws an error that names the flag at fault.
void read_flag(Case& which, const Flag& flag, std::string_view value);

/// The same for flags and values with one space between them. With `skips_others` it passes over
/// those that the operation lacks.
void read_flags(Case& which, std::string_view text, bool skips_others = false);

/// The arguments with which the profiler runs a case.
std::string command_line(const Case& which);

/// Reads what `command_line` writes.
Case case_in(std::string_view command);

}  // namespace ops::profiler
