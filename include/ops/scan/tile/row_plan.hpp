// The shape of a row tile, and the route by which each operand gets in and out of it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "ops/core/vector_io.hpp"
#include "ops/scan/block_scan.hpp"
#include "ops/scan/tile/row_paths.hpp"
#include "ops/scan/tile/tiling.hpp"

namespace ops::detail {

/// The fastest route is vectors along the lines. Where memory runs across the lines, threads form
/// teams: a team stages `abreast` lines, taking consecutive lines first and then consecutive steps,
/// in bundles (vectors of one step of neighbouring lines) if it can and in elements if not.
struct RowRoute {
    enum Unit { vectors, bundles, elements };

    Unit unit = elements;
    RunLayout runs{};
    int abreast = 1;
    Divisor units_abreast{};
    Divisor team{};             // threads
    bool in_stretches = false;  // if it is read in elements
};

/// Lines of odd length start at every alignment. If all operands are out of line by the same
/// amount, the tile starts each line a `lead` of unused places early, on a vector, and only the
/// vectors at the two ends are partial.
template <int N>
struct RowPlan {
    Lines<N> lines;
    Tiling tiling{};
    Divisor slots{};
    int longest_lead = 0;  // that there is room for; it depends on the strides alone
    int lead_mask = 0;     // the same, if the addresses let the leads be used
    int phase = 0;         // of the first run, in elements
    Array<RowRoute, N> routes{};

    RowPlan(const Lines<N>& folded, TileLimits limits, int threads, int items, bool takes_leads)
        : lines(folded) {
        if (lines.count > INT32_MAX - threads) {
            tiling.refusal = "there are 2^31 lines or more";
            return;
        }
        // A lead that costs a short line another thread costs more than staging does.
        const auto runs_with = [&](int lead) {
            return ceil_div<std::int64_t>(lines.step.length + lead, items);
        };
        const bool is_free =
            runs_with(width(0) - 1) == runs_with(0) && !is_wide_run(items * lines.element_size[0]);
        if (takes_leads && drifts_together() && (is_free || runs_with(0) > threads)) {
            longest_lead = width(0) - 1;
        }
        const std::int64_t runs = runs_with(longest_lead);
        int abreast = 1;
        for (int k = 0; k < N; ++k) {
            if (lines.runs_across(k)) abreast = clamp_count(lines.batch[0].length, limits.abreast);
        }
        const int fewest =
            clamp_count(runs, std::clamp(ceil_div(limits.min_steps, items), 1, threads));
        abreast = std::min(abreast, threads / fewest);
        slots = Divisor(clamp_count(runs, threads / abreast));

        const int team = abreast * slots.value();
        tiling.threads = limits.any_block_size ? fullest_block(team, threads) : threads;
        tiling.lines = tiling.threads / team * abreast;
        tiling.groups = ceil_div<std::int64_t>(lines.count, tiling.lines);
        tiling.depth = ceil_div<std::int64_t>(runs, slots.value());

        for (int k = 0; k < N; ++k) routes[k] = route(k, lines.runs_across(k) ? abreast : 1, items);
        const auto misalignment = [](const RowRoute& each) {
            return each.runs.lowest % vector_bytes;
        };
        if (longest_lead > 0 &&
            std::ranges::count(routes.items, misalignment(routes[0]), misalignment) == N) {
            lead_mask = longest_lead;
            phase = static_cast<int>(misalignment(routes[0])) / lines.element_size[0];
            for (RowRoute& each : routes.items) each.unit = RowRoute::vectors;
        }
    }

    OPS_HOST_DEVICE bool reads_bundles() const { return routes[0].unit == RowRoute::bundles; }

    OPS_DEVICE int lead(int line) const {
        const auto start = static_cast<unsigned>(lines.offset(0, line) + phase);
        return static_cast<int>(routes[0].runs.descending() ? -start : start) & lead_mask;
    }

