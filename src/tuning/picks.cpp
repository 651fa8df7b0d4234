#include "src/tuning/picks.hpp"

#include <array>
#include <new>
#include <set>
#include <utility>

#include "src/tuning/file.hpp"
#include "src/tuning/json_walk.hpp"

namespace ops::tuning {
namespace {

/// Every later release reads all formats up to its own.
constexpr int format = 1;

void check_version(const Place& version) {
    version.expect(version.value.is_number_unsigned() && version.value != 0,
                   "a version, such as 1");
    if (version.value <= format) return;
    refuse_file(version.path, "has format " + version.value.dump() +
                                  ", but this release reads up to " + std::to_string(format) +
                                  "; a newer release of ops wrote it");
}

/// A pass of its own, because the format may stand last, and says what the rest may hold.
void check_format(const std::filesystem::path& path, const std::string& text) {
    bool has_format = false;
    walk_json(path, text, [&](const Place& place) {
        if (place.keys.empty()) place.expect(place.value.is_object(), "an object");
        if (place.keys.size() != 1 || place.keys[0] != "format") return;
        check_version(place);
        has_format = true;
    });
    if (!has_format) refuse_file(path, "the top level has no \"format\"");
}

/// An unknown member is a slip of the hand, and a repeated one comes of files pasted together. The
/// next save would lose either.
class TuningReader {
  public:
    void take(const Place& place) {
        const auto keys = place.keys;
        if (keys.size() == 1) {
            expect_one_of(place, "format", "architectures");
            expect_new(place, top_.insert(keys[0]).second);
            if (keys[0] == "format") return;
        }
        if (keys.size() == 4) return take_name(place);
        place.expect(place.value.is_object(), "an object");
        if (keys.size() == 2) expect_new(place, tuning_.try_emplace(keys[1]).second);
        if (keys.size() == 3) {
            const auto [entry, is_new] = tuning_[keys[1]].try_emplace(keys[2]);
            expect_new(place, is_new);
            picked_ = &entry->second;
        }
    }

    Tuning finish(const std::filesystem::path& path) {
        if (!top_.contains("architectures")) {
            refuse_file(path, "the top level has no \"architectures\"");
        }
        for (auto& [architecture, picks] : tuning_) {
            for (auto& [problem, picked] : picks) {
                if (picked.nondeterministic.empty()) picked.nondeterministic = picked.instance;
                if (!picked.instance.empty()) continue;
                const std::array<std::string, 3> keys{"architectures", architecture, problem};
                Place{path, keys, nullptr}.refuse("has no \"instance\"");
            }
        }
        return std::move(tuning_);
    }

  private:
    static void expect_one_of(const Place& place, const char* one, const char* other) {
        const std::string& key = place.keys.back();
        if (key != one && key != other) place.refuse("is not part of the format");
    }

    static void expect_new(const Place& place, bool is_new) {
        if (!is_new) place.refuse("is given twice");
    }

    void take_name(const Place& place) {
        expect_one_of(place, "instance", "nondeterministic");
        std::string& name =
            place.keys.back() == "instance" ? picked_->instance : picked_->nondeterministic;
        expect_new(place, name.empty());
        if (place.value.is_string()) place.value.get_to(name);
        place.expect(!name.empty(), "the name of an instance");
    }

    std::set<std::string> top_;
    Tuning tuning_;
    Picked* picked_ = nullptr;
};

}  // namespace

Tuning read_tuning(const std::filesystem::path& path) try {
    const std::string text = read_text(path);
    check_format(path, text);
    TuningReader reader;
    walk_json(path, text, [&](const Place& place) { reader.take(place); });
    return reader.finish(path);
} catch (const std::bad_alloc&) {
    refuse_file(path, "does not fit in memory");
}

std::string tuning_text(const Tuning& tuning) {
    nlohmann::json architectures = nlohmann::json::object();
    for (const auto& [architecture, picks] : tuning) {
        nlohmann::json& problems = architectures[architecture] = nlohmann::json::object();
        for (const auto& [problem, picked] : picks) {
            nlohmann::json& entry = problems[problem];
            entry["instance"] = picked.instance;
            if (picked.nondeterministic != picked.instance) {
                entry["nondeterministic"] = picked.nondeterministic;
            }
        }
    }
    return nlohmann::json{{"format", format}, {"architectures", architectures}}.dump(2) + "\n";
}

}  // namespace ops::tuning
