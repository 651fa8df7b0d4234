// The commands that say a case, on the command line and in a call log.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "src/case/flags.hpp"

namespace CLI {
class App;
}

namespace ops::profiler {

/// Adds to an app a command for each spelling of the operations, with the flags of all that it
/// runs.
class Commands {
  public:
    explicit Commands(CLI::App& app);

    const std::vector<CLI::App*>& all() const { return commands_; }

    /// The case of the command that the app has just parsed, if it was one of these.
    std::optional<Case> parsed() const;

  private:
    std::vector<CLI::App*> commands_;
};

/// Reads what `command_line` writes, and every other spelling of it.
class CaseParser {
  public:
    CaseParser();
    ~CaseParser();

    /// Throws an error that names the flag at fault.
    Case parse(const std::string& arguments);

  private:
    std::unique_ptr<CLI::App> app_;
    Commands commands_;
};

}  // namespace ops::profiler
