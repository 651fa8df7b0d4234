// The command line of ops_profiler.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <set>
#include <string>

#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include "profiler/commands.hpp"
#include "profiler/program.hpp"
#include "profiler/replay.hpp"
#include "profiler/report.hpp"

namespace ops::profiler {
namespace {

/// The flags that every operation has.
struct RunFlags {
    bool verify = false;
    std::string instance;
    std::optional<std::string> json;

    void add_to(CLI::App& app) {
        app.add_flag("--verify", verify, "Check every output against the float64 reference");
        app.add_option("--instance", instance, "Run only this instance")->type_name("NAME");
        app.add_option("--json", json, "Also write the results here")->type_name("FILE");
    }
};

int profile(const Case& which, const RunFlags& flags) {
    if (flags.json) check_json_destination(*flags.json);
    const Workload workload = make_workload(which);
    const auto results = measure(
        workload, {.instance = flags.instance, .verified_elements = flags.verify ? INT64_MAX : 0});
    print_report(which, workload, results);
    flush_output();
    if (flags.json) write_json(*flags.json, which, workload, results);
    if (std::ranges::none_of(results, &Measurement::wrong)) return 0;
    fmt::print(stderr, "ops_profiler: verification failed: the bound is {}\n",
               workload.subject.oracle.bound);
    return 1;
}

CLI::App& add_replay(CLI::App& app, ReplayOptions& options) {
    CLI::App& command = *app.add_subcommand("replay", "Time every problem in a log from OPS_LOG");
    command.add_option("FILE", options.log, "The log")->required();
    command.add_option("--save-tuning", options.tuning, "Merge the picks into this file")
        ->type_name("FILE");
    command.add_flag("--verify", options.verify,
                     "Check a sample of each instance's outputs, and pick none that is wrong");
    return command;
}

int run(int argc, char** argv) {
    CLI::App app("Times and verifies the instances of an operation.", "ops_profiler");
    app.require_subcommand(0, 1);

    CLI::App& list =
        *app.add_subcommand("list", "List the instances of every operation, or of one");
    std::set<std::string> names;
    for (const table::Operation& each : table::operations()) names.emplace(each.spelling().command);
    std::string listed;
    list.add_option("OP", listed, "An operation")->check(CLI::IsMember(names));

    ReplayOptions replay_options;
    const CLI::App& replay_command = add_replay(app, replay_options);

    const Commands commands(app);
    RunFlags flags;
    for (CLI::App* command : commands.all()) flags.add_to(*command);

    CLI11_PARSE(app, argc, argv);
    if (list) {
        list_instances(listed);
        return 0;
    }
    if (replay_command) return replay(replay_options) ? 0 : 1;
    if (const auto which = commands.parsed()) return profile(*which, flags);
    fmt::print(stderr, "{}", app.help());
    return 1;
}

}  // namespace
}  // namespace ops::profiler

int main(int argc, char** argv) {
    return ops::profiler::run_program("ops_profiler", ops::profiler::run, argc, argv);
}
