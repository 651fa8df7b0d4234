// The work of a scan's kernels, by which the default instance is picked.
#pragma once

#include <cstdint>
#include <string_view>

#include "ops/policy/work.hpp"
#include "ops/scan/program.hpp"
#include "ops/tile/cost.hpp"

namespace ops::detail {

/// How a kernel goes along lines of several tiles.
enum class Chaining {
    none,
    serial,     // a block takes them all, one after another
    look_back,  // each has a block, after a launch that clears the workspace
};

/// A kernel has a row of the policy for each kind of tile.
template <int N>
std::string_view kernel_name(Chaining chaining, const ColumnPlan<N>& /*plan*/) {
    return chaining == Chaining::none     ? "scan.single_columns"
           : chaining == Chaining::serial ? "scan.serial_columns"
                                          : "scan.chained_columns";
}

template <int N>
std::string_view kernel_name(Chaining chaining, const RowPlan<N>& /*plan*/) {
    return chaining == Chaining::none     ? "scan.single_rows"
           : chaining == Chaining::serial ? "scan.serial_rows"
                                          : "scan.chained_rows";
}

template <class Plan>
std::string_view kernel_name(Chaining /*chaining*/, const Plan& /*plan*/) {
    return "scan.single_packed";
}

template <class Program, class Tile>
Work scan_work(Chaining chaining, const typename Tile::Plan& plan) {
    constexpr int operands = Program::Problem::operands;
    constexpr int state_words = sizeof(typename Program::PrefixOp::State) / 4;
    const Tiling& tiling = plan.tiling;
    const auto tile = tile_work<Tile>(plan);
    const int passes = needs_upsweep<Program>(tiling) ? 2 : 1;
    const bool looks_back = chaining == Chaining::look_back && tiling.along > 1;
    const int scans = passes + (Program::pass == Pass::gradient ? 1 : 0);
    const auto tiles = static_cast<double>(chaining == Chaining::serial ? tiling.along : 1);
    const double items = tiles * Tile::items;

    Work work{.kernel = kernel_name(chaining, plan),
              .launches = passes + (looks_back ? 1.0 : 0),
              .blocks = static_cast<double>(tiling.across * tiling.along) / tiles,
              .threads = static_cast<double>(tiling.threads)};
    ThreadWork& thread = work.thread;
    thread.rounds = tiles * passes;
    thread.arithmetic = items * Program::instructions * (1 + passes) / 2;
    thread.merges = tiles * scans * tile.merges * state_words;
    thread.waits = looks_back ? passes * log2_ceil(tiling.along + 1) : 0;

    const std::int64_t steps = ceil_div(plan.lines.step.length, tiling.along);
    const auto elements = static_cast<double>(plan.lines.count * plan.lines.step.length);
    for (int k = 0; k < operands; ++k) {
        const auto& access = tile.access[k];
        const Pieces in_wave = pieces_of(plan.lines, k, access.lines, access.steps);
        const Pieces in_tile = pieces_of(plan.lines, k, tiling.lines, steps);
        const int trips = k == 0 ? passes : 1;
        const bool is_vector =
            access.kind == &ThreadWork::vectors || access.kind == &ThreadWork::staged_vectors;
        const double requests = trips * elements *
                                (in_wave.count + in_wave.bytes / cache_line_bytes) /
                                (work.blocks * work.threads);
        thread.*access.kind += trips * items / (is_vector ? plan.lines.width(k) : 1);
        thread.conflicts += trips * items * access.conflicts;
        thread.lookups += plan.lines.rank - 1;
        work.tile_bytes += in_tile.bytes * Tile::threads * Tile::items;
        work.traffic.bytes += elements * in_tile.bytes;
        work.traffic.reread_bytes += (trips - 1) * elements * in_tile.bytes;
        if (k < operands - 1) {
            thread.load_requests += requests;
            work.traffic.read_pieces += trips * elements * in_tile.count;
            work.traffic.loads += trips * elements * in_wave.count;
        } else {
            thread.store_requests = requests;
            work.traffic.written_pieces = elements * in_tile.count;
            work.traffic.partial_pieces = in_tile.is_partial ? elements * in_tile.count : 0;
            work.traffic.stores = elements * in_wave.count;
        }
    }
    return work;
}

}  // namespace ops::detail
