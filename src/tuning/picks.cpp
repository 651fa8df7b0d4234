#include "src/tuning/picks.hpp"

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include <nlohmann/json.hpp>

#include "src/tuning/file.hpp"

namespace ops::tuning {
namespace {

using Json = nlohmann::json;

/// Every later release reads all formats up to its own.
constexpr int format = 1;

/// A value in a file, and the keys that lead to it.
struct Place {
    const std::filesystem::path& path;
    const Json& value;
    std::string keys{};

    [[noreturn]] void refuse(const std::string& cause) const {
        refuse_file(path, (keys.empty() ? "the top level" : keys) + " " + cause);
    }

    void expect(bool fits, const std::string& kind) const {
        if (fits) return;
        const std::string found = value.is_primitive() ? value.dump().substr(0, 80)
                                                       : std::string("an ") + value.type_name();
        refuse("is " + found + ", expected " + kind);
    }

    const Json::object_t& members() const {
        expect(value.is_object(), "an object");
        return value.get_ref<const Json::object_t&>();
    }

    Place operator[](const std::string& key) const {
        if (!members().contains(key)) refuse("has no \"" + key + "\"");
        return {path, value[key], keys + "[\"" + key + "\"]"};
    }

    /// Another member is a slip of the hand, and the next save would lose it.
    void expect_only(std::initializer_list<std::string_view> known) const {
        for (const auto& [key, member] : members()) {
            if (std::ranges::count(known, key) == 0) {
                (*this)[key].refuse("is not part of the format");
            }
        }
    }

    std::string name() const {
        expect(value.is_string() && !value.get_ref<const std::string&>().empty(),
               "the name of an instance");
        return value.get<std::string>();
    }
};

Json parse(const std::filesystem::path& path) {
    try {
        return Json::parse(read_text(path));
    } catch (const Json::exception& error) {
        const std::string_view message = error.what();  // which starts with "[json.exception...] "
        refuse_file(path, message.substr(message.find(' ') + 1, 300));
    }
}

void check_format(const Place& version) {
    version.expect(version.value.is_number_unsigned() && version.value != 0,
                   "a version, such as 1");
    if (version.value <= format) return;
    refuse_file(version.path, "has format " + version.value.dump() +
                                  ", but this release reads up to " + std::to_string(format) +
                                  "; a newer release of ops wrote it");
}

Picked read_pick(const Place& entry) {
    entry.expect_only({"instance", "nondeterministic"});
    Picked picked{entry["instance"].name()};
    if (entry.value.contains("nondeterministic")) {
        picked.nondeterministic = entry["nondeterministic"].name();
    }
    return picked;
}

}  // namespace

Tuning read_tuning(const std::filesystem::path& path) {
    const Json document = parse(path);
    const Place top{path, document};
    check_format(top["format"]);
    top.expect_only({"format", "architectures"});
    const Place architectures = top["architectures"];
    Tuning tuning;
    for (const auto& architecture : architectures.members()) {
        const Place problems = architectures[architecture.first];
        Picks& picks = tuning[architecture.first];
        for (const auto& problem : problems.members()) {
            picks.emplace(problem.first, read_pick(problems[problem.first]));
        }
    }
    return tuning;
}

std::string tuning_text(const Tuning& tuning) {
    Json architectures = Json::object();
    for (const auto& [architecture, picks] : tuning) {
        Json& problems = architectures[architecture] = Json::object();
        for (const auto& [problem, picked] : picks) {
            Json& entry = problems[problem];
            entry["instance"] = picked.instance;
            if (picked.nondeterministic != picked.instance) {
                entry["nondeterministic"] = picked.nondeterministic;
            }
        }
    }
    return Json{{"format", format}, {"architectures", architectures}}.dump(2) + "\n";
}

}  // namespace ops::tuning
