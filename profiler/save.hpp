// Adds picks to a tuning file that other processes may be reading or saving to.
#pragma once

#include <filesystem>
#include <string>

#include "src/tuning/picks.hpp"

namespace ops::profiler {

/// The key under which the picks of the current device go.
std::string current_architecture();

/// Throws if a save would fail, as far as that can be known beforehand. It writes nothing.
void check_destination(const std::filesystem::path& path);

/// Keeps the file's other entries. A reader sees either the old file or the new one.
void save_picks(const std::filesystem::path& path, const std::string& architecture,
                const tuning::Picks& picks);

}  // namespace ops::profiler
