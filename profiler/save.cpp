#include "profiler/save.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "ops/backend/runtime.hpp"
#include "ops/core/status.hpp"
#include "src/hardware.hpp"
#include "src/tuning/file.hpp"

namespace ops::profiler {
namespace {

namespace fs = std::filesystem;
using tuning::refuse_file;

/// Where a link leads, even if nothing is there yet, so that the link stays. A loop throws.
fs::path target_of(const fs::path& path) {
    const fs::path target = fs::weakly_canonical(fs::absolute(path));
    return fs::is_symlink(target) ? target_of(target.parent_path() / fs::read_symlink(target))
                                  : target;
}

fs::path draft_of(const fs::path& target) { return target.string() + ".saving"; }

/// The file may be absent, or be renamed by another save meanwhile.
void check_writable(const fs::path& file, const fs::path& name) {
    const fs::file_status status = fs::symlink_status(file);
    if (!fs::exists(status)) return;
    if (fs::is_directory(status)) refuse_file(name, "is a directory");
    if (!fs::is_regular_file(status)) refuse_file(name, "is not a regular file");
    if (::access(file.c_str(), W_OK) != 0 && errno != ENOENT) refuse_file(name, "is not writable");
}

/// An empty file, such as `mktemp` makes, holds nothing to lose.
tuning::Tuning saved_in(const fs::path& path) {
    return fs::exists(path) && !fs::is_empty(path) ? tuning::read_tuning(path) : tuning::Tuning{};
}

void replace(const fs::path& target, const tuning::File& draft, const std::string& text) {
    if (text.size() > tuning::max_file_bytes) {
        refuse_file(target, "would pass the limit of 256 MiB");
    }
    draft.truncate(0);  // a save that was killed leaves its draft
    draft.write(text);
    draft.sync();
    if (fs::exists(target)) draft.take_rights_of(target);
    fs::rename(draft_of(target), target);
}

}  // namespace

std::string current_architecture() {
    int device = 0;
    throw_on_error(detail::current_device(device));
    return architecture_of(device);
}

void check_destination(const fs::path& path) {
    if (path.empty()) refuse_file(path, "is not the name of a file");
    const fs::path target = target_of(path);
    const fs::path directory = target.parent_path();
    check_writable(target, path);
    if (!fs::is_directory(directory)) {
        refuse_file(path, "there is no directory " + directory.string());
    }
    if (::access(directory.c_str(), W_OK) != 0) refuse_file(path, "its directory is not writable");
    check_writable(draft_of(target), draft_of(target));
    saved_in(path);
}

// The draft is the lock too, so no other file is left behind. Whoever waited for it while it was
// renamed holds the saved file instead, and starts over.
void save_picks(const fs::path& path, const std::string& architecture, const tuning::Picks& picks) {
    const fs::path target = target_of(path);
    const fs::path draft_path = draft_of(target);
    for (;;) {
        const tuning::File draft(draft_path, O_WRONLY | O_CREAT | O_NOFOLLOW);
        draft.lock();
        if (!draft.is_in_place()) continue;
        try {
            tuning::Tuning merged = saved_in(path);
            for (const auto& [problem, picked] : picks) merged[architecture][problem] = picked;
            return replace(target, draft, tuning::tuning_text(merged));
        } catch (...) {
            std::error_code ignored;
            fs::remove(draft_path, ignored);
            throw;
        }
    }
}

}  // namespace ops::profiler
