// How the threads of a launch share a reduction. A plan depends on shapes and strides alone.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>

#include "ops/reduce/tasks.hpp"

namespace ops::detail {

/// How a kernel reads.
enum class Reading {
    elements,  // one by one, at any strides
    packed,    // whole short lines through shared memory
    rows,      // vectors along a line
    columns,   // vectors across neighbouring lines
    sheaves,   // one by one, of several lines at once
};

inline constexpr int block_threads = 256;

/// The lines in a sheaf. They share a thread, and the work of finding each step.
inline constexpr int sheaf_lines = 4;

/// The loads that a thread has in flight.
constexpr int depth_of(Reading reading) { return reading == Reading::elements ? 8 : 4; }

/// How finely a plan shares out the loads.
struct Grain {
    Reading reading;
    int depth;    // the loads in a batch, which a thread takes before a line is shared
    int batches;  // the fewest that it takes of a line that is cut
};

constexpr Grain grain_of(Reading reading) { return {reading, depth_of(reading), 2}; }

/// What plans and costs need to know of a program and its input.
struct Footprint {
    int element_bytes;
    int state_bytes;
    int instructions;     // to take in one element
    int tensors = 1;      // that are read for it
    int computing = 0;    // the instructions that work it out from them, if it is not stored
    bool serial = false;  // a thread has only one vector in flight

    constexpr int width() const { return vector_bytes / element_bytes; }

    /// Shuffling and merging such a state takes as long as folding several vectors.
    constexpr bool has_wide_state() const { return state_bytes > 16; }

    /// A thread that reads columns puts a state for each in shared memory.
    constexpr int column_threads() const {
        return width() * state_bytes > 128 ? block_threads / 2 : block_threads;
    }

    /// Elements that must be computed are spread thinly until there are enough to fill a GPU.
    Grain grain(Reading reading, const ReduceLayout& layout) const {
        if (computing == 0) return grain_of(reading);
        const std::int64_t loads =
            layout.lines.count * layout.steps.count / (reading == Reading::elements ? 1 : width());
        return {reading, std::max(clamp_count(loads >> 16, depth_of(reading)), 1), 1};
    }
};

struct ReducePlan {
    const char* refusal = nullptr;
    Reading reading = Reading::elements;
    Tasks tasks{};
    int lanes = 1;    // in a team
    int teams = 1;    // in a block. One that reads columns or sheaves takes several tasks
    int held = 1;     // tasks in a block
    int abreast = 1;  // so many consecutive threads are one lane of consecutive teams

