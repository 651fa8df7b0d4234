#include "src/tuning/file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <new>
#include <system_error>
#include <tuple>
#include <utility>

#include "ops/core/status.hpp"

namespace ops::tuning {

void refuse_file(const std::filesystem::path& path, std::string_view cause) {
    throw Error(detail::invalid(path.empty() ? "''" : path.string(), ": ", cause));
}

void refuse_line(const std::filesystem::path& path, std::size_t line, std::string_view cause) {
    refuse_file(path.string() + ":" + std::to_string(line), cause);
}

auto File::attempt(const auto& call) const {
    for (;;) {
        if (const auto result = call(); result >= 0) return result;
        if (errno != EINTR) refuse_file(path_, std::generic_category().message(errno));
    }
}

File::File(std::filesystem::path path, int flags)
    : path_(std::move(path)),
      descriptor_(attempt([&] { return ::open(path_.c_str(), flags | O_CLOEXEC, 0666); })) {}

// A child that another thread forks meanwhile shares the lock, so closing alone might not free it.
File::~File() {
    ::flock(descriptor_, LOCK_UN);
    ::close(descriptor_);
}

void File::lock() const {
    attempt([&] { return ::flock(descriptor_, LOCK_EX); });
}

bool File::is_in_place() const {
    struct stat own{};
    struct stat named{};
    attempt([&] { return ::fstat(descriptor_, &own); });
    return ::stat(path_.c_str(), &named) == 0 && named.st_dev == own.st_dev &&
           named.st_ino == own.st_ino;
}

void File::seek(std::size_t offset) const {
    attempt([&] { return ::lseek(descriptor_, static_cast<off_t>(offset), SEEK_SET); });
}

std::size_t File::size() const {
    struct stat own{};
    attempt([&] { return ::fstat(descriptor_, &own); });
    return static_cast<std::size_t>(own.st_size);
}

std::string File::read_rest() const {
    const auto check = [&](std::size_t bytes) {
        if (bytes > max_file_bytes) refuse_file(path_, "is over the limit of 256 MiB");
    };
    check(size());
    std::string bytes;
    std::array<char, 4096> block{};
    const auto read = [&] { return ::read(descriptor_, block.data(), block.size()); };
    while (const auto count = static_cast<std::size_t>(attempt(read))) {
        check(bytes.size() + count);  // a pipe tells no size
        bytes.append(block.data(), count);
    }
    return bytes;
}

void File::write(std::string_view bytes) const {
    const auto write = [&] { return ::write(descriptor_, bytes.data(), bytes.size()); };
    while (!bytes.empty()) bytes.remove_prefix(static_cast<std::size_t>(attempt(write)));
}

void File::truncate(std::size_t size) const {
    attempt([&] { return ::ftruncate(descriptor_, static_cast<off_t>(size)); });
}

void File::take_rights_of(const std::filesystem::path& other) const {
    struct stat model{};
    attempt([&] { return ::stat(other.c_str(), &model); });
    // Only root may give a file away, but any member of a group may give it that group.
    std::ignore = ::fchown(descriptor_, static_cast<uid_t>(-1), model.st_gid);
    attempt([&] { return ::fchmod(descriptor_, model.st_mode & ALLPERMS); });
    std::ignore = ::fchown(descriptor_, model.st_uid, static_cast<gid_t>(-1));
}

void File::sync() const {
    attempt([&] { return ::fsync(descriptor_); });
}

std::string read_text(const std::filesystem::path& path) try {
    std::string text = File(path, O_RDONLY).read_rest();
    if (const std::size_t zero = text.find('\0'); zero != std::string::npos) {
        const auto line = 1 + std::count(text.data(), text.data() + zero, '\n');
        refuse_line(path, static_cast<std::size_t>(line),
                    "holds a zero byte, so it is UTF-16 or damaged; it must be UTF-8 text");
    }
    return text;
} catch (const std::bad_alloc&) {
    refuse_file(path, "does not fit in memory");
}

}  // namespace ops::tuning
