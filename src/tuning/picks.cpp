#include "src/tuning/picks.hpp"

#include <algorithm>
#include <initializer_list>
#include <set>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>

#include "src/tuning/file.hpp"

namespace ops::tuning {
namespace {

using Json = nlohmann::json;

/// Every later release reads all formats up to its own.
constexpr int format = 1;

std::string subscript(const std::string& key) { return "[\"" + key + "\"]"; }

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
        return {path, value[key], keys + subscript(key)};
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

Json parse(const std::filesystem::path& path, const std::string& text) {
    try {
        return Json::parse(text);
    } catch (const Json::exception& error) {
        const std::string_view message = error.what();  // which starts with "[json.exception...] "
        refuse_file(path, message.substr(message.find(' ') + 1, 300));
    }
}

/// Of two members with one key, as in files pasted together, a parsed object keeps only the last.
void refuse_repeated_keys(const std::filesystem::path& path, const std::string& text) {
    struct Object {
        std::set<std::string> keys;
        std::string current;
    };
    std::vector<Object> open;
    const auto watch = [&](int /*depth*/, Json::parse_event_t event, const Json& parsed) {
        if (event == Json::parse_event_t::object_start) open.emplace_back();
        if (event == Json::parse_event_t::object_end) open.pop_back();
        if (event == Json::parse_event_t::key) {
            open.back().current = parsed.get<std::string>();
            if (!open.back().keys.insert(open.back().current).second) {
                std::string keys;
                for (const Object& each : open) keys += subscript(each.current);
                refuse_file(path, keys + " is given twice");
            }
        }
        // The parser searches an object whenever a member of it ends, so none is kept.
        return event != Json::parse_event_t::object_end;
    };
    [[maybe_unused]] const Json nothing = Json::parse(text, watch);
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
    const std::string text = read_text(path);
    const Json document = parse(path, text);
    const Place top{path, document};
    check_format(top["format"]);
    refuse_repeated_keys(path, text);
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
