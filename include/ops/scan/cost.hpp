// A rough model of the time that an instance takes, by which the default one is picked. Only the
// order of the results matters. Its weights, here and in the tiles and kernels, are fitted to H100
// timings; being constants, they make the pick, and so the bits of the result, depend on nothing
// but the problem.
#pragma once

#include "ops/core/pace.hpp"
#include "ops/scan/program.hpp"
#include "ops/scan/tile/tiling.hpp"

namespace ops::detail {

/// What a kernel adds to the cost of its tiles.
struct Overheads {
    double serial_us = 0;   // the least time that the longest chain of tiles can take
    double fixed_us = 0;    // launches beyond the first
    int per_scan = 0;       // instructions per thread
    double slowdown = 1.0;  // from blocks that wait for each other
};

template <class Program, class Tile>
double microseconds(const typename Tile::Plan& plan, const Overheads& overheads) {
    constexpr double size = sizeof(typename Program::Element);
    constexpr bool unwinds = Program::pass == Pass::unwind;
    constexpr int scans = unwinds ? 2 : 1;
    const bool records = unwinds && plan.tiling.depth > 1;
    const auto effort = Tile::effort(plan);

    double per_item = Program::instructions + scans * effort.per_item + (records ? 11 : 0);
    double bytes_per_element = 0;
    for (int k = 0; k < Program::Problem::operands; ++k) {
        const int reads = k == 0 && records ? 2 : 1;
        const double bytes = plan.lines.element_size[k];
        const double stripe = bytes * static_cast<double>(effort.access[k].stripe);
        per_item += reads * effort.access[k].instructions;
        bytes_per_element += bytes * (1 + (8 + 64 / stripe) / stripe);
    }
    const double per_thread = Tile::items * per_item + 22 * Program::Problem::operands +
                              (scans + (records ? 1 : 0)) * (effort.per_scan + overheads.per_scan);
    const auto tiles = static_cast<double>(plan.tiling.groups * plan.tiling.depth);
    const auto elements = static_cast<double>(plan.lines.count * plan.lines.step.length);

    const double time = pace(tiles * plan.tiling.threads * per_thread, elements * bytes_per_element,
                             overheads.serial_us + per_thread * 1.4e-3);
    // Large blocks, and large shares of shared memory, overlap each other less well.
    const double crowding =
        1 + 1e-4 * plan.tiling.threads + 1.3e-6 * Tile::threads * Tile::items * size;
    return time * crowding * overheads.slowdown + overheads.fixed_us;
}

}  // namespace ops::detail
