#include "profiler/save.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <system_error>

#include "ops/backend/runtime.hpp"
#include "ops/core/status.hpp"
#include "src/tuning/file.hpp"

namespace ops::profiler {
namespace {

namespace fs = std::filesystem;
using tuning::refuse_file;

/// Where a link leads, so that the link stays.
fs::path target_of(const fs::path& path) { return fs::weakly_canonical(fs::absolute(path)); }

/// An empty file, such as `mktemp` makes, holds nothing to lose.
tuning::Tuning saved_in(const fs::path& path) {
    return fs::exists(path) && !fs::is_empty(path) ? tuning::read_tuning(path) : tuning::Tuning{};
}

void replace(const fs::path& target, const fs::path& draft_path, const tuning::File& draft,
             const std::string& text) {
    if (text.size() > tuning::max_file_bytes) {
        refuse_file(target, "would pass the limit of 256 MiB");
    }
    fs::resize_file(draft_path, 0);  // a save that was killed leaves its draft
    draft.write(text);
    draft.sync();
    if (fs::exists(target)) fs::permissions(draft_path, fs::status(target).permissions());
    fs::rename(draft_path, target);
}

}  // namespace

std::string current_architecture() {
    int device = 0;
    std::string name;
    throw_on_error(detail::current_device(device));
    throw_on_error(detail::device_architecture(name, device));
    return name;
}

void check_destination(const fs::path& path) {
    if (path.empty()) refuse_file(path, "is not the name of a file");
    const fs::path target = target_of(path);
    const fs::path directory = target.parent_path();
    if (fs::is_directory(target)) refuse_file(path, "is a directory");
    if (!fs::is_directory(directory)) {
        refuse_file(path, "there is no directory " + directory.string());
    }
    if (::access(directory.c_str(), W_OK) != 0) refuse_file(path, "its directory is not writable");
    if (!fs::exists(target)) return;
    if (!fs::is_regular_file(target)) refuse_file(path, "is not a regular file");
    if (::access(target.c_str(), W_OK) != 0) refuse_file(path, "is not writable");
    saved_in(path);
}

// The draft is the lock too, so no other file is left behind. Whoever waited for it while it was
// renamed holds the saved file instead, and starts over.
void save_picks(const fs::path& path, const std::string& architecture, const tuning::Picks& picks) {
    const fs::path target = target_of(path);
    const fs::path draft_path = target.string() + ".saving";
    for (;;) {
        const tuning::File draft(draft_path, O_WRONLY | O_CREAT | O_NOFOLLOW);
        draft.lock();
        if (!draft.is_in_place()) continue;
        try {
            tuning::Tuning merged = saved_in(path);
            for (const auto& [problem, picked] : picks) merged[architecture][problem] = picked;
            return replace(target, draft_path, draft, tuning::tuning_text(merged));
        } catch (...) {
            std::error_code ignored;
            fs::remove(draft_path, ignored);
            throw;
        }
    }
}

}  // namespace ops::profiler
