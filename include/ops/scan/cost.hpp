// A rough model of the time that an instance takes, by which the default one is picked. Only the
// order of the results matters. Its weights, here and in the tiles and kernels, are fitted to H100
// timings; being constants, they make the pick, and so the bits of the result, depend on nothing
// but the problem.
#pragma once

#include <algorithm>
#include <cstdint>

#include "ops/core/roofline.hpp"
#include "ops/scan/program.hpp"
#include "ops/tile/cost.hpp"

namespace ops::detail {

/// What a kernel adds to the cost of its tiles.
struct Overheads {
    bool serial = false;    // a block takes all the tiles of its lines, one after another
    double wait_us = 0;     // in each tile
    double fixed_us = 0;    // launches beyond the first
    double per_scan = 0;    // instructions per thread
    double slowdown = 1.0;  // from blocks that wait for each other
};

template <class Program, class Tile>
double microseconds(const typename Tile::Plan& plan, const Overheads& overheads) {
    constexpr int operands = Program::Problem::operands;
    constexpr bool is_gradient = Program::pass == Pass::gradient;
    constexpr int scans = is_gradient ? 2 : 1;
    const Tiling& tiling = plan.tiling;
    const bool has_upsweep = needs_upsweep<Program>(tiling);
    const auto cost = tile_cost<Tile>(plan);

    double per_item =
        0.63 * Program::instructions + scans * cost.per_item + (has_upsweep ? 14.0 : 0);
    const std::int64_t steps = ceil_div(plan.lines.step.length, tiling.along);
    double size = 0;         // of an element of every operand
    double traffic = 0;      // the same, with what partly used sectors waste
    double uncoalesced = 0;  // an element's share of a memory request, in instructions
    for (int k = 0; k < operands; ++k) {
        const bool is_output = k == operands - 1;
        const int reads = k == 0 && has_upsweep ? 2 : 1;
        const double bytes = plan.lines.element_size[k];
        const double in_tile = bytes * coalesced_width(plan.lines, k, tiling.lines, steps);
        const double in_request = bytes * cost.access[k].coalesced;
        const double waste = is_output ? (150.0 + 320.0 / in_tile) / in_tile +
                                             std::max(99.0 / in_request - 0.041, 0.0)
                                       : (74.0 + 290.0 / in_tile) / in_tile;
        per_item += reads * cost.access[k].instructions;
        size += bytes;
        traffic += bytes * (1 + waste);
        uncoalesced += (is_output ? 980.0 : 160.0 * reads) / cost.access[k].coalesced;
    }
    const double per_thread =
        Tile::items * per_item + 100.0 * operands +
        (scans + (has_upsweep ? 1 : 0)) * (cost.per_scan + overheads.per_scan);
    const std::int64_t tiles = tiling.across * tiling.along;
    const auto threads = static_cast<double>(tiles * tiling.threads);
    const auto elements = static_cast<double>(plan.lines.count * plan.lines.step.length);

    // More items take registers, and leave room for fewer threads.
    const double resident = 7.1e4 / (1 + 1.7e-3 * Tile::items * operands);
    const double tile_us = cost.wait_us + overheads.wait_us + per_thread * 4.9e-4;
    const double chain = overheads.serial ? static_cast<double>(tiling.along) : 1;
    const double waiting = tile_us * std::max(chain, threads / resident);
    const double time = roofline_time(
        (threads * per_thread + elements * uncoalesced) *
            imbalance(overheads.serial ? tiling.across : tiles),
        elements * (traffic + (has_upsweep ? 0.029 * size : 0)) * cache_factor(elements * size),
        waiting);
    // Large blocks, and large shares of shared memory, overlap each other less well.
    const double crowding = 1 + 8e-5 * tiling.threads + 1.2e-5 * Tile::threads * Tile::items * size;
    // The last blocks finish on an emptying GPU.
    return time * crowding * cost.slowdown * overheads.slowdown +
           (0.1 + 8.9e-3 * (chain - 1)) * tile_us + overheads.fixed_us + 1.08;
}

}  // namespace ops::detail
