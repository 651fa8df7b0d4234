// Call logs: an `ops_profiler` command on each line.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

namespace ops::tuning {

class File;

/// The arguments on each line, with one space between them. A line that has none is empty.
std::vector<std::string> commands_in(std::string_view text);

/// Appends to a log that other processes may be appending to. It serves one thread at a time.
class LogWriter {
  public:
    explicit LogWriter(const std::filesystem::path& path);

    /// Adds a line for these arguments of the profiler, unless the log has it.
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
