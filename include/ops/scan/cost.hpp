// A rough model of the time that an instance takes, by which the default one is picked. Only the
// order of the results matters. Its weights, here and in the tiles and kernels, are fitted to H100
// timings; being constants, they make the pick, and so the bits of the result, depend on nothing
// but the problem.
#pragma once

#include <algorithm>
#include <cstdint>

#include "ops/core/pace.hpp"
#include "ops/scan/program.hpp"
#include "ops/scan/tile/tiling.hpp"

namespace ops::detail {

/// What a kernel adds to the cost of its tiles.
struct Overheads {
    bool walks = false;     // a block takes all the tiles of its lines, one after another
    double wait_us = 0;     // in each tile
    double fixed_us = 0;    // launches beyond the first
    double per_scan = 0;    // instructions per thread
    double slowdown = 1.0;  // from blocks that wait for each other
};

template <class Program, class Tile>
double microseconds(const typename Tile::Plan& plan, const Overheads& overheads) {
    constexpr int operands = Program::Problem::operands;
    constexpr bool unwinds = Program::pass == Pass::unwind;
    constexpr int scans = unwinds ? 2 : 1;
    const Tiling& tiling = plan.tiling;
    const bool records = unwinds && tiling.depth > 1;
    const auto effort = Tile::effort(plan);

    double per_item = 1.01 * Program::instructions + scans * effort.per_item + (records ? 11.0 : 0);
    double size = 0;       // of an element of every operand
    double traffic = 0;    // the same, with what short stripes waste
    double splitting = 0;  // the instructions whose time their requests take, for an element
    for (int k = 0; k < operands; ++k) {
        const int reads = k == 0 && records ? 2 : 1;
        const double bytes = plan.lines.element_size[k];
        const auto stripe = static_cast<double>(effort.access[k].stripe);
        per_item += reads * effort.access[k].instructions;
        size += bytes;
        traffic += bytes * (1 + (8.0 + 30.0 / (stripe * bytes)) / (stripe * bytes));
        splitting += (k == operands - 1 ? 150.0 : 60.0 * reads) / stripe;
    }
    const double per_thread = Tile::items * per_item + 22.0 * operands +
                              (scans + (records ? 1 : 0)) * (effort.per_scan + overheads.per_scan);
    const std::int64_t tiles = tiling.groups * tiling.depth;
    const auto threads = static_cast<double>(tiles * tiling.threads);
    const auto elements = static_cast<double>(plan.lines.count * plan.lines.step.length);

    // Long runs take registers, and leave room for fewer threads.
    const double resident = 2.7e5 / (1 + 0.02 * Tile::items * operands);
    const double tile_us = effort.wait_us + overheads.wait_us + per_thread * 1.4e-3;
    const double chain = overheads.walks ? static_cast<double>(tiling.depth) : 1;
    const double waiting = tile_us * std::max(chain, threads / resident);
    const double time = pace(
        (threads * per_thread + elements * splitting) *
            imbalance(overheads.walks ? tiling.groups : tiles),
        elements * (traffic + (records ? 0.3 * size : 0)) * cache_factor(elements * size), waiting);
    // Large blocks, and large shares of shared memory, overlap each other less well.
    const double crowding = 1 + 1e-4 * tiling.threads + 4e-7 * Tile::threads * Tile::items * size;
    // The last blocks finish on an emptying GPU.
    return time * crowding * overheads.slowdown + 0.3 * chain * tile_us + overheads.fixed_us + 0.5;
}

}  // namespace ops::detail
