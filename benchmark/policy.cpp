// What script/fit_policy needs of the library: the times of every instance, and their work. It
// reads a command of the profiler from each line, and answers each with a line of JSON.
#include <cstddef>
#include <deque>
#include <future>
#include <iostream>
#include <map>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "profiler/program.hpp"
#include "profiler/report.hpp"
#include "profiler/subject.hpp"
#include "src/hardware.hpp"

namespace ops::benchmark {
namespace {

using Json = nlohmann::ordered_json;

/// Many problems matter more to a fit than exact times.
constexpr profiler::Sampling brief{.graph_seconds = 2.5e-4, .warm_up_seconds = 1e-6, .replays = 3};

/// The problems whose ids other threads draw while one is timed.
constexpr std::size_t drawn_ahead = 256;

void print(const Json& line) {
    fmt::print("{}\n", line.dump());
    profiler::flush_output();
}

/// The counts are in the order of their declarations, which the tables must keep.
Json json_of(const detail::Work& work) {
    const auto& [rounds, arithmetic, merges, results, waits, lookups, vectors, staged_vectors,
                 elements, exchanges, transposes, conflicts, ends, load_requests, store_requests] =
        work.thread;
    const auto& [bytes, reread_bytes, read_pieces, written_pieces, partial_pieces, loads, stores] =
        work.traffic;
#define NAMED(count) {#count, count}
    const Json thread{NAMED(rounds),    NAMED(arithmetic),     NAMED(merges),
                      NAMED(results),   NAMED(waits),          NAMED(lookups),
                      NAMED(vectors),   NAMED(staged_vectors), NAMED(elements),
                      NAMED(exchanges), NAMED(transposes),     NAMED(conflicts),
                      NAMED(ends),      NAMED(load_requests),  NAMED(store_requests)};
    const Json traffic{NAMED(bytes),          NAMED(reread_bytes),   NAMED(read_pieces),
                       NAMED(written_pieces), NAMED(partial_pieces), NAMED(loads),
                       NAMED(stores)};
#undef NAMED
    return {{"kernel", work.kernel},   {"launches", work.launches},     {"blocks", work.blocks},
            {"threads", work.threads}, {"tile_bytes", work.tile_bytes}, {"thread", thread},
            {"traffic", traffic},      {"footprint", work.footprint}};
}

profiler::Case checked_case(const std::string& command) {
    try {
        profiler::Case which = profiler::case_in(command);
        profiler::check(which);
        return which;
    } catch (const std::exception& error) {
        throw std::invalid_argument(command + ": " + error.what());
    }
}

void print_device() {
    const auto [multiprocessors, cache_bytes, wave_size] = detail::current_gpu().size;
    print({{"device", profiler::device_name()},
           {"architecture", detail::current_gpu().architecture},
           {"is_gpu", on_gpu},
           {"multiprocessors", multiprocessors},
           {"cache_bytes", cache_bytes},
           {"wave_size", wave_size}});
}

/// Each instance's kernels, and its time by the policy. A call that must be invariant has none.
void print_work(const std::string& command) {
    const profiler::Case which = checked_case(command);
    const std::vector<profiler::Slot> slots = profiler::slots_of(which);
    Json line = Json::object();
    which.variant().describe(profiler::call_of(which, slots), [&](const table::Problem& problem) {
        if (problem.must_be_invariant({.batch_invariant = false})) return;
        for (const auto& [name, work] : problem.work(which.allow_nondeterministic)) {
            Json& entry = line[std::string(name)];
            entry = {{"us", detail::CostModel{}(work)}, {"kernels", Json::array()}};
            for (const detail::Work& kernel : work) entry["kernels"].push_back(json_of(kernel));
        }
    });
    print(line);
}

void print_times(const std::vector<std::string>& commands) {
    std::deque<std::future<profiler::Subject>> drawing;
    for (std::size_t next = 0; next < commands.size() || !drawing.empty(); drawing.pop_front()) {
        for (; next < commands.size() && drawing.size() < drawn_ahead; ++next) {
            const profiler::Case which = checked_case(commands[next]);
            drawing.push_back(
                std::async(std::launch::async, [which] { return profiler::subject_of(which); }));
        }
        profiler::Subject subject = drawing.front().get();
        std::erase_if(subject.instances,
                      [](const auto& each) { return each->GetTypeString() == "invariant"; });
        const profiler::Workload workload(std::move(subject));
        for (const auto& set : workload.sets) set.argument->batch_invariant = false;
        std::map<std::string, double> times;
        for (const auto& each :
             measure(workload, {.compares_with_copy = false, .sampling = brief})) {
            times[each.instance] = 1e6 * each.seconds;
        }
        print(times);
    }
}

int run(int argc, char** argv) {
    CLI::App app("The part of script/fit_policy that calls the library.", "ops_policy");
    app.require_subcommand(1);
    const CLI::App& device = *app.add_subcommand("device", "Describe the current device");
    CLI::App& count = *app.add_subcommand("count", "Count each instance's work; needs no GPU");
    detail::Gpu gpu;
    count.add_option("--architecture", gpu.architecture, "Whose table gives the times");
    count.add_option("--multiprocessors", gpu.size.multiprocessors)->check(CLI::PositiveNumber);
    count.add_option("--cache-bytes", gpu.size.cache_bytes)->check(CLI::PositiveNumber);
    count.add_option("--wave-size", gpu.size.wave_size, "A CUDA build can count only for 32")
        ->check(CLI::IsMember({min_wave_size, widest_wave_size}));
    app.add_subcommand("time", "Time each instance, in microseconds");
    CLI11_PARSE(app, argc, argv);

    if (device) {
        print_device();
        return 0;
    }
    std::vector<std::string> commands;
    for (std::string line; std::getline(std::cin, line);) commands.push_back(line);
    if (count) {
        detail::assume_gpu(gpu);
        for (const std::string& command : commands) print_work(command);
    } else {
        print_times(commands);
    }
    return 0;
}

}  // namespace
}  // namespace ops::benchmark

int main(int argc, char** argv) {
    return ops::profiler::run_program("ops_policy", ops::benchmark::run, argc, argv);
}
