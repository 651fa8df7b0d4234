// Goes through a JSON text without keeping it. A parsed document takes many times the memory of its
// text, and allocates even to be destroyed, so running out of memory would end the process.
#pragma once

#include <filesystem>
#include <functional>
#include <span>
#include <string>

#include <nlohmann/json.hpp>

namespace ops::tuning {

/// A value in a file, and the keys that lead to it. An object or an array is empty here: its
/// members follow it.
struct Place {
    const std::filesystem::path& path;
    std::span<const std::string> keys;
    const nlohmann::json& value;

    [[noreturn]] void refuse(const std::string& cause) const;
    void expect(bool fits, const char* kind) const;
};

/// Visits each value in the order of the text. Broken JSON is an error with its line and column.
void walk_json(const std::filesystem::path& path, const std::string& text,
               const std::function<void(const Place&)>& visit);

}  // namespace ops::tuning
