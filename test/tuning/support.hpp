#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "ops/ops.h"
#include "profiler/save.hpp"

namespace ops::test {

using profiler::current_architecture;
using Lines = std::vector<std::string>;

Lines lines_of(const std::string& text);
void write_file(const std::string& path, const std::string& text);
testing::AssertionResult mentions(const std::string& text, const std::string& part);

struct Outcome {
    bool succeeded;
    std::string output, errors;
};

/// Runs a shell command, in which `profiler` and `client` are the programs of this build.
Outcome shell(const std::string& command);

/// Runs in an empty directory of its own, with a handle and no tuning.
class TuningTest : public testing::Test {
  protected:
    void SetUp() override;
    void TearDown() override;

    ops_handle handle = nullptr;

  private:
    std::filesystem::path before_, directory_;
};

}  // namespace ops::test
