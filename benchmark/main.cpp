// Measures the default picks against the speed targets, and verifies what it timed.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include "benchmark/listing.hpp"
#include "benchmark/targets.hpp"
#include "ops/profile/timing.hpp"
#include "profiler/program.hpp"
#include "profiler/report.hpp"
#include "src/hardware.hpp"

namespace ops::benchmark {
namespace {

struct Options {
    std::vector<std::string> groups;
    bool print_cases = false;
    bool skip_verification = false;
    bool list = false;
    bool calls = false;
    bool yardsticks = false;
};

class Runner {
  public:
    explicit Runner(const Options& options) : options_(options) {}

    /// One cell of the table: the mean, the worst case, and which of them miss their bounds.
    std::string cell(const Target& target, ops_dtype dtype) {
        if (!target.runs_in(dtype)) return "-";
        std::vector<double> figures;
        double log_sum = 0;
        for (const Case& each : target.cases) {
            log_sum += std::log(figures.emplace_back(figure(target, each, dtype)));
        }
        const bool is_time = target.figure == Figure::microseconds;
        const auto against = [&](double value, Bounds bounds) {
            const double bound = bounds.of(dtype);
            std::string shown = fmt::format("{:.1f}{}", value, is_time ? " us" : "%");
            if (bound == 0) return shown;
            const bool met = is_time ? value <= bound : value >= bound;
            return fmt::format("{} ({}{})", shown, met ? "" : "misses ", bound);
        };
        std::string text =
            against(std::exp(log_sum / static_cast<double>(figures.size())), target.mean);
        if (figures.size() > 1) {
            text += ", worst " +
                    against(is_time ? std::ranges::max(figures) : std::ranges::min(figures),
                            target.worst);
        }
        return text;
    }

  private:
    double figure(const Target& target, const Case& each, ops_dtype dtype) {
        const profiler::Measurement result = measure(case_of(target, each.call, dtype));
        if (target.figure == Figure::microseconds) return 1e6 * result.seconds;
        const double yardstick = target.figure == Figure::share_of_copy ? profiler::copy_speed()
                                 : target.figure == Figure::share_of_fill
                                     ? profiler::fill_speed()
                                     : measure(case_of(target, each.plain, dtype)).bytes_per_second;
        return 100 * result.bytes_per_second / yardstick;
    }

    profiler::Measurement measure(const profiler::Case& call) {
        const std::string title = profiler::command_line(call);
        if (const auto known = measured_.find(title); known != measured_.end()) {
            return known->second;
        }

        const std::int64_t sample = options_.skip_verification ? 0 : 1 << 18;
        const profiler::Measurement result =
            profiler::measure(profiler::make_workload(call),
                              {.default_only = true, .verified_elements = sample})
                .front();
        if (result.wrong) throw std::runtime_error("verification failed: " + title);
        if (options_.print_cases) {
            fmt::print(stderr, "{:10.2f} us {:5.1f}% {:8.1e} {:<14} {}\n", 1e6 * result.seconds,
                       100 * result.share_of_copy.value_or(NAN), result.error.value_or(NAN),
                       result.instance, title);
        }
        return measured_[title] = result;
    }

    const Options& options_;
    std::map<std::string, profiler::Measurement> measured_;
};

void print_table(const Options& options, const std::vector<Target>& targets,
                 const std::vector<ops_dtype>& dtypes) {
    const std::string device = profiler::device_name();
    fmt::print(
        "{}: a copy runs at {:.0f} GB/s and a fill at {:.0f}. Targets are in brackets.\n\n| "
        "Function | Cases | Of |",
        device, profiler::copy_speed() / 1e9, profiler::fill_speed() / 1e9);
    for (const ops_dtype dtype : dtypes) fmt::print(" {} |", dtype_name(dtype));
    fmt::print("\n|");
    for (std::size_t column = 0; column < dtypes.size() + 3; ++column) fmt::print("---|");
    fmt::print("\n");
    profiler::flush_output();

    Runner runner(options);
    for (const Target& target : targets) {
        std::string row =
            fmt::format("| {} | {} | {} |", target.function, target.name, name_of(target.figure));
        for (const ops_dtype dtype : dtypes) {
            row += fmt::format(" {} |", runner.cell(target, dtype));
        }
        fmt::print("{}\n", row);
        profiler::flush_output();
    }
}

int run(int argc, char** argv) {
    std::vector<Target> targets = built_targets();
    std::set<std::string> groups;
    for (const Target& target : targets) groups.insert(target.group);

    Options options;
    CLI::App app("Measures the default picks against the speed targets.", "ops_benchmark");
    app.add_option("--group", options.groups, "Run only these groups")
        ->check(CLI::IsMember(groups));
    app.add_flag("--cases", options.print_cases, "Also print every case, on standard error");
    app.add_flag("--no-verify", options.skip_verification, "Skip the check against the reference");
    app.add_flag("--list", options.list, "Only print the targets and their cases, as JSON");
    app.add_flag("--calls", options.calls, "Only print the cases, as a log for ops_profiler replay")
        ->excludes("--list");
    app.add_flag("--yardsticks", options.yardsticks, "Only time a copy and a fill, and print JSON")
        ->excludes("--list", "--calls");
    CLI11_PARSE(app, argc, argv);

    std::erase_if(targets, [&](const Target& target) {
        return !options.groups.empty() && std::ranges::count(options.groups, target.group) == 0;
    });
    std::vector dtypes{OPS_F32, OPS_F16, OPS_BF16, OPS_F64};
    std::erase_if(dtypes, [](ops_dtype dtype) {
        return std::ranges::none_of(table::operations(), [&](const table::Operation& operation) {
            return std::ranges::count(operation.variants, dtype, &table::Variant::dtype) > 0;
        });
    });
    if (options.list) {
        fmt::print("{}\n", list_targets(targets, dtypes));
    } else if (options.calls) {
        fmt::print("{}", list_calls(targets, dtypes));
    } else if (!on_gpu) {
        throw std::runtime_error("the targets are for a GPU build");
    } else if (options.yardsticks) {
        fmt::print("{}\n", list_yardsticks());
    } else {
        print_table(options, targets, dtypes);
    }
    return 0;
}

}  // namespace
}  // namespace ops::benchmark

int main(int argc, char** argv) {
    return ops::profiler::run_program("ops_benchmark", ops::benchmark::run, argc, argv);
}
