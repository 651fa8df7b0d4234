// The command line of ops_profiler.
#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include "profiler/dtypes.hpp"
#include "profiler/logcumsumexp.hpp"
#include "profiler/report.hpp"

namespace ops::profiler {
namespace {

/// Adds an option that takes integers joined by 'x' or ','.
CLI::Option* add_integers(CLI::App& app, const std::string& flag, std::vector<std::int64_t>& values,
                          const std::string& help) {
    const auto parse = [flag, &values](const std::string& text) {
        const char* const end = text.data() + text.size();
        for (const char* next = text.data();; ++next) {
            const auto [stop, error] = std::from_chars(next, end, values.emplace_back());
            if (error != std::errc{} || (stop != end && *stop != 'x' && *stop != ',')) {
                throw CLI::ValidationError(
                    flag, "'" + text + "' is not a list of 64-bit integers like 64x4096 or 4096,1");
            }
            if (stop == end) return;
            next = stop;
        }
    };
    return app.add_option_function<std::string>(flag, parse, help)->type_name("LIST");
}

void add_dtype(CLI::App& app, ops_dtype& dtype) {
    std::map<std::string, ops_dtype> dtypes;
    for (const ops_dtype each : {OPS_F32, OPS_F16, OPS_BF16, OPS_F64, OPS_I8, OPS_I32, OPS_I64}) {
        dtypes.emplace(dtype_name(each), each);
    }
    const auto choose = [dtypes, &dtype](const std::string& name) { dtype = dtypes.at(name); };
    app.add_option_function<std::string>("--dtype", choose, "Element type (default: f32)")
        ->check(CLI::IsMember(dtypes));
}

/// The flags that every operation has.
struct RunFlags {
    bool verify = false;
    std::string instance;
    std::string json;

    void add_to(CLI::App& app) {
        const auto writable = [](const std::string& text) -> std::string {
            const auto path = std::filesystem::absolute(text);
            if (std::filesystem::is_directory(path)) return text + " is a directory";
            if (std::filesystem::is_directory(path.parent_path())) return {};
            return "there is no directory " + path.parent_path().string();
        };
        app.add_flag("--verify", verify, "Check every output against the float64 reference");
        app.add_option("--instance", instance, "Run only this instance")->type_name("NAME");
        app.add_option("--json", json, "Also write the results here")
            ->type_name("FILE")
            ->check(writable);
    }
};

void add_scan_flags(CLI::App& app, ScanCase& scan) {
    add_integers(app, "--shape", scan.shape, "Lengths, such as 64x4096x768")->required();
    add_dtype(app, scan.dtype);
    add_integers(app, "--strides", scan.input_strides,
                 "Of the inputs, in elements (default: dense)");
    add_integers(app, "--output-strides", scan.output_strides, "Of the output (default: dense)");
    app.add_option("--misalign", scan.misalign,
                   "Start each tensor this many elements off alignment")
        ->check(CLI::Range(0, 4096));
    app.add_option("--dim", scan.options.dim, "The axis to scan (default: the last)");
    app.add_flag("--exclusive", scan.options.exclusive, "Leave each input out of its own output");
    app.add_flag("--reverse", scan.options.reverse, "Scan from the last element to the first");
    app.add_flag("--backward", scan.backward, "Run the gradient");
}

void list_instances() {
    for (const bool backward : {false, true}) {
        for (const ops_dtype dtype : built_dtypes) {
            fmt::print("logcumsumexp {:<8} {:<4}", backward ? "backward" : "forward",
                       dtype_name(dtype));
            for (const auto& instance : logcumsumexp_instances(dtype, backward)) {
                fmt::print(" {}", instance->GetTypeString());
            }
            fmt::print("\n");
        }
    }
}

int profile(const Workload& workload, const RunFlags& flags) {
    const auto results = measure(
        workload, {.instance = flags.instance, .verified_elements = flags.verify ? INT64_MAX : 0});
    print_report(workload, results);
    if (!flags.json.empty()) write_json(flags.json, workload, results);
    if (std::ranges::none_of(results, &Measurement::wrong)) return 0;
    fmt::print(stderr, "ops_profiler: verification failed: the bound is {}\n",
               workload.error_bound);
    return 1;
}

int run(int argc, char** argv) {
    CLI::App app("Times and verifies the instances of an operation.", "ops_profiler");
    app.require_subcommand(0, 1);

    CLI::App& list =
        *app.add_subcommand("list", "List the instances of every operation, or of one");
    list.add_option("OP", "An operation")->check(CLI::IsMember({"logcumsumexp"}));

    ScanCase scan;
    RunFlags flags;
    CLI::App& logcumsumexp =
        *app.add_subcommand("logcumsumexp", "y_j = log of the sum of exp(x_i) for i <= j");
    add_scan_flags(logcumsumexp, scan);
    flags.add_to(logcumsumexp);

    CLI11_PARSE(app, argc, argv);
    if (logcumsumexp) return profile(*logcumsumexp_workload(scan), flags);
    if (list) {
        list_instances();
        return 0;
    }
    fmt::print(stderr, "{}", app.help());
    return 1;
}

}  // namespace
}  // namespace ops::profiler

int main(int argc, char** argv) {
    try {
        return ops::profiler::run(argc, argv);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "ops_profiler: %s\n", error.what());
        return 1;
    }
}
