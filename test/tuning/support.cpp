#include "test/tuning/support.hpp"

#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "src/tuning/file.hpp"

namespace ops::test {

namespace fs = std::filesystem;

Lines lines_of(const std::string& text) {
    Lines lines;
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);) lines.push_back(line);
    return lines;
}

void write_file(const std::string& path, const std::string& text) { std::ofstream(path) << text; }

testing::AssertionResult mentions(const std::string& text, const std::string& part) {
    if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "'" << part << "' is not in: " << text;
}

Outcome shell(const std::string& command) {
    const std::string script = "unset OPS_LOG OPS_TUNING; profiler() { '" OPS_PROFILER
                               "' \"$@\"; }; client() { '" OPS_CLIENT "' \"$@\"; }; (" +
                               command + ") >../output 2>../errors";
    const int status = std::system(script.c_str());  // NOLINT(bugprone-command-processor)
    return {status == 0, tuning::read_text("../output"), tuning::read_text("../errors")};
}

void TuningTest::SetUp() {
    before_ = fs::current_path();
    directory_ = fs::path(testing::TempDir()) / ("ops_tuning_" + std::to_string(::getpid()));
    fs::remove_all(directory_);
    fs::create_directories(directory_ / "work");
    fs::current_path(directory_ / "work");
    ASSERT_EQ(ops_load_tuning(nullptr), OPS_SUCCESS);
    ASSERT_EQ(ops_create(&handle), OPS_SUCCESS);
}

void TuningTest::TearDown() {
    ops_destroy(handle);
    fs::current_path(before_);
    fs::remove_all(directory_);
}

}  // namespace ops::test
