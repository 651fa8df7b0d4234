// How many lines a packed tile holds, and the route by which each operand gets in and out of it.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <numeric>

#include "ops/core/traversal.hpp"
#include "ops/core/vector_io.hpp"
#include "ops/scan/block_scan.hpp"
#include "ops/scan/tile/tiling.hpp"

namespace ops::detail {

/// Element p of a tile is at p · stride + ⌊p / length⌋ · skip.
struct PackedRoute {
    int stride;
    int skip;
    bool dense;
    bool across;  // neighbouring lines are closer than neighbouring steps
    RunLayout runs;
    int vector_groups;  // how many of a sheet's tiles move in vectors
    bool in_bundles;    // it is read in vectors across the lines
};

/// For tiles of `Capacity` elements, in runs of `Items`, of which `Width` make a vector.
template <int N, int Width, int Capacity, int Items, bool TakesLeads>
struct PackedPlan {
    Lines<N> lines;
    Tiling tiling{};
    Divisor length{};
    Divisor groups_per_sheet{};    // a sheet is the lines of the fastest batch dim
    int log2_lines = 0;            // in a tile, if an operand runs across them
    int last_lines = 0;            // in a sheet's last tile
    std::uint32_t starts = 0;      // the bits at multiples of the length
    std::uint32_t reciprocal = 0;  // ⌈2^32 / length⌉, which divides any place in a tile exactly
    int mirrored = 0;              // 1 if a tile's lines go last to first, as reversed steps do
    int lead_mask = 0;             // if not 0, each tile starts early, on a vector
    int phase = 0;                 // of the first tile, in elements
    Array<PackedRoute, N> routes{};

    static PackedPlan of(const Lines<N>& lines) {
        PackedPlan plan{lines, {.threads = Capacity / Items}};
        Tiling& tiling = plan.tiling;
        const Axis<N>& sheet = lines.batch[0];
        if (lines.count > INT32_MAX) tiling.refusal = "there are 2^31 lines or more";
        if (lines.step.length > Capacity) tiling.refusal = "a line is longer than a tile";
        if (tiling.refusal != nullptr) return plan;
        const int length = static_cast<int>(lines.step.length);

        const auto is_across = [&](int k) { return length > 1 && lines.runs_across(k); };
        tiling.lines = lines_in_tile(length, lines.element_size[0]);
        const int with_lead = drifts_together(lines) ? (Capacity - (Width - 1)) / length : 0;
        if (!is_whole(tiling.lines * length) || 16 * tiling.lines < 15 * with_lead) {
            tiling.lines = with_lead > 0 ? with_lead : tiling.lines;
        }
        plan.log2_lines =
            static_cast<int>(std::bit_width(static_cast<unsigned>(Capacity / length))) - 1;
        for (int k = 0; k < N; ++k) {
            if (is_across(k)) tiling.lines = 1 << plan.log2_lines;
        }
        const std::int64_t groups_per_sheet = ceil_div<std::int64_t>(sheet.length, tiling.lines);
        tiling.groups = groups_per_sheet * (lines.count / sheet.length);

        plan.length = Divisor(length);
        plan.reciprocal = UINT32_MAX / static_cast<std::uint32_t>(length) + 1;
        plan.groups_per_sheet = Divisor(groups_per_sheet);
        plan.last_lines = static_cast<int>(sheet.length - (groups_per_sheet - 1) * tiling.lines);
        for (int i = 0; i < Items; i += length) plan.starts |= 1U << i;
        plan.mirrored = (lines.step.stride[0] < 0) != (sheet.stride[0] < 0);
        for (int k = 0; k < N; ++k) {
            const std::int64_t across = plan.mirrored ? -sheet.stride[k] : sheet.stride[k];
            const std::int64_t along = length > 1 ? lines.step.stride[k] : across;
            // Offsets within a tile are ints. A course across the lines uses none past a line's
            // end.
            const std::int64_t steps = is_across(k) ? length : Capacity;
            if (std::abs(along) > INT32_MAX / (4 * steps) ||
                std::abs(across) > INT32_MAX / (4 * Capacity)) {
                tiling.refusal = "the strides are too large";
                return plan;
            }
            const std::int64_t skip = sheet.length > 1 ? across - along * length : 0;
            plan.routes[k] = {static_cast<int>(along),
                              static_cast<int>(skip),
                              std::abs(along) == 1 && skip == 0,
                              is_across(k),
                              RunLayout(lines.data[k], lines.element_size[k], along, Items),
                              0,
                              fits_bundles(plan, k) && is_aligned(lines.data[k])};
            plan.routes[k].vector_groups = count_vector_groups(plan, k);
        }
        if (tiling.lines <= with_lead) take_leads(plan);
        return plan;
    }