    Effort<N> effort(int items) const {
        Effort<N> effort{0, 0.032 * block_scan_instructions(slots.value() - 1), 1.6, 0.41};
        for (int k = 0; k < N; ++k) {
            const int abreast = routes[k].abreast;
            const bool wide = is_wide_run(items * lines.element_size[k]);
            const bool ragged = longest_lead > 0 || lines.step.length % width(k) != 0;
            const bool mostly_ends = wide && ragged && tiling.depth <= 2;
            if ((fits_vectors(k) || longest_lead > 0) && !mostly_ends) {
                const bool has_ends = ragged && tiling.depth == 1;
                const double ends = !has_ends ? 0 : slots.value() < 4 * min_wave_size ? 23.0 : 4.2;
                effort.access[k] = {(wide ? 27.0 : 8.5) + ends,
                                    stripe_of(lines, k, 1, min_wave_size * width(k))};
                effort.wait_us += has_ends ? 0.23 : 0;
                effort.slowdown += ragged ? 1.3e-3 : 0;
            } else if (k < N - 1 && fits_stretches(k)) {
                effort.access[k] = {wide ? 9.5 : 7.4, squad};
                effort.wait_us += 0.32;
            } else {
                // A team takes its lines first, and then their steps.
                const bool in_bundles = abreast > 1 && fits_bundles(k, abreast);
                const int units = min_wave_size * (in_bundles ? width(k) : 1);
                const int steps = std::clamp(units / abreast, 1, slots.value());
                effort.access[k] = {in_bundles    ? 24.0
                                    : abreast > 1 ? 19.0
                                                  : 10.0,
                                    stripe_of(lines, k, abreast > 1 ? units / steps : 1, steps)};
                effort.wait_us += in_bundles ? 0.77 : 0.854;
            }
        }
        return effort;
    }

  private:
    /// The block size that leaves the fewest threads without a team. A larger block waits longer at
    /// its barriers, so it has to earn its size; a much smaller one would run short of shared
    /// memory.
    static int fullest_block(int team, int most) {
        const auto merit = [&](int size) { return 1000 * (size / team * team) / size - size / 3; };
        int best = most;
        for (int size = most; size >= team && size > most / 4; size -= max_wave_size) {
            if (merit(size) >= merit(best)) best = size;
        }
        return best;
    }

    int width(int operand) const { return vector_bytes / lines.element_size[operand]; }

    bool fits_vectors(int operand) const {
        return std::abs(lines.step.stride[operand]) == 1 && lines.keeps_alignment(operand, 0);
    }

    /// Only 2-byte elements are short enough of instructions to need this.
    bool fits_stretches(int operand) const {
        return lines.element_size[operand] == 2 && lines.step.stride[operand] == 1 &&
               slots.value() % squad == 0;
    }

    bool fits_bundles(int operand, int abreast) const {
        const auto is_whole = [&](std::int64_t elements) { return elements % width(operand) == 0; };
        return lines.batch[0].stride[operand] == 1 && is_whole(abreast) &&
               is_whole(lines.batch[0].length) && is_whole(lines.step.stride[operand]) &&
               lines.keeps_alignment(operand, 1);
    }

    /// Whether the strides take lines off alignment, and equally in every operand.
    bool drifts_together() const {
        bool together = std::abs(lines.step.stride[0]) == 1 && !lines.keeps_alignment(0, 0);
        for (int k = 1; k < N; ++k) {
            together &= lines.element_size[k] == lines.element_size[0] &&
                        lines.step.stride[k] == lines.step.stride[0];
            for (int dim = 0; dim < lines.rank; ++dim) {
                together &=
                    (lines.batch[dim].stride[k] - lines.batch[dim].stride[0]) % width(0) == 0;
            }
        }
        return together;
    }

    RowRoute route(int operand, int abreast, int items) const {
        const void* first = lines.data[operand];
        const RunLayout runs(first, lines.element_size[operand], lines.step.stride[operand], items);
        RowRoute route{RowRoute::elements, runs, abreast, Divisor(abreast),
                       Divisor(std::int64_t{abreast} * slots.value())};
        route.in_stretches = fits_stretches(operand);
        if (fits_vectors(operand) && runs.lowest % vector_bytes == 0) {
            route.unit = RowRoute::vectors;
        } else if (fits_bundles(operand, abreast) &&
                   reinterpret_cast<std::uintptr_t>(first) % vector_bytes == 0) {
            route.unit = RowRoute::bundles;
            route.units_abreast = Divisor(abreast / width(operand));
        }
        return route;
    }
};

}  // namespace ops::detail
