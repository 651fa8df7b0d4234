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
        Effort<N> effort{0, 1.01 * block_scan_instructions(slots.value() - 1), 0.6};
        for (int k = 0; k < N; ++k) {
            const int abreast = routes[k].abreast;
            const std::int64_t across = std::abs(lines.batch[0].stride[k]);
            const std::int64_t along = std::abs(lines.step.stride[k]);
            const bool wide = is_wide_run(items * lines.element_size[k]);
            const bool ragged = longest_lead > 0 || lines.step.length % width(k) != 0;
            const bool mostly_ends = wide && ragged && tiling.depth <= 2;
            if ((fits_vectors(k) || longest_lead > 0) && !mostly_ends) {
                const double ends =
                    ragged && tiling.depth == 1 && slots.value() < 4 * min_wave_size ? 6.0 : 0;
                effort.access[k] = {
                    (wide ? 8.0 : 1.1) + ends,
                    wide ? slots.value() * width(k)
                         : ceil_div<std::int64_t>(lines.step.length, ragged ? 5 : 1)};
            } else if (k < N - 1 && fits_stretches(k)) {
                effort.access[k] = {wide ? 13.0 : 6.0, lines.step.length};
                effort.wait_us += 0.1;
            } else {
                // A team whose lines fill each step goes on to the next without a gap.
                const std::int64_t together =
                    std::int64_t{abreast} *
                    (abreast == 1 || along == abreast * across ? slots.value() : 1);
                const std::int64_t gap = std::max<std::int64_t>(abreast > 1 ? across : along, 1);
                const bool in_bundles = abreast > 1 && fits_bundles(k, abreast);
                effort.access[k] = {in_bundles ? 7.0 : 12.0,
                                    std::max<std::int64_t>(together / gap, 1)};
                effort.wait_us += in_bundles ? 0.05 : 0.15;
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