    Effort<N> effort() const {
        const int steps = length.value();
        Effort<N> effort{13.0, 1.8 + 1.17 * block_scan_instructions(ceil_div(steps - 1, Items)),
                         1.5, 0.33};
        const int size = tiling.lines * steps;
        const bool has_room = drifts_together(lines) && size + Width <= Capacity + 1;
        for (int k = 0; k < N; ++k) {
            const PackedRoute& route = routes[k];
            const bool whole =
                size * lines.element_size[k] % vector_bytes == 0 && lines.keeps_alignment(k, 1);
            if (route.dense) {
                effort.access[k] = {whole      ? 16.0
                                    : has_room ? 22.0
                                               : 67.0,
                                    min_wave_size * (whole || has_room ? Width : 1.0)};
                continue;
            }
            const bool in_bundles = fits_bundles(*this, k);
            const int units = min_wave_size * (in_bundles ? Width : 1);
            const int abreast =
                route.across ? std::min(tiling.lines, units) : ceil_div(units, steps);
            effort.access[k] = {
                !route.across ? 16.0
                : in_bundles  ? 58.0
                              : 49.0,
                stripe_of(lines, k, abreast, route.across ? units / abreast : units)};
            // Lines a multiple of 32 bytes apart meet in the banks of shared memory.
            if (route.across) {
                effort.access[k].instructions +=
                    0.6 * std::min(std::gcd(steps * lines.element_size[k], 128), 4 * abreast);
            }
            effort.wait_us += 0.52;
        }
        return effort;
    }

  private:
    /// A tile of whole vectors keeps the next one aligned. Whole memory sectors are better still,
    /// if they cost only a few lines.
    static int lines_in_tile(int length, int element_size) {
        const int most = Capacity / length;
        const auto filling = [&](int bytes) {
            return most - most % (bytes / std::gcd(bytes, length * element_size));
        };
        for (const int bytes : {64, 32}) {
            if (32 * filling(bytes) >= 31 * most) return filling(bytes);
        }
        return filling(vector_bytes) > 0 ? filling(vector_bytes) : most;
    }

    static bool is_whole(std::int64_t elements) { return elements % Width == 0; }

    /// Whether all operands are dense, rising and alike, and a lead is shorter than a line.
    static bool drifts_together(const Lines<N>& lines) {
        bool together = TakesLeads && lines.rank == 1 && lines.step.length >= Width;
        for (int k = 0; k < N; ++k) {
            together &= lines.element_size[k] * Width == vector_bytes &&
                        lines.step.stride[k] == 1 && lines.batch[0].stride[k] == lines.step.length;
        }
        return together;
    }

    /// If such operands are equally far off alignment, every tile moves in vectors. To the
    /// program, its lead is the end of another line.
    static void take_leads(PackedPlan& plan) {
        const auto misalignment = [](const PackedRoute& each) {
            return each.runs.lowest % vector_bytes;
        };
        const auto first = misalignment(plan.routes[0]);
        if (std::ranges::count(plan.routes.items, first, misalignment) < N) return;
        if (first == 0 && is_whole(plan.tiling.lines * plan.length.value())) return;
        plan.lead_mask = Width - 1;
        plan.phase = static_cast<int>(first) / plan.lines.element_size[0];
        for (PackedRoute& each : plan.routes.items) {
            each.vector_groups = plan.groups_per_sheet.value();
        }
    }

    /// Only 2-byte elements are short enough of instructions to need this.
    static bool fits_bundles(const PackedPlan& plan, int operand) {
        const Lines<N>& lines = plan.lines;
        return lines.element_size[operand] == 2 && lines.step.length > 1 &&
               lines.runs_across(operand) && plan.mirrored == 0 && is_whole(plan.tiling.lines) &&
               lines.is_made_of_vectors(Width, operand) && is_whole(lines.step.stride[operand]);
    }

    /// A dense operand moves in vectors in the tiles whose first element is aligned. That may
    /// leave out a sheet's last tile if it is mirrored. Indices wider than the elements are staged:
    /// a run of them is several vectors, so each store of a wave would write halves of sectors.
    static int count_vector_groups(const PackedPlan& plan, int operand) {
        const Lines<N>& lines = plan.lines;
        const PackedRoute& route = plan.routes[operand];
        const int size = lines.element_size[operand];
        if (size > lines.element_size[0]) return 0;
        const auto fills_vectors = [&](int held) {
            return held * lines.step.length * size % vector_bytes == 0;
        };
        const std::int64_t across = lines.batch[0].stride[operand];
        const std::uintptr_t lowest =
            route.runs.lowest - static_cast<std::uintptr_t>(plan.mirrored * across * size);
        const int groups = plan.groups_per_sheet.value();
        if (!route.dense || lowest % vector_bytes != 0 || !lines.keeps_alignment(operand, 1) ||
            (groups > 1 && !fills_vectors(plan.tiling.lines))) {
            return 0;
        }
        return plan.mirrored == 0 || fills_vectors(plan.last_lines) ? groups : groups - 1;
    }
};

}  // namespace ops::detail
