#include "src/tuning/log.hpp"

#include <fcntl.h>

#include <sstream>
#include <utility>

#include "src/tuning/file.hpp"

namespace ops::tuning {
namespace {

constexpr std::string_view program = "ops_profiler";

std::string command_on(std::string_view line) {
    // On any line, because logs get joined.
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
    std::istringstream words(std::string(line.substr(0, line.find('#'))));
    std::string command;
    for (std::string word; words >> word;) {
        if (!command.empty()) {
            command.append(" ").append(word);
        } else if (std::filesystem::path(word).filename() != program) {
            command = word;
        }
    }
    return command;
}

}  // namespace

std::vector<std::string> commands_in(std::string_view text) {
    std::vector<std::string> commands;
    while (!text.empty()) {
        const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
        commands.push_back(command_on(line));
        text.remove_prefix(line.size());
        if (text.starts_with('\r')) text.remove_prefix(1);
        if (text.starts_with('\n')) text.remove_prefix(1);
    }
    return commands;
}

// Absolute, because the program may change its directory.
LogWriter::LogWriter(const std::filesystem::path& path) : path_(std::filesystem::absolute(path)) {}

void LogWriter::add(const std::string& command) {
    if (known_.contains(command)) return;
    const std::string line = std::string(program) + " " + command + "\n";
    const File file(path_, O_RDWR | O_CREAT | O_APPEND);
    if (std::filesystem::is_regular_file(path_)) {
        file.lock();
        catch_up(file);
        if (!known_.contains(command)) append(file, line);
    } else {
        file.write(line);  // a terminal or a pipe, which cannot be read back
    }
    known_.insert(command);
}

void LogWriter::catch_up(const File& file) {
    if (std::filesystem::file_size(path_) < bytes_read_) bytes_read_ = 0;
    file.seek(bytes_read_);
    const std::string added = file.read_rest();
    for (std::string& each : commands_in(added)) known_.insert(std::move(each));
    bytes_read_ += added.size();
}

void LogWriter::append(const File& file, std::string line) {
    const std::size_t size = bytes_read_;
    if (size > 0) {
        file.seek(size - 1);
        if (file.read_rest() != "\n") line = "\n" + line;  // as editors leave it
    }
    if (size + line.size() > max_file_bytes) refuse_file(path_, "is at the limit of 256 MiB");
    try {
        file.write(line);
    } catch (...) {
        file.truncate(size);  // half a line may read as another problem
        throw;
    }
    bytes_read_ += line.size();
}

}  // namespace ops::tuning
