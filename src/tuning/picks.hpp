// Tuning files: for each architecture and problem, the instances to use.
#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace ops::tuning {

/// For a caller who has not set `allow_nondeterministic`, and for one who has.
struct Picked {
    std::string instance;
    std::string nondeterministic = instance;

    bool operator==(const Picked&) const = default;
};

/// By the command line of a canonical case.
using Picks = std::map<std::string, Picked>;

/// By architecture.
using Tuning = std::map<std::string, Picks>;

/// Throws an error that names the place, if the file is damaged.
Tuning read_tuning(const std::filesystem::path& path);

/// The contents of a file that `read_tuning` reads as this.
std::string tuning_text(const Tuning& tuning);

}  // namespace ops::tuning
