// What a tile's loads, stores and block scan cost. The weights are fitted to H100 timings.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <numeric>

#include "ops/tile/column_tile.hpp"
#include "ops/tile/packed_tile.hpp"
#include "ops/tile/row_tile.hpp"
#include "ops/tile/staged_tile.hpp"

namespace ops::detail {

/// Instructions that a thread spends on its tile, apart from the program's arithmetic.
template <int N>
struct TileCost {
    /// Of one operand, if its first element is aligned.
    struct Access {
        double instructions;  // per element, with its waits counted in
        double coalesced;     // elements that a wave finds side by side in one load or store
    };

    double per_item;  // of each scan
    double per_scan;
    double wait_us;  // for its code, its arguments and its loads
    double slowdown;
    Array<Access, N> access{};
};

/// About how many elements of an operand lie side by side in memory, among `steps` consecutive
/// steps of `count` consecutive lines. Small gaps do not end them, but thin them. One that is
/// broadcast counts each time.
template <int N>
double coalesced_width(const Lines<N>& lines, int operand, std::int64_t count, std::int64_t steps) {
    struct Span {
        double length, stride;
    };
    Array<Span, 4> spans{};
    int size = 0;
    const auto add = [&](double length, std::int64_t stride) {
        if (length > 1) spans[size++] = {length, static_cast<double>(std::abs(stride))};
    };
    add(static_cast<double>(std::min(steps, lines.step.length)), lines.step.stride[operand]);
    auto left = static_cast<double>(count);
    for (int dim = 0; dim < std::min(lines.rank, 3) && left > 1; ++dim) {
        const auto length = static_cast<double>(lines.batch[dim].length);
        add(std::min(left, length), lines.batch[dim].stride[operand]);
        left /= length;
    }

    double elements = 1;
    double extent = 1;
    for (int round = 0; round < size; ++round) {
        Span& next = *std::min_element(spans.items, spans.items + size,
                                       [](Span a, Span b) { return a.stride < b.stride; });
        if (next.stride > 2 * extent + 6) break;
        elements *= next.length;
        extent = std::max(extent, next.stride * next.length);
        next.stride = 1e30;
    }
    return std::max(std::min(elements, elements * elements / extent), 1.0);
}

/// Of a segmented block scan whose longest segment has `threads` after its first.
inline int block_scan_instructions(int threads) {
    return 30 + 16 * log2_ceil(std::min(threads, min_wave_size)) + 16 * threads / max_wave_size;
}

template <class Tile, int N>
TileCost<N> tile_cost(const ColumnPlan<N>& plan) {
    const int per_line = Tile::threads / plan.tiling.lines;
    TileCost<N> cost{0, per_line == 1 ? 140.0 : 100.0 + 39.0 * per_line, 1.18 + 0.066 * per_line,
                     0.28};
    const int lines = std::min(plan.tiling.lines, min_wave_size);
    for (int k = 0; k < N; ++k) cost.access[k] = {6.3, coalesced_width(plan.lines, k, lines, 1)};
    return cost;
}

template <class Tile, int N>
TileCost<N> tile_cost(const RowPlan<N>& plan) {
    const Lines<N>& lines = plan.lines;
    const int per_line = plan.threads_per_line.value();
    TileCost<N> cost{0, 0.032 * block_scan_instructions(per_line - 1), 1.6, 0.41};
    for (int k = 0; k < N; ++k) {
        const int interleave = plan.access[k].interleave;
        const bool wide = is_wide_fragment(Tile::items * lines.element_size[k]);
        const bool ragged = plan.room_for_peel > 0 || lines.step.length % lines.width(k) != 0;
        const bool mostly_ends = wide && ragged && plan.tiling.along <= 2;
        if ((plan.fits_vectors_along(k) || plan.room_for_peel > 0) && !mostly_ends) {
            const bool has_ends = ragged && plan.tiling.along == 1;
            const double ends = !has_ends ? 0 : per_line < 4 * min_wave_size ? 23.0 : 4.2;
            cost.access[k] = {(wide ? 27.0 : 8.5) + ends,
                              coalesced_width(lines, k, 1, min_wave_size * lines.width(k))};
            cost.wait_us += has_ends ? 0.23 : 0;
            cost.slowdown += ragged ? 1.3e-3 : 0;
        } else if (k < N - 1 && plan.fits_warp_striped(k)) {
            cost.access[k] = {wide ? 9.5 : 7.4, striped_warp_lanes};
            cost.wait_us += 0.32;
        } else {
            const bool in_vectors = interleave > 1 && plan.fits_vectors_across(k, interleave);
            const int per_wave = min_wave_size * (in_vectors ? lines.width(k) : 1);
            const int steps = std::clamp(per_wave / interleave, 1, per_line);
            const double in_elements = interleave > 1 ? 19.0 : 10.0;
            cost.access[k] = {
                in_vectors ? 24.0 : in_elements,
                coalesced_width(lines, k, interleave > 1 ? per_wave / steps : 1, steps)};
            cost.wait_us += in_vectors ? 0.77 : 0.854;
        }
    }
    return cost;
}

/// No pick weighs this tile against another, so its weights are not fitted.
template <class Tile, int N>
TileCost<N> tile_cost(const StagedPlan<N>& /*plan*/) {
    TileCost<N> cost{0, 0, 1.5, 0.33};
    for (auto& access : cost.access.items) access = {16.0, min_wave_size};
    return cost;
}

template <class Tile, int N>
TileCost<N> tile_cost(const PackedPlan<N>& plan) {
    const Lines<N>& lines = plan.lines;
    const int steps = plan.length.value();
    const int size = plan.tiling.lines * steps;
    const bool peels = Tile::may_peel && plan.fits_peel() &&
                       size + lines.width(0) <= Tile::threads * Tile::items + 1;
    TileCost<N> cost{13.0, 1.8 + 1.17 * block_scan_instructions(ceil_div(steps - 1, Tile::items)),
                     1.5, 0.33};
    for (int k = 0; k < N; ++k) {
        if (plan.access[k].dense) {
            const bool aligned = size * lines.element_size[k] % vector_bytes == 0 &&
                                 lines.keeps_alignment(k, /*first_dim=*/1);
            const double unaligned = peels ? 22.0 : 67.0;
            cost.access[k] = {aligned ? 16.0 : unaligned,
                              min_wave_size * (aligned || peels ? lines.width(0) : 1.0)};
            continue;
        }
        const bool in_vectors = plan.fits_vectors_across(k);
        const int per_wave = min_wave_size * (in_vectors ? lines.width(k) : 1);
        if (plan.access[k].column_major) {
            // Lines a multiple of 32 bytes apart cause bank conflicts.
            const int count = std::min(plan.tiling.lines, per_wave);
            const int conflicts = std::min(std::gcd(steps * lines.element_size[k], 128), 4 * count);
            cost.access[k] = {(in_vectors ? 58.0 : 49.0) + 0.6 * conflicts,
                              coalesced_width(lines, k, count, per_wave / count)};
        } else {
            cost.access[k] = {16.0, coalesced_width(lines, k, ceil_div(per_wave, steps), per_wave)};
        }
        cost.wait_us += 0.52;
    }
    return cost;
}

}  // namespace ops::detail
