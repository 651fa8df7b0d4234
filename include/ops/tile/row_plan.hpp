// The geometry of a row tile, and the load algorithm of each operand.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "ops/core/traversal.hpp"
#include "ops/tile/peel.hpp"
#include "ops/tile/row_iterators.hpp"
#include "ops/tile/thread_map.hpp"
#include "ops/tile/tile.hpp"

namespace ops::detail {

/// How one operand moves. row_tile.hpp has the table of algorithms.
struct RowAccess {
    enum Algorithm { vectors_along, vectors_across, elements };

    Algorithm algorithm = elements;
    FragmentLayout layout{};
    int interleave = 1;         // in a transposed access, consecutive threads cover so many lines
    ThreadMap map{};            // from a thread to its line and first step there
    bool warp_striped = false;  // for loads of elements

    OPS_DEVICE auto preload(auto load) const { return load(algorithm, layout); }
};

/// The fewest threads, of at least `needed`, with which every line of a block lies alike in its
/// waves: a power of two, or whole waves of any size.
inline int aligned_threads(int needed) {
    return needed <= max_wave_size ? 1 << log2_ceil(needed)
                                   : ceil_div(needed, max_wave_size) * max_wave_size;
}

template <int N>
struct RowPlan {
    Lines<N> lines;
    Tiling tiling{};
    Divisor threads_per_line{};
    int room_for_peel = 0;  // it depends on the strides alone, so addresses never change the tiling
    Peel peel{};
    Array<RowAccess, N> access{};

    RowPlan(const Lines<N>& folded, TileLimits limits, int threads, int items, bool may_peel)
        : lines(folded) {
        if (lines.count > INT32_MAX - threads) {
            tiling.refusal = "there are 2^31 lines or more";
            return;
        }
        // A peel that costs a short line another thread costs more than a transposed load does.
        const auto fragments_with = [&](int unused) {
            return ceil_div<std::int64_t>(lines.step.length + unused, items);
        };
        const bool is_wide = is_wide_fragment(items * lines.element_size[0]);
        const bool is_free = fragments_with(lines.width(0) - 1) == fragments_with(0) && !is_wide;
        const bool may_need = !lines.keeps_alignment(0) || (is_wide && limits.may_be_misaligned);
        if (may_peel && !limits.invariant && limits.period == 1 && can_share_peel(lines) &&
            may_need && (is_free || fragments_with(0) > threads)) {
            room_for_peel = lines.width(0) - 1;
        }

        // A line gets as many threads as it can fill, unless lines must be interleaved to coalesce.
        const std::int64_t fragments = fragments_with(room_for_peel);
        int interleave = 1;
        for (int k = 0; k < N; ++k) {
            if (lines.is_column_major(k) && !limits.invariant) {
                interleave = clamp_count(lines.batch[0].length, limits.lines);
            }
        }
        const int in_period = ceil_div(limits.period, items);
        const int fewest = clamp_count(
            fragments, std::clamp(ceil_div(limits.min_steps, items), in_period, threads));
        interleave = std::min(interleave, threads / fewest);
        const int filled = clamp_count(fragments, threads / interleave / in_period * in_period);
        threads_per_line = Divisor(limits.invariant ? aligned_threads(filled) : filled);

        const int period = interleave * threads_per_line.value();
        tiling.threads = limits.any_block_size ? fullest_block(period, threads) : threads;
        tiling.lines = tiling.threads / period * interleave;
        tiling.across = ceil_div<std::int64_t>(lines.count, tiling.lines);
        tiling.along = ceil_div<std::int64_t>(fragments, threads_per_line.value());
        tiling.period = limits.period;

        for (int k = 0; k < N; ++k) {
            access[k] = choose_access(k, lines.is_column_major(k) ? interleave : 1, items);
        }
        if (room_for_peel > 0) peel = Peel::of(access, lines.element_size[0]);
        for (RowAccess& each : access.items) {
            if (peel.mask != 0) each.algorithm = RowAccess::vectors_along;
        }
    }

    OPS_DEVICE auto preload(auto load) const {
        return load(lines, tiling.lines, threads_per_line, peel.mask, access);
    }

    bool fits_vectors_along(int operand) const {
        return std::abs(lines.step.stride[operand]) == 1 && lines.keeps_alignment(operand);
    }

    bool fits_vectors_across(int operand, int interleave) const {
        const auto is_whole = [&](std::int64_t elements) {
            return elements % lines.width(operand) == 0;
        };
        return lines.batch[0].stride[operand] == 1 && is_whole(interleave) &&
               is_whole(lines.batch[0].length) && is_whole(lines.step.stride[operand]) &&
               lines.keeps_alignment(operand, /*first_dim=*/1);
    }

    /// Only 2-byte elements are so bound by instructions as to need it.
    bool fits_warp_striped(int operand) const {
        return lines.element_size[operand] == 2 && lines.step.stride[operand] == 1 &&
               threads_per_line.value() % striped_warp_lanes == 0;
    }

  private:
    /// The block size that leaves the fewest threads idle, when they are used `period` at a time. A
    /// larger block waits longer at its barriers; a much smaller one runs short of shared memory.
    static int fullest_block(int period, int most) {
        const auto merit = [&](int size) {
            return 1000 * (size - size % period) / size - size / 3;
        };
        int best = most;
        for (int size = most; size >= period && size > most / 4; size -= max_wave_size) {
            if (merit(size) >= merit(best)) best = size;
        }
        return best;
    }

    RowAccess choose_access(int k, int interleave, int items) const {
        const FragmentLayout layout(lines.data[k], lines.element_size[k], lines.step.stride[k],
                                    items);
        RowAccess chosen{RowAccess::elements,
                         layout,
                         interleave,
                         {threads_per_line.value(), interleave},
                         fits_warp_striped(k)};
        if (fits_vectors_along(k) && layout.misalignment() == 0) {
            chosen.algorithm = RowAccess::vectors_along;
        } else if (fits_vectors_across(k, interleave) && is_aligned(lines.data[k])) {
            chosen.algorithm = RowAccess::vectors_across;
            chosen.map = {threads_per_line.value() * lines.width(k), interleave / lines.width(k)};
        }
        return chosen;
    }
};

}  // namespace ops::detail
