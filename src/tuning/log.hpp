// Call logs: an `ops_profiler` command on each line.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_set>

namespace ops::tuning {

class File;

/// More than libops can write within `max_file_bytes`.
inline constexpr std::size_t max_log_lines = 8'000'000;

/// Visits each line that has arguments: its number, and those with one space between them. If the
/// text is over a limit it throws instead, naming `path`.
void for_each_command(const std::filesystem::path& path, std::string_view text,
                      const std::function<void(std::size_t, const std::string&)>& visit);

/// Appends to a log that other processes may be appending to. It serves one thread at a time.
class LogWriter {
  public:
    explicit LogWriter(const std::filesystem::path& path);

    /// Adds a line for these arguments of the profiler, unless the log has it. It throws if the
    /// file holds something other than a log.
    void add(const std::string& command);

  private:
    /// Reads what others have added since this writer last held the lock.
    void catch_up(const File& file);
    void append(const File& file, std::string line);

    std::filesystem::path path_;
    std::unordered_set<std::string> known_;
    std::size_t bytes_read_ = 0;
};

}  // namespace ops::tuning