    std::int64_t blocks() const { return ceil_div<std::int64_t>(tasks.starts.count, held); }
};

inline int power_of_two_for(std::int64_t count, int most) {
    return static_cast<int>(std::bit_ceil(static_cast<unsigned>(clamp_count(count, most))));
}

/// The most loads that a thread makes. That keeps its serial additions, and so its rounding errors,
/// under a hundred: in elements and rows, each batch of loads is summed apart.
constexpr int most_loads(Reading reading) {
    return reading == Reading::elements ? 256 : reading == Reading::rows ? 64 : 96;
}

/// The loads for a thread to make if lines may be cut, when there are `loads` in all: enough blocks
/// to fill a GPU several times over, and beyond that as few parts as can be.
inline int loads_when_split(const Grain& grain, std::int64_t loads) {
    const auto [reading, depth, fewest] = grain;
    const int blocks = reading == Reading::rows ? 4096 : 2048;
    const int most = reading == Reading::elements ? most_loads(reading) : 64;
    const int batches =
        clamp_count(loads / (std::int64_t{depth} * block_threads * blocks), most / depth);
    return std::max(batches, fewest) * depth;
}

inline ReducePlan unsplit(ReducePlan plan) {
    if (plan.refusal == nullptr && plan.tasks.parts > 1) {
        plan.refusal = "a line is too long or too scattered for one team of threads";
    }
    return plan;
}

/// Teams side by side in memory, of which `wanted` share a block, each reading `width` lines.
inline ReducePlan plan_across(const ReduceLayout& layout, const Grain& grain, int threads,
                              int width, int wanted, bool splits, int weave = 1) {
    const auto [reading, depth, fewest] = grain;
    const std::int64_t steps = layout.steps.count / weave;
    const std::int64_t bundles = layout.lines.count * weave / width;
    int lanes = threads / clamp_count(bundles, wanted);
    // With lines to spare, a thread takes up to two batches before it shares a line.
    lanes = std::max(clamp_count(ceil_div<std::int64_t>(steps, 2 * depth), lanes), 1);
    const int loads = splits && steps > lanes * 2 * fewest * depth
                          ? loads_when_split(grain, bundles * steps)
                          : most_loads(reading);
    const int teams = threads / lanes;
    return {nullptr, reading, cut_lines(layout, lanes * loads, layout.ordered, weave),
            lanes,   teams,   teams * width,
            teams};
}

/// Teams of a power of two consecutive threads, each thread reading `width` steps at a time.
inline ReducePlan plan_along(const ReduceLayout& layout, const Grain& grain, int width,
                             int most_lanes, int dims, bool splits) {
    const auto [reading, depth, fewest] = grain;
    std::int64_t steps = 1;
    for (int dim = 0; dim < dims; ++dim) steps *= layout.steps.batch[dim].length;
    const std::int64_t units = steps / width;
    // Under four lanes, a team would read less than a memory sector or two at a time.
    const int lanes = std::max(power_of_two_for(ceil_div<std::int64_t>(units, depth), most_lanes),
                               power_of_two_for(units / 2, 4));
    const int loads = splits && units > lanes * 2 * fewest * depth
                          ? loads_when_split(grain, layout.lines.count * layout.steps.count / width)
                          : most_loads(reading);
    const int teams = block_threads / lanes;
    return {nullptr, reading, cut_lines(layout, lanes * loads * width, dims), lanes, teams, teams};
}

/// Takes every layout.
inline ReducePlan plan_elements(const ReduceLayout& layout, const Footprint& footprint) {
    const Grain grain = footprint.grain(Reading::elements, layout);
    if (!layout.runs_across()) {
        return plan_along(layout, grain, 1, block_threads, layout.ordered, true);
    }
    return plan_across(layout, grain, block_threads, 1, std::max(256 / footprint.element_bytes, 32),
                       true);
}

/// Narrow blocks, so that a small problem has enough of them without a second pass.
inline ReducePlan plan_narrow(const ReduceLayout& layout, const Footprint& footprint) {
    if (!layout.runs_across()) return {"the lines are not side by side"};
    const Grain grain = footprint.grain(Reading::elements, layout);
    const std::int64_t lanes = ceil_div<std::int64_t>(layout.steps.count, grain.depth);
    int wanted = block_threads / power_of_two_for(lanes, block_threads);
    // Once the blocks fill a GPU, they widen up to whole memory sectors.
    while (wanted * footprint.element_bytes < 64 && layout.lines.count > 256 * wanted) wanted *= 2;
    const int shared = std::max(clamp_count(lanes, block_threads / wanted), 1);
    const int teams = block_threads / shared;
    const Tasks tasks = cut_lines(layout, shared * most_loads(grain.reading), layout.ordered);
    return unsplit({nullptr, grain.reading, tasks, shared, teams, teams, teams});
}

/// Lines side by side that need not make vectors. If few lie together, or a few steps lie between
/// them, neighbouring threads take those, and then go on to what is next in memory.
inline ReducePlan plan_sheaves(const ReduceLayout& layout, const Footprint& footprint) {
    constexpr Grain grain = grain_of(Reading::sheaves);
    const Batch<1>& lines = layout.lines;
    const Batch<2>& steps = layout.steps;
    if (lines.count < sheaf_lines || steps.count == 0) return {"there are too few lines"};
    const int sector = 64 / footprint.element_bytes;

    int abreast = 0;
    int lanes = 0;
    if (!layout.runs_across()) {
        if (steps.batch[0].length > min_wave_size) return {"the lines are not side by side"};
        abreast = 1;
        lanes = ceil_div(static_cast<int>(steps.batch[0].length), steps.rank > 1 ? 1 : grain.depth);
    } else if (lines.rank > 1 && lines.batch[0].length < sector &&
               std::abs(layout.along()) < lines.batch[1].stride[0]) {
        abreast = static_cast<int>(lines.batch[0].length);
        // Few lines need more lanes to fill a GPU.
        const std::int64_t filling =
            std::max<std::int64_t>(sector / abreast, (1 << 20) / lines.count);
        lanes = clamp_count(std::min(ceil_div<std::int64_t>(steps.count, grain.depth), filling),
                            block_threads / abreast);
    } else {
        const std::int64_t sheaves = ceil_div<std::int64_t>(lines.count, sheaf_lines);
        lanes = clamp_count(ceil_div<std::int64_t>(steps.count, 4 * grain.depth),
                            block_threads / clamp_count(sheaves, min_wave_size));
        abreast = block_threads / lanes;
    }
    const int teams = block_threads / lanes / abreast * abreast;
    const bool has_blocks = lines.count >= std::int64_t{512} * teams * sheaf_lines;
    const int loads = has_blocks || steps.count <= lanes * 4 * grain.depth
                          ? most_loads(grain.reading)
                          : loads_when_split(grain, lines.count * steps.count / sheaf_lines);
    return {nullptr, grain.reading, cut_lines(layout, lanes * loads, layout.ordered),
            lanes,   teams,         teams * sheaf_lines,
            abreast};
}

/// Whether vectors along the first dim of the steps stay aligned through the other dims.
inline bool steps_keep_alignment(const ReduceLayout& layout, int width) {
    return layout.steps.batch[0].length % width == 0 && layout.steps.moves_by(width, 0, 1) &&
           layout.lines.moves_by(width, 0);
}

inline ReducePlan plan_rows(const ReduceLayout& layout, const Footprint& footprint, int most_lanes,
                            bool splits) {
    if (layout.along() != 1) return {"the reduced elements are not contiguous"};
    const int width = footprint.width();
    const int dims = steps_keep_alignment(layout, width) ? layout.ordered : 1;
    if (dims < layout.steps.rank && layout.steps.batch[0].length < 32) {
        return {"the reduced elements lie in short pieces that are not whole vectors"};
    }
    const Grain grain = footprint.grain(Reading::rows, layout);
    if (footprint.has_wide_state() && layout.lines.count >= 4096) {
        most_lanes = power_of_two_for(layout.steps.count / (4 * grain.depth * width), most_lanes);
    }
    const ReducePlan plan = plan_along(layout, grain, width, most_lanes, dims, splits);
    return splits ? plan : unsplit(plan);
}

/// How many steps of all lines make whole vectors, if they follow each other without a gap and the
/// lines have a whole number of such groups, and enough to be worth a state each. Else 1.
inline int weave_of(const ReduceLayout& layout, int width) {
    const auto weave = static_cast<int>(width / std::gcd<std::int64_t>(layout.lines.count, width));
    const bool is_matrix = layout.lines.rank == 1 && layout.steps.rank == 1;
    const bool is_dense = layout.across() == 1 && layout.along() == layout.lines.count;
    const bool has_groups = layout.steps.count % weave == 0 && layout.steps.count / weave >= 64;
    return is_matrix && is_dense && has_groups ? weave : 1;
}

inline ReducePlan plan_columns(const ReduceLayout& layout, const Footprint& footprint,
                               bool splits) {
    const int width = footprint.width();
    const int weave = splits ? weave_of(layout, width) : 1;
    const bool is_whole = layout.across() == 1 && layout.lines.batch[0].length % width == 0 &&
                          layout.lines.moves_by(width, 0, 1) && layout.steps.moves_by(width, 0);
    if (!is_whole && weave == 1) return {"neighbouring lines do not make whole vectors"};
    // If lines stay whole, blocks narrow until there are enough of them to fill a GPU.
    int wanted = layout.steps.count < 512 ? 32 : 16;
    while (!splits && wanted > 4 && layout.lines.count < 512 * wanted * width) wanted /= 2;
    const Grain grain = footprint.grain(Reading::columns, layout);
    const ReducePlan plan =
        plan_across(layout, grain, footprint.column_threads(), width, wanted, splits, weave);
    return splits ? plan : unsplit(plan);
}

inline ReducePlan plan_packed(const ReduceLayout& layout, const Footprint& footprint) {
    constexpr Reading reading = Reading::packed;
    constexpr int threads = block_threads;
    const std::int64_t length = layout.steps.count;
    const std::int64_t pitch = layout.lines.count > 1 ? layout.across() : length;
    if (layout.along() != 1 || layout.steps.rank > 1 || layout.lines.rank > 1 || pitch < length) {
        return {"the lines are not contiguous and evenly spaced"};
    }
    if (layout.lines.count > INT32_MAX / 2) return {"there are 2^30 lines or more"};
    // A tile starts up to a vector into its buffer.
    const int depth = footprint.grain(reading, layout).depth;
    const auto room = static_cast<int>((threads * depth - 1) * footprint.width() / pitch);
    if (room * min_wave_size < threads) return {"a line is too long to pack"};
    const int lanes = power_of_two_for(ceil_div(threads, room), min_wave_size);
    const int teams = threads / lanes;
    return {nullptr, reading, cut_lines(layout, length, 1), lanes, teams, room / teams * teams};
}

/// The states that a pass leaves, as the input of the next.
inline ReduceLayout layout_of_parts(const void* states, std::int64_t lines, std::int64_t parts) {
    const Axis<1> across{lines, {{1}}};
    const Axis<2> along{parts, {{lines, 0}}};
    return {states, Batch<1>::of({&across, 1}), Batch<2>::of({&along, 1}), 1};
}

/// A later pass has little to read, so its blocks are narrow and its lines stay whole if they can.
inline ReducePlan plan_parts(const ReduceLayout& layout) {
    const int wanted = layout.lines.count < 8192 ? 8 : 32;
    return plan_across(layout, grain_of(Reading::elements), block_threads, 1, wanted, false);
}

}  // namespace ops::detail
