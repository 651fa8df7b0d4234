// The command line of ops_profiler.
#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include "profiler/binding.hpp"
#include "profiler/case_workload.hpp"
#include "profiler/dtypes.hpp"
#include "profiler/report.hpp"

namespace ops::profiler {
namespace {

/// Adds an option that takes integers joined by 'x' or ','.
template <class List>
CLI::Option* add_integers(CLI::App& app, const std::string& flag, List& values,
                          const std::string& help) {
    const auto parse = [flag, &values](const std::string& text) {
        const char* const end = text.data() + text.size();
        for (const char* next = text.data();; ++next) {
            std::int64_t value = 0;
            const auto [stop, error] = std::from_chars(next, end, value);
            if (error != std::errc{} || (stop != end && *stop != 'x' && *stop != ',')) {
                throw CLI::ValidationError(
                    flag, "'" + text + "' is not a list of 64-bit integers like 64x4096 or 4096,1");
            }
            values.push_back(value);
            if (stop == end) return;
            next = stop;
        }
    };
    return app.add_option_function<std::string>(flag, parse, help)->type_name("LIST");
}

/// Adds an option that sets `target` to one of some named values.
template <class Value, class Target>
CLI::Option* add_choice(CLI::App& app, const std::string& flag,
                        const std::map<std::string, Value>& values, Target& target,
                        const std::string& help) {
    const auto choose = [values, &target](const std::string& name) { target = values.at(name); };
    return app.add_option_function<std::string>(flag, choose, help)->check(CLI::IsMember(values));
}

/// The values of an enumeration, from their names in order.
template <class Enum>
std::map<std::string, Enum> choices(std::span<const std::string_view> names) {
    std::map<std::string, Enum> values;
    for (const std::string_view name : names) {
        values.emplace(name, static_cast<Enum>(values.size()));
    }
    return values;
}

template <class Target>
void add_dtype(CLI::App& app, const std::string& flag, Target& dtype, const std::string& help) {
    std::map<std::string, ops_dtype> dtypes;
    for (const ops_dtype each : all_dtypes) dtypes.emplace(dtype_name(each), each);
    add_choice(app, flag, dtypes, dtype, help);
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

void add_tensor_flags(CLI::App& app, Case& which) {
    add_integers(app, "--shape", which.shape, "Lengths, such as 64x4096x768")->required();
    add_dtype(app, "--dtype", which.dtype, "Element type (default: f32)");
    add_integers(app, "--strides", which.input_strides,
                 "Of the inputs, in elements (default: dense)");
    add_integers(app, "--output-strides", which.output_strides, "Of the outputs (default: dense)");
    app.add_option("--misalign", which.misalign,
                   "Start each tensor this many elements off alignment")
        ->check(CLI::Range(0, 4096));
    app.add_flag("--allow-nondeterministic", which.allow_nondeterministic,
                 "Admit instances whose bits may differ between runs");
}

void add_scan_flags(CLI::App& app, const Function& function, Case& which) {
    app.add_option("--dim", which.scan.dim, "The axis to scan (default: the last)");
    app.add_flag("--reverse", which.scan.reverse, "Scan from the last element to the first");
    app.add_flag("--carry", which.carries, "Go on from a state, and leave the final one");
    if (function.indexed || function.is_recurrence()) return;
    app.add_flag("--exclusive", which.scan.exclusive, "Leave each input out of its own output");
}

void add_reduce_flags(CLI::App& app, const Function& function, Case& which) {
    add_integers(app, "--dim", which.reduce.dims, "The axes to reduce, such as 0,2 (default: all)");
    if (function.indexed) return;
    add_dtype(app, "--output-dtype", which.output_dtype, "A wider element type for the output");
    app.add_option("--alpha", which.reduce.alpha, "The factor of the result (default: 1)");
    app.add_option("--beta", which.reduce.beta, "The factor of what the output held (default: 0)");
}

void add_segment_flags(CLI::App& app, const Function& function, Case& which) {
    SegmentCase& segment = which.segment;
    app.add_option("--segments", segment.segments, "How many (default: as many as ids)")
        ->check(CLI::Range(std::int64_t{1}, detail::max_elements));
    add_choice(app, "--ids", choices<IdPattern>(id_pattern_names), segment.ids,
               "How they are drawn (default: uniform)");
    if (function.is_gather()) {
        app.add_option("--sources", segment.sources, "The rows of x (default: as many as segments)")
            ->check(CLI::Range(std::int64_t{1}, detail::max_elements));
        app.add_option("--weight-rank", segment.weight_rank,
                       "The leading dims that have a weight, or 0 for none (default: 1)")
            ->check(CLI::Range(0, int{OPS_MAX_RANK}));
    } else {
        app.add_option("--id-rank", segment.id_rank,
                       "The leading dims that have an id (default: 1)")
            ->check(CLI::Range(0, int{OPS_MAX_RANK}));
    }
    add_dtype(app, "--id-dtype", segment.id_dtype, "i32 (the default) or i64");
    app.add_flag("--assume-sorted", segment.assume_sorted,
                 "Tell the library that the ids are sorted");
    app.add_flag("--plan", segment.planned, "Use a plan, which is made before the timing");
}

void add_loss_flags(CLI::App& app, const Function& /*function*/, Case& which) {
    add_choice(app, "--reduction", choices<LossReduction>(loss_reduction_names),
               which.loss.reduction, "What becomes of the losses of the rows (default: mean)");
    add_choice(app, "--weight", choices<Weighting>(weighting_names), which.loss.weight,
               "What has a weight of its own (default: none)");
}

void add_diagonal_flags(CLI::App& app, const Function& function, Case& which) {
    app.add_option("--offset", which.diagonal.offset,
                   "How far above the main diagonal (default: 0)");
    if (function.command == "diag" || function.command == "diagflat") return;
    app.add_option("--dim1", which.diagonal.dim1, "The dim of the rows of the matrices");
    app.add_option("--dim2", which.diagonal.dim2, "The dim of their columns");
}

/// A command for each operation. It runs the first of its functions, unless a flag picks another.
void add_commands(CLI::App& app, Case& which, RunFlags& flags) {
    const std::map<Family, void (*)(CLI::App&, const Function&, Case&)> add_own_flags{
        {Family::reduce, add_reduce_flags},
        {Family::scan, add_scan_flags},
        {Family::segment, add_segment_flags},
        {Family::loss, add_loss_flags},
        {Family::diagonal, add_diagonal_flags}};
    for (const Function& function : functions) {
        const std::string name(function.command);
        const auto choose = [&] { which.name = function.name; };
        if (function.is_gradient()) {
            app.get_subcommand(name)->add_flag_callback("--backward", choose, "Run the gradient");
        }
        if (function.help == nullptr) continue;
        CLI::App& command = *app.add_subcommand(name, function.help);
        command.preparse_callback([choose](std::size_t /*arguments*/) { choose(); });
        add_tensor_flags(command, which);
        add_own_flags.at(function.family)(command, function, which);
        flags.add_to(command);
    }
    for (const char* name : {"unsorted_segment_sum", "gather_segment_sum"}) {
        CLI::Option* gathers = app.get_subcommand(name)->get_option("--backward");
        gathers->excludes("--plan")->excludes("--assume-sorted");
    }
    app.get_subcommand("logcumsumexp")->get_option("--backward")->excludes("--carry");

    const std::map<std::string, std::string> norms{
        {"1", "norm1"}, {"2", "norm2"}, {"inf", "abs_max"}};
    add_choice(*app.get_subcommand("vector_norm"), "--ord", norms, which.name,
               "Which norm (default: 2)");
    std::map<std::string, std::string> reductions;
    for (const std::string name : {"sum", "mean", "prod", "max", "min", "logsumexp"}) {
        reductions.emplace(name, "unsorted_segment_" + name);
    }
    add_choice(*app.get_subcommand("segment_reduce"), "--reduce", reductions, which.name,
               "Which reduction")
        ->required();
}

/// Lists one command's instances, or those of all if it is empty.
void list_instances(const std::string& command) {
    for (const Function& function : functions) {
        if (!command.empty() && function.command != command) continue;
        for (const Binding& binding : bindings()) {
            if (binding.name != function.name) continue;
            std::string dtypes(dtype_name(binding.dtype));
            if (dtype_size(binding.accumulator) == 8 && dtype_size(binding.dtype) < 8) {
                dtypes += fmt::format(">{}", dtype_name(binding.accumulator));
            }
            fmt::print("{:<27} {:<16} {:<7}", function.command,
                       function.variant.empty() ? "forward" : function.variant, dtypes);
            for (const auto& instance : binding.instances()) {
                fmt::print(" {}", instance->GetTypeString());
            }
            fmt::print("\n");
        }
    }
}

int profile(const Case& which, const Workload& workload, const RunFlags& flags) {
    const auto results = measure(
        workload, {.instance = flags.instance, .verified_elements = flags.verify ? INT64_MAX : 0});
    print_report(which, workload, results);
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
    std::set<std::string> commands;
    for (const Function& function : functions) commands.emplace(function.command);
    std::string listed;
    list.add_option("OP", listed, "An operation")->check(CLI::IsMember(commands));

    Case which;
    RunFlags flags;
    add_commands(app, which, flags);

    CLI11_PARSE(app, argc, argv);
    if (list) {
        list_instances(listed);
        return 0;
    }
    if (!which.name.empty()) return profile(which, *make_workload(which), flags);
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
