// The shape of a row tile, and the route by which each operand gets in and out of it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "ops/core/vector_io.hpp"
#include "ops/scan/block_scan.hpp"
#include "ops/scan/tile/tiling.hpp"

namespace ops::detail {

/// The fastest route is vectors along the lines. Where memory runs across the lines, threads form
/// teams: a team stages `abreast` lines, taking consecutive lines first and then consecutive steps,
/// in bundles (a vector of one step of neighbouring lines) if it can and in elements if not.
struct RowRoute {
    RunLayout runs{};
    int vector_tiles = 0;  // how many of a line's tiles move in vectors
    Divisor abreast{};
    Divisor team{};     // threads
    Divisor bundles{};  // side by side in a team's lines
    bool bundled = false;
};

template <int N>
struct RowPlan {
    Lines<N> lines;
    Tiling tiling{};
    Divisor slots{};
    int last_steps = 0;  // in a line's last tile
    Array<RowRoute, N> routes{};

    RowPlan(const Lines<N>& folded, TileLimits limits, int threads, int items) : lines(folded) {
        if (lines.count > INT32_MAX - threads) {
            tiling.refusal = "there are 2^31 lines or more";
            return;
        }
        const std::int64_t runs = ceil_div<std::int64_t>(lines.step.length, items);
        int abreast = 1;
        for (int k = 0; k < N; ++k) {
            if (lines.runs_across(k)) abreast = clamp_count(lines.batch[0].length, limits.abreast);
        }
        const int fewest =
            clamp_count(runs, std::clamp(ceil_div(limits.min_steps, items), 1, threads));
        abreast = std::min(abreast, threads / fewest);
        slots = Divisor(clamp_count(runs, threads / abreast));

        tiling.lines = threads / slots.value() / abreast * abreast;
        tiling.groups = ceil_div<std::int64_t>(lines.count, tiling.lines);
        tiling.depth = ceil_div<std::int64_t>(runs, slots.value());
        last_steps =
            static_cast<int>(lines.step.length - (tiling.depth - 1) * slots.value() * items);
        for (int k = 0; k < N; ++k) routes[k] = route(k, lines.runs_across(k) ? abreast : 1, items);
    }

    Effort<N> effort() const {
        Effort<N> effort{0, block_scan_instructions(slots.value() - 1)};
        for (int k = 0; k < N; ++k) {
            const int abreast = routes[k].abreast.value();
            const std::int64_t across = std::abs(lines.batch[0].stride[k]);
            const std::int64_t along = std::abs(lines.step.stride[k]);
            const bool ragged = tiling.depth == 1 && last_steps % width(k) != 0;
            if (fits_vectors(k) && !ragged) {
                effort.access[k] = {1, INT32_MAX};
            } else {
                // A team whose lines fill each step goes on to the next without a gap.
                const std::int64_t stripe = abreast * (along == abreast ? slots.value() : 1);
                const bool dense = (abreast > 1 ? across : along) <= 1;
                effort.access[k] = {fits_bundles(k, abreast) ? 5 : 8, dense ? stripe : 1};
            }
        }
        return effort;
    }

  private:
    int width(int operand) const { return vector_bytes / lines.element_size[operand]; }

    bool fits_vectors(int operand) const {
        return std::abs(lines.step.stride[operand]) == 1 && lines.keeps_alignment(operand, 0);
    }

    bool fits_bundles(int operand, int abreast) const {
        const auto is_whole = [&](std::int64_t elements) { return elements % width(operand) == 0; };
        return lines.batch[0].stride[operand] == 1 && is_whole(abreast) &&
               is_whole(lines.batch[0].length) && is_whole(lines.step.stride[operand]) &&
               lines.keeps_alignment(operand, 1);
    }

    RowRoute route(int operand, int abreast, int items) const {
        const void* first = lines.data[operand];
        RowRoute route{
            RunLayout(first, lines.element_size[operand], lines.step.stride[operand], items)};
        if (fits_vectors(operand) && route.runs.lowest % vector_bytes == 0) {
            route.vector_tiles =
                static_cast<int>(tiling.depth) - (last_steps % width(operand) != 0 ? 1 : 0);
        }
        route.abreast = Divisor(abreast);
        route.team = Divisor(std::int64_t{abreast} * slots.value());
        route.bundled = fits_bundles(operand, abreast) &&
                        reinterpret_cast<std::uintptr_t>(first) % vector_bytes == 0;
        if (route.bundled) route.bundles = Divisor(abreast / width(operand));
        return route;
    }
};

}  // namespace ops::detail
