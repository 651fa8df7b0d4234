#include "src/tuning/log.hpp"

#include <fcntl.h>

#include <algorithm>

#include "src/case/flags.hpp"
#include "src/tuning/file.hpp"

namespace ops::tuning {
namespace {

constexpr std::string_view program = "ops_profiler";

/// Removes and returns all before the first character that `is_end` accepts.
std::string_view take_until(std::string_view& text, const auto& is_end) {
    const std::string_view taken(text.begin(), std::find_if(text.begin(), text.end(), is_end));
    text.remove_prefix(taken.size());
    return taken;
}

/// Visits the number of each line, and what it holds before any comment.
void for_each_line(std::string_view text, const auto& visit) {
    for (std::size_t number = 1; !text.empty(); ++number) {
        const auto line = take_until(text, [](char c) { return c == '\r' || c == '\n'; });
        visit(number, line.substr(0, line.find('#')));
        if (text.starts_with('\r')) text.remove_prefix(1);
        if (text.starts_with('\n')) text.remove_prefix(1);
    }
}

std::string command_on(std::string_view line) {
    // On any line, because logs get joined.
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
    const auto is_space = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
    std::string command;
    for (;;) {
        take_until(line, std::not_fn(is_space));
        const std::string_view word = take_until(line, is_space);
        if (word.empty()) return command;
        if (!command.empty()) {
            command.append(" ").append(word);
        } else if (word.substr(word.rfind('/') + 1) != program) {
            command = word;
        }
    }
}

void check_limits(const std::filesystem::path& path, std::string_view text) {
    for_each_line(text, [&](std::size_t number, std::string_view line) {
        if (number > max_log_lines) refuse_file(path, "is over the limit of 8,000,000 lines");
        if (line.size() > profiler::max_command_bytes) {
            refuse_line(path, number, "is over the limit of 4,096 bytes for a call");
        }
    });
}

bool looks_like_a_call(std::string_view command) {
    const std::string_view name = command.substr(0, command.find(' '));
    const auto is_called = [&](const table::Operation& each) {
        return each.spelling().command == name;
    };
    return std::ranges::any_of(table::operations(), is_called) &&
           command.find(" --shape") != std::string_view::npos;
}

/// Only the first call tells: a slip further down is for a replay to report.
void check_is_log(const std::filesystem::path& path, std::string_view text) {
    bool has_call = false;
    for_each_line(text, [&](std::size_t number, std::string_view line) {
        if (has_call) return;
        const std::string command = command_on(line.substr(0, profiler::max_command_bytes));
        has_call = looks_like_a_call(command);
        if (has_call || command.empty()) return;
        refuse_line(path, number, "is not a call, so the file is not a log and stays as it is");
    });
}

}  // namespace

void for_each_command(const std::filesystem::path& path, std::string_view text,
                      const std::function<void(std::size_t, const std::string&)>& visit) {
    check_limits(path, text);
    for_each_line(text, [&](std::size_t number, std::string_view line) {
        if (const std::string command = command_on(line); !command.empty()) visit(number, command);
    });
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
    if (file.size() < bytes_read_) bytes_read_ = 0;
    file.seek(bytes_read_);
    const std::string added = file.read_rest();
    if (bytes_read_ == 0) check_is_log(path_, added);
    for_each_command(path_, added, [&](std::size_t /*line*/, const std::string& command) {
        known_.insert(command);
    });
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
