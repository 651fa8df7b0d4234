// The flags that say a case, on the command line and in a call log.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "profiler/case.hpp"

namespace CLI {
class App;
}

namespace ops::profiler {

/// Adds and returns a command for each operation. Parsing one fills in `which`.
std::vector<CLI::App*> add_commands(CLI::App& app, Case& which);

/// Reads what `command_line` writes, and every other spelling of it.
class CaseParser {
  public:
    CaseParser();
    ~CaseParser();

    /// Throws an error that names the flag at fault.
    Case parse(const std::string& arguments);

  private:
    Case case_;
    std::unique_ptr<CLI::App> app_;
};

}  // namespace ops::profiler
