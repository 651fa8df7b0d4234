#include "profiler/report.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <optional>
#include <stdexcept>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "ops/profile/timing.hpp"
#include "profiler/snippet.hpp"
#include "src/hardware.hpp"

namespace ops::profiler {
namespace {

bool is_report(const std::filesystem::path& path) {
    constexpr std::size_t max_report_bytes = 1 << 20;
    if (std::filesystem::file_size(path) > max_report_bytes) return false;
    const auto earlier = nlohmann::json::parse(std::ifstream(path), nullptr, false);
    return earlier.contains("problem") && earlier.contains("instances");
}

}  // namespace

std::string device_name() {
    detail::DeviceProperties properties;
    int device = 0;
    RuntimeError error = detail::current_device(device);
    if (!error) error = detail::describe_device(properties, device);
    if (error) throw std::runtime_error(std::string("no usable GPU: ") + error.message);
    return properties.name;
}

void list_instances(const std::string& command) {
    for (const table::Operation& operation : table::operations()) {
        const schema::Spelling spelling = operation.spelling();
        if (!command.empty() && spelling.command != command) continue;
        for (const auto& variant : operation.variants) {
            std::string dtypes(dtype_name(variant->dtype));
            if (dtype_size(variant->accumulator) == 8 && dtype_size(variant->dtype) < 8) {
                dtypes += fmt::format(">{}", dtype_name(variant->accumulator));
            }
            std::string picks(spelling.variant);
            if (spelling.backward) picks += picks.empty() ? "backward" : ",backward";
            fmt::print("{:<27} {:<25} {:<7} {}\n", spelling.command,
                       picks.empty() ? "forward" : picks, dtypes,
                       fmt::join(variant->instances, " "));
        }
    }
}

void print_report(const Case& which, const Workload& workload,
                  const std::vector<Measurement>& results) {
    fmt::print("{}\n{:.1f} MB moved on {}", command_line(which), workload.bytes / 1e6,
               device_name());
    if (!on_gpu) {
        fmt::print("; these are not GPU times");
    } else if (is_memory_bound(workload.bytes)) {
        fmt::print("; a copy runs at {:.0f} GB/s", copy_speed() / 1e9);
    } else {
        fmt::print("; too little for a share of copy, so timed warm");
    }
    constexpr const char* row = "{:1} {:<16}{:>12}{:>10}{:>10}{:>13}{:>10}{}\n";
    fmt::print("\n\n");
    fmt::print(row, "", "instance", "time (us)", "GB/s", "of copy", "workspace", "error", "");
    for (const Measurement& each : results) {
        fmt::print(row, each.is_default ? "*" : "", each.instance,
                   fmt::format("{:.2f}", each.seconds * 1e6),
                   fmt::format("{:.2f}", each.bytes_per_second / 1e9),
                   each.share_of_copy ? fmt::format("{:.1f}%", 100 * *each.share_of_copy) : "-",
                   each.workspace_bytes, each.error ? fmt::format("{:.1e}", *each.error) : "-",
                   each.wrong ? "  WRONG" : "");
    }
    fmt::print("\n* the default pick\n");
    const auto winner = std::ranges::find(results, false, &Measurement::wrong);
    if (winner == results.end()) return;
    fmt::print("\nFastest: {}. In C++:\n\n{}\n\nIn C:\n\n{}\n", winner->instance,
               cpp_call(which, winner->instance), c_call(which, winner->instance));
}

void check_json_destination(const std::string& path) {
    namespace fs = std::filesystem;
    const auto refuse = [&](const std::string& cause) {
        throw std::invalid_argument(fmt::format("--json '{}': {}", path, cause));
    };
    if (path.empty()) refuse("is not the name of a file");
    const std::string directory = fs::absolute(path).parent_path();
    if (fs::is_directory(path)) refuse("is a directory");
    if (!fs::is_directory(directory)) refuse("there is no directory " + directory);
    if (::access((fs::exists(path) ? path : directory).c_str(), W_OK) != 0) {
        refuse("is not writable");
    }
    if (fs::is_regular_file(path) && !fs::is_empty(path) && !is_report(path)) {
        refuse("holds something other than a report; remove it, or name another file");
    }
}

void write_json(const std::string& path, const Case& which, const Workload& workload,
                const std::vector<Measurement>& results) {
    using Json = nlohmann::ordered_json;
    const auto or_null = [](std::optional<double> value) { return value ? Json(*value) : Json(); };
    Json report{
        {"problem", command_line(which)},
        {"device", device_name()},
        {"bytes", workload.bytes},
        {"copy_gb_per_s", is_memory_bound(workload.bytes) ? Json(copy_speed() / 1e9) : Json()},
        {"error_bound", workload.subject.oracle.bound}};
    for (const Measurement& each : results) {
        report["instances"].push_back({{"name", each.instance},
                                       {"default", each.is_default},
                                       {"time_us", each.seconds * 1e6},
                                       {"gb_per_s", each.bytes_per_second / 1e9},
                                       {"share_of_copy", or_null(each.share_of_copy)},
                                       {"workspace_bytes", each.workspace_bytes},
                                       {"error", or_null(each.error)},
                                       {"passed", each.error ? Json(!each.wrong) : Json()}});
    }
    std::ofstream file(path);
    file << report.dump(2) << '\n' << std::flush;
    if (!file) throw std::runtime_error("--json: cannot write " + path);
}

}  // namespace ops::profiler
