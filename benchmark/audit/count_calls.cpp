// What script/audit needs of the interpreter: the kernels of a call's default pick, and their
// counts. It reads a command of the profiler from each line, and answers each with a line of JSON.
// With --execute, a line starts with the index of the launch to count.
#include <algorithm>
#include <cstddef>
#include <iostream>
#include <list>
#include <numeric>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "benchmark/audit/lazy_tensor.hpp"
#include "profiler/program.hpp"
#include "profiler/subject.hpp"
#include "test/emulator/runtime.hpp"

namespace ops::emulator {
namespace {

using Json = nlohmann::ordered_json;
using profiler::Content;

/// So many blocks stand for a launch. Of those that share a row, most then have all their row.
constexpr u64 sampled_blocks = 48;

u64 all_instructions(const Counts& counts) {
    return std::accumulate(counts.instructions.begin(), counts.instructions.end(), u64{0});
}

/// The median block is none of the first or last of a line, which do less or more.
Json median_of(std::vector<Counts> blocks) {
    const auto middle = blocks.begin() + std::ssize(blocks) / 2;
    std::ranges::nth_element(blocks, middle, {}, all_instructions);
    Counts& block = *middle;
    return {{"scalar", block[Pipeline::scalar]},
            {"vector", block[Pipeline::vector]},
            {"transcendental", block[Pipeline::transcendental]},
            {"lds", block[Pipeline::lds]},
            {"memory", block[Pipeline::memory]},
            {"bytes", block.bytes},
            {"vector_trips", block.vector_trips},
            {"scalar_trips", block.scalar_trips}};
}

void draw(const profiler::Case& which, const profiler::Slot& slot, const LazyTensor& tensor) {
    if (slot.content == Content::offsets) {
        tensor.write(profiler::draw_offsets(which.ids, which.line_length(), which.segments()));
    } else if (slot.content == Content::ids) {
        tensor.write(profiler::draw_ids(which.ids, which.id_count(), which.segments()));
    } else if (slot.content == Content::sources) {
        tensor.write(profiler::draw_ids({}, which.id_count(), which.sources(), 2));
    } else if (!slot.is_written) {
        tensor.fill_with_fractions();
    }
}

/// The launches before the `counted` one run whole, since it reads what they write.
Json describe(const std::string& command, std::optional<std::size_t> counted) {
    const profiler::Case which = profiler::case_in(command);
    profiler::check(which);
    std::vector<profiler::Slot> slots = profiler::slots_of(which);
    std::list<LazyTensor> tensors;
    double bytes = 0;
    for (profiler::Slot& slot : slots) {
        slot.tensor = tensors.emplace_back(slot.tensor, which.misalign).view();
        if (slot.content != Content::plan) bytes += profiler::distinct_bytes(slot.tensor);
        if (counted) draw(which, slot, tensors.back());
    }
    device().on_launch = nullptr;
    if (counted) profiler::make_plan(which, slots);

    Json launches = Json::array();
    device().on_launch = [&](Launch& launch) {
        const Kernel& kernel = *launch.kernel;
        Json entry{{"symbol", kernel.name},
                   {"blocks", launch.blocks()},
                   {"threads", launch.threads()},
                   {"vgprs", kernel.vgprs},
                   {"lds", launch.lds_bytes()}};
        if (launches.size() < counted) device().run(launch);
        if (launches.size() == counted) {
            entry["block"] = median_of(device().sample(launch, sampled_blocks));
        }
        launches.push_back(entry);
    };
    Json line{{"call", command},
              {"elements",
               std::accumulate(which.shape.begin(), which.shape.end(), i64{1}, std::multiplies{})},
              {"bytes", bytes}};
    which.variant().describe(profiler::call_of(which, slots), [&](const table::Problem& problem) {
        Execution execution{.allow_nondeterministic = which.allow_nondeterministic,
                            .batch_invariant = false};
        const table::Pick picked = problem.pick(execution);
        throw_on_error(picked.status);
        const LazyTensor workspace(
            profiler::layout_of(OPS_I8, {static_cast<i64>(picked.workspace_bytes)}));
        execution.workspace = {workspace.data(), picked.workspace_bytes};
        throw_on_error(problem.run(picked, execution));
    });
    line["launches"] = launches;
    return line;
}

int run(int argc, char** argv) {
    CLI::App app("The part of script/audit that calls the library.", "ops_count_calls");
    bool executes = false;
    app.add_flag("--execute", executes, "Count a sample of one launch's blocks");
    CLI11_PARSE(app, argc, argv);
    for (std::string line; std::getline(std::cin, line);) {
        std::size_t start = 0;
        const auto counted = executes ? std::optional(std::stoul(line, &start)) : std::nullopt;
        fmt::print("{}\n", describe(line.substr(executes ? start + 1 : 0), counted).dump());
    }
    return 0;
}

}  // namespace
}  // namespace ops::emulator

int main(int argc, char** argv) {
    return ops::profiler::run_program("ops_count_calls", ops::emulator::run, argc, argv);
}
