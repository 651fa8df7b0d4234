// The work of a tile's loads, stores and block scan.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <span>

#include "ops/backend/current_gpu.hpp"
#include "ops/policy/work.hpp"
#include "ops/tile/column_tile.hpp"
#include "ops/tile/packed_tile.hpp"
#include "ops/tile/row_tile.hpp"
#include "ops/tile/staged_tile.hpp"

namespace ops::detail {

/// How some elements lie in memory, for each of them.
struct Pieces {
    double count;
    double bytes;     // with the gaps of under a sector
    bool is_partial;  // they start or end within sectors
};

/// Those of `steps` consecutive steps of `count` consecutive lines.
template <int N>
Pieces pieces_of(const Lines<N>& lines, int operand, std::int64_t count, std::int64_t steps) {
    struct Dim {
        std::int64_t stride, length;
    };
    const int size = lines.element_size[operand];
    Array<Dim, 4> dims{};
    int rank = 0;
    const auto add = [&](std::int64_t length, std::int64_t stride) {
        if (length > 1) dims[rank++] = {std::abs(stride) * size, length};
    };
    add(std::min(steps, lines.step.length), lines.step.stride[operand]);
    for (int dim = 0; dim < std::min(lines.rank, 3) && count > 1; ++dim) {
        add(std::min(count, lines.batch[dim].length), lines.batch[dim].stride[operand]);
        count = ceil_div(count, lines.batch[dim].length);
    }
    std::ranges::partial_sort(dims.items, dims.items + rank, dims.items + rank, {}, &Dim::stride);

    std::int64_t elements = 1, pieces = 1, extent = size;
    bool is_partial = false;
    for (const auto& [stride, length] : std::span(dims.items, static_cast<std::size_t>(rank))) {
        elements *= length;
        if (pieces == 1 && stride < extent + sector_bytes) {
            extent += (length - 1) * stride;
        } else {
            pieces *= length;
            is_partial |= stride % sector_bytes != 0;
        }
    }
    const double share = static_cast<double>(pieces) / static_cast<double>(elements);
    return {share, share * static_cast<double>(extent), is_partial || extent % sector_bytes != 0};
}

template <int N>
struct TileWork {
    using Count = double ThreadWork::*;

    /// Of one operand, if its first element is aligned.
    struct Access {
        Count kind;
        std::int64_t lines, steps;  // that a wave covers in one load or store
        int conflicts = 0;
    };

    int merges;  // of a thread in a block scan
    Array<Access, N> access{};
};

template <class Tile, int N>
TileWork<N> tile_work(const ColumnPlan<N>& plan) {
    TileWork<N> work{Tile::threads / plan.tiling.lines - 1};
    for (auto& access : work.access.items) {
        access = {&ThreadWork::elements, std::min(plan.tiling.lines, current_wave_size()), 1};
    }
    return work;
}

template <class Tile, int N>
TileWork<N> tile_work(const RowPlan<N>& plan) {
    const Lines<N>& lines = plan.lines;
    const int per_line = plan.threads_per_line.value();
    TileWork<N> work{log2_ceil(per_line)};
    for (int k = 0; k < N; ++k) {
        const int interleave = plan.access[k].interleave;
        const bool wide = is_wide_fragment(Tile::items * lines.element_size[k]);
        const bool ragged = plan.room_for_peel > 0 || lines.step.length % lines.width(k) != 0;
        const bool mostly_ends =
            wide && ragged && plan.tiling.along <= 2 && lines.element_size[k] > 2;
        if ((plan.fits_vectors_along(k) || plan.room_for_peel > 0) && !mostly_ends) {
            work.access[k] = {ragged && plan.tiling.along == 1 ? &ThreadWork::ends
                              : wide                           ? &ThreadWork::staged_vectors
                                                               : &ThreadWork::vectors,
                              1, current_wave_size() * lines.width(k)};
        } else if (k < N - 1 && plan.fits_warp_striped(k)) {
            work.access[k] = {&ThreadWork::elements, 1, striped_warp_lanes};
        } else {
            const bool in_vectors = interleave > 1 && plan.fits_vectors_across(k, interleave);
            const int per_wave = current_wave_size() * (in_vectors ? lines.width(k) : 1);
            const int steps = std::clamp(per_wave / interleave, 1, per_line);
            work.access[k] = {in_vectors ? &ThreadWork::transposes : &ThreadWork::exchanges,
                              interleave > 1 ? per_wave / steps : 1, steps};
        }
    }
    return work;
}

template <class Tile, int N>
TileWork<N> tile_work(const StagedPlan<N>& /*plan*/) {
    TileWork<N> work{0};
    for (auto& access : work.access.items) {
        access = {&ThreadWork::exchanges, 1, current_wave_size()};
    }
    return work;
}

template <class Tile, int N>
TileWork<N> tile_work(const PackedPlan<N>& plan) {
    const Lines<N>& lines = plan.lines;
    const int steps = plan.length.value();
    const int size = plan.tiling.lines * steps;
    const bool peels = Tile::may_peel && plan.fits_peel() &&
                       size + lines.width(0) <= Tile::threads * Tile::items + 1;
    TileWork<N> work{log2_ceil(ceil_div(steps - 1, Tile::items) + 1)};
    for (int k = 0; k < N; ++k) {
        const PackedAccess& access = plan.access[k];
        const bool aligned = size * lines.element_size[k] % vector_bytes == 0 &&
                             lines.keeps_alignment(k, /*first_dim=*/1);
        const bool in_vectors = access.dense ? aligned || peels : plan.fits_vectors_across(k);
        const int per_wave = current_wave_size() * (in_vectors ? lines.width(k) : 1);
        if (!access.dense && access.column_major) {
            const int count = std::min(plan.tiling.lines, per_wave);
            // Lines an even number of words apart meet in the banks of shared memory.
            const int conflicts = std::min(std::gcd(steps * lines.element_size[k], 128) / 4, count);
            work.access[k] = {&ThreadWork::transposes, count, per_wave / count, conflicts};
        } else {
            work.access[k] = {!in_vectors ? &ThreadWork::exchanges
                              : aligned   ? &ThreadWork::vectors
                                          : &ThreadWork::ends,
                              ceil_div(per_wave, steps), per_wave};
        }
    }
    return work;
}

}  // namespace ops::detail
