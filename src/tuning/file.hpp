// What call logs and tuning files need of the file system. Every failure names the file.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace ops::tuning {

/// The largest log or tuning file: over a million problems.
inline constexpr std::size_t max_file_bytes = std::size_t{256} << 20;

/// Throws an OPS_INVALID_ARGUMENT whose message is "path: cause".
[[noreturn]] void refuse_file(const std::filesystem::path& path, std::string_view cause);

/// The same with "path:line: cause".
[[noreturn]] void refuse_line(const std::filesystem::path& path, std::size_t line,
                              std::string_view cause);

/// An open file, which is closed and unlocked with the object.
class File {
  public:
    /// `flags` are those of `open`.
    File(std::filesystem::path path, int flags);
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    ~File();

    /// Waits until no other `File`, in any process, has the lock.
    void lock() const;

    /// Whether the path still leads to this file.
    bool is_in_place() const;

    std::size_t size() const;
    void seek(std::size_t offset) const;
    std::string read_rest() const;
    void write(std::string_view bytes) const;
    void truncate(std::size_t size) const;

    /// Takes the permissions of another file, and its owner and group if this user may give them.
    void take_rights_of(const std::filesystem::path& other) const;

    /// Waits until what was written is on the disk.
    void sync() const;

  private:
    /// Repeats a system call that a signal interrupts, and throws if it fails.
    auto attempt(const auto& call) const;

    std::filesystem::path path_;
    int descriptor_;
};

/// The whole of a file of UTF-8 text.
std::string read_text(const std::filesystem::path& path);

}  // namespace ops::tuning
