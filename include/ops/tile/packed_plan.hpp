// The geometry of a packed tile, and the load algorithm of each operand. A tile never leaves its
// *matrix*, which is the lines of the fastest batch dim.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <numeric>

#include "ops/core/traversal.hpp"
#include "ops/tile/peel.hpp"
#include "ops/tile/tile.hpp"

namespace ops::detail {

/// How one operand moves. Element p of a tile is at p · stride + ⌊p / length⌋ · skip.
struct PackedAccess {
    int stride;
    int skip;
    bool dense;
    bool column_major;
    FragmentLayout layout;
    int vectorized_tiles;  // the first so many of each matrix need no exchange
    bool vectors_across;   // for the loads of a column-major operand

    OPS_DEVICE auto preload(auto load) const { return load(layout, vectorized_tiles); }
};

template <int N>
struct PackedPlan {
    Lines<N> lines;
    Tiling tiling{};
    Divisor length{};
    Divisor tiles_per_matrix{};
    int log2_lines = 0;            // in a tile, if an operand is column-major
    int last_lines = 0;            // in a matrix's last tile
    std::uint32_t heads = 0;       // the bits at multiples of the length
    std::uint32_t reciprocal = 0;  // ⌈2^32 / length⌉, which divides any index in a tile exactly
    int mirrored = 0;              // 1 if a tile's lines go last to first, as reversed steps do
    Peel peel{};                   // to the program it is the end of another line
    Array<PackedAccess, N> access{};

    OPS_DEVICE auto preload(auto load) const {
        return load(lines, tiling.lines, length, tiles_per_matrix, last_lines, heads, reciprocal,
                    mirrored, peel.mask, access);
    }

    PackedPlan(const Lines<N>& folded, int threads, int items, bool may_peel)
        : lines(folded), tiling{.threads = threads} {
        const int capacity = threads * items;
        const Axis<N>& matrix = lines.batch[0];
        if (lines.count > INT32_MAX) tiling.refusal = "there are 2^31 lines or more";
        if (lines.step.length > capacity) tiling.refusal = "a line is longer than a tile";
        if (tiling.refusal != nullptr) return;
        const int steps = static_cast<int>(lines.step.length);

        // Leave room for a peel if tiles would not stay aligned, or would waste lines to stay so.
        const auto is_column_major = [&](int k) { return steps > 1 && lines.is_column_major(k); };
        const int with_peel =
            may_peel && fits_peel() ? (capacity - (lines.width(0) - 1)) / steps : 0;
        tiling.lines = aligned_lines(capacity / steps);
        if (with_peel > 0 &&
            (!is_whole(0, tiling.lines * steps) || 16 * tiling.lines < 15 * with_peel)) {
            tiling.lines = with_peel;
        }
        log2_lines = log2_ceil(capacity / steps + 1) - 1;
        for (int k = 0; k < N; ++k) {
            if (is_column_major(k)) tiling.lines = 1 << log2_lines;
        }
        const std::int64_t tiles = ceil_div<std::int64_t>(matrix.length, tiling.lines);
        tiling.across = tiles * (lines.count / matrix.length);

        length = Divisor(steps);
        reciprocal = UINT32_MAX / static_cast<std::uint32_t>(steps) + 1;
        tiles_per_matrix = Divisor(tiles);
        last_lines = static_cast<int>(matrix.length - (tiles - 1) * tiling.lines);
        for (int i = 0; i < items; i += steps) heads |= 1U << i;
        mirrored = (lines.step.stride[0] < 0) != (matrix.stride[0] < 0);
        for (int k = 0; k < N; ++k) {
            const std::int64_t across = mirrored ? -matrix.stride[k] : matrix.stride[k];
            const std::int64_t along = steps > 1 ? lines.step.stride[k] : across;
            // Offsets within a tile are ints. The column-major order uses none past a line's end.
            const std::int64_t furthest = is_column_major(k) ? steps : capacity;
            if (std::abs(along) > INT32_MAX / (4 * furthest) ||
                std::abs(across) > INT32_MAX / (4 * capacity)) {
                tiling.refusal = "the strides are too large";
                return;
            }
            const std::int64_t skip = matrix.length > 1 ? across - along * steps : 0;
            access[k] = {static_cast<int>(along),
                         static_cast<int>(skip),
                         std::abs(along) == 1 && skip == 0,
                         is_column_major(k),
                         FragmentLayout(lines.data[k], lines.element_size[k], along, items),
                         0,
                         fits_vectors_across(k) && is_aligned(lines.data[k])};
            access[k].vectorized_tiles = count_vectorized_tiles(k);
        }
        const bool drifts =
            access[0].layout.misalignment() != 0 || !is_whole(0, tiling.lines * steps);
        if (drifts && tiling.lines <= with_peel) peel = Peel::of(access, lines.element_size[0]);
        for (PackedAccess& each : access.items) {
            if (peel.mask != 0) each.vectorized_tiles = tiles_per_matrix.value();
        }
    }

    /// Whether all operands are dense, ascending and alike, and a peel is shorter than a line.
    bool fits_peel() const {
        const auto is_dense = [&](std::int64_t stride) { return stride == lines.step.length; };
        return can_share_peel(lines) && lines.rank == 1 && lines.step.stride[0] == 1 &&
               lines.step.length >= lines.width(0) &&
               std::ranges::all_of(lines.batch[0].stride.items, is_dense);
    }

    /// Only 2-byte elements are so bound by instructions as to need it.
    bool fits_vectors_across(int operand) const {
        return lines.element_size[operand] == 2 && lines.step.length > 1 &&
               lines.is_column_major(operand) && mirrored == 0 && is_whole(operand, tiling.lines) &&
               lines.is_made_of_vectors(lines.width(operand), operand) &&
               is_whole(operand, lines.step.stride[operand]);
    }

  private:
    bool is_whole(int operand, std::int64_t elements) const {
        return elements % lines.width(operand) == 0;
    }

    /// Up to `most` lines that fill whole vectors, so that the next tile is aligned too. Whole
    /// memory sectors are better still, if they cost only a few lines.
    int aligned_lines(int most) const {
        const auto line_bytes = static_cast<int>(lines.step.length) * lines.element_size[0];
        const auto filling = [&](int bytes) {
            return most - most % (bytes / std::gcd(bytes, line_bytes));
        };
        for (const int bytes : {64, 32}) {
            if (32 * filling(bytes) >= 31 * most) return filling(bytes);
        }
        return filling(vector_bytes) > 0 ? filling(vector_bytes) : most;
    }

    /// A dense operand is vectorised in the tiles whose first element is aligned, which a mirrored
    /// matrix's last need not be. Indices wider than the elements are exchanged: a fragment of them
    /// is several vectors, so each store of a wave would write half sectors.
    int count_vectorized_tiles(int operand) const {
        const int size = lines.element_size[operand];
        if (size > lines.element_size[0]) return 0;
        const auto fills_vectors = [&](int count) {
            return count * lines.step.length * size % vector_bytes == 0;
        };
        const std::int64_t across = lines.batch[0].stride[operand];
        const std::uintptr_t lowest =
            access[operand].layout.lowest - static_cast<std::uintptr_t>(mirrored * across * size);
        const int tiles = tiles_per_matrix.value();
        if (!access[operand].dense || lowest % vector_bytes != 0 ||
            !lines.keeps_alignment(operand, /*first_dim=*/1) ||
            (tiles > 1 && !fills_vectors(tiling.lines))) {
            return 0;
        }
        return mirrored == 0 || fills_vectors(last_lines) ? tiles : tiles - 1;
    }
};

}  // namespace ops::detail
