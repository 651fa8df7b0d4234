// How the threads of a launch share a reduction. A plan depends on shapes, strides and the GPU's
// size alone.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "ops/backend/current_gpu.hpp"
#include "ops/core/locator.hpp"
#include "ops/reduce/tasks.hpp"

namespace ops::detail {

/// How a kernel reads.
enum class Reading {
    elements,  // one by one, at any strides
    packed,    // whole short lines through shared memory
    rows,      // vectors along a line
    columns,   // vectors across neighbouring lines
    serial,    // one by one, a thread taking a whole line
};

inline constexpr int block_threads = 256;

/// In a serial plan: the most steps of a line, and how a thread finds where it starts.
inline constexpr int most_serial_steps = 96;
using SerialStarts = SmallLocator<1, 3>;

/// The loads that a thread has in flight.
constexpr int loads_in_flight(Reading reading) {
    return reading == Reading::elements || reading == Reading::serial ? 8 : 4;
}

/// How many loads a plan gives each thread.
struct LoadsPerThread {
    Reading reading;
    int depth;    // in a batch, which a thread takes before a line gets more lanes
    int batches;  // the fewest that it takes of a line that is cut
};

constexpr LoadsPerThread default_loads(Reading reading) {
    return {reading, loads_in_flight(reading), 2};
}

/// What plans and costs need to know of a program and its input.
struct Footprint {
    int element_bytes;
    int state_bytes;
    int instructions;     // to take in one element
    int tensors = 1;      // that are read for it
    int computing = 0;    // the instructions that work it out from them, if it is not stored
    bool serial = false;  // a thread has only one vector in flight
    int staged_bytes = element_bytes;  // of an element that waits in shared memory

    constexpr int width() const { return vector_bytes / element_bytes; }

    /// Shuffling and merging such a state takes as long as folding several vectors.
    constexpr bool has_wide_state() const { return state_bytes > 16; }

    /// A thread that reads columns puts a state for each in shared memory.
    constexpr int column_threads() const {
        return width() * state_bytes > 128 ? block_threads / 2 : block_threads;
    }

    /// Elements that must be computed are spread thinly until there are enough to fill a GPU.
    LoadsPerThread loads_per_thread(Reading reading, const ReduceLayout& layout) const {
        if (computing == 0) return default_loads(reading);
        const std::int64_t loads =
            layout.lines.count * layout.steps.count / (reading == Reading::elements ? 1 : width());
        return {reading,
                std::max(clamp_count(loads / scaled_to_gpu(1 << 16), loads_in_flight(reading)), 1),
                1};
    }
};

struct ReducePlan {
    const char* refusal = nullptr;
    Reading reading = Reading::elements;
    Tasks tasks{};
    int lanes = 1;  // in a logical warp, which takes one task
    int warps = 1;  // logical, in a block. In columns, each takes several tasks
    int tasks_per_block = 1;
    int interleave = 1;      // see `ThreadMap`
    bool invariant = false;  // a line's order must depend on neither its address nor the others
    bool gathers = false;    // packed lines are copied one by one, without the gaps between them

    std::int64_t blocks() const {
        return ceil_div<std::int64_t>(tasks.starts.count, tasks_per_block);
    }
};

/// The most loads that a thread makes. That keeps its serial additions, and so its rounding errors,
/// under a hundred: in elements and rows, each batch of loads is summed apart.
constexpr int most_loads(Reading reading) {
    return reading == Reading::elements ? 256 : reading == Reading::rows ? 64 : 96;
}

/// The loads for a thread to make if lines may be cut, when there are `loads` in all: enough blocks
/// to fill a GPU several times over, and beyond that as few parts as can be.
inline int loads_when_split(const LoadsPerThread& per_thread, std::int64_t loads) {
    const auto [reading, depth, fewest] = per_thread;
    const int blocks = scaled_to_gpu(reading == Reading::rows ? 4096 : 2048);
    const int most = reading == Reading::elements ? most_loads(reading) : 64;
    const int batches =
        clamp_count(loads / (std::int64_t{depth} * block_threads * blocks), most / depth);
    return std::max(batches, fewest) * depth;
}

inline ReducePlan unsplit(ReducePlan plan) {
    if (plan.refusal == nullptr && plan.tasks.parts > 1) {
        plan.refusal = "a line is too long or too scattered for one logical warp";
    }
    return plan;
}

/// Interleaved logical warps, of which `wanted` share a block, each reading `width` lines.
inline ReducePlan plan_across(const ReduceLayout& layout, const LoadsPerThread& per_thread,
                              int threads, int width, int wanted, bool splits,
                              int step_interleave = 1) {
    const auto [reading, depth, fewest] = per_thread;
    const std::int64_t steps = layout.steps.count / step_interleave;
    const std::int64_t units = layout.lines.count * step_interleave / width;
    int lanes = threads / clamp_count(units, wanted);
    // With lines to spare, a thread takes up to two batches before it shares a line.
    lanes = std::max(clamp_count(ceil_div<std::int64_t>(steps, 2 * depth), lanes), 1);
    const int loads = splits && steps > lanes * 2 * fewest * depth
                          ? loads_when_split(per_thread, units * steps)
                          : most_loads(reading);
    const int warps = threads / lanes;
    return {nullptr, reading, cut_lines(layout, lanes * loads, layout.ordered, step_interleave),
            lanes,   warps,   warps * width,
            warps};
}

/// Logical warps of a power of two consecutive threads, each thread reading `width` steps at a
/// time.
inline ReducePlan plan_along(const ReduceLayout& layout, const LoadsPerThread& per_thread,
                             int width, int most_lanes, int dims, bool splits) {
    const auto [reading, depth, fewest] = per_thread;
    std::int64_t steps = 1;
    for (int dim = 0; dim < dims; ++dim) steps *= layout.steps.batch[dim].length;
    const std::int64_t units = steps / width;
    // Under four lanes, a logical warp would read less than a memory sector or two at a time.
    const int lanes = std::max(power_of_two_for(ceil_div<std::int64_t>(units, depth), most_lanes),
                               power_of_two_for(units / 2, 4));
    const int loads =
        splits && units > lanes * 2 * fewest * depth
            ? loads_when_split(per_thread, layout.lines.count * layout.steps.count / width)
            : most_loads(reading);
    const int warps = block_threads / lanes;
    return {nullptr, reading, cut_lines(layout, lanes * loads * width, dims), lanes, warps, warps};
}

/// Takes every layout.
inline ReducePlan plan_elements(const ReduceLayout& layout, const Footprint& footprint) {
    const LoadsPerThread per_thread = footprint.loads_per_thread(Reading::elements, layout);
    if (!layout.is_column_major()) {
        return plan_along(layout, per_thread, 1, block_threads, layout.ordered, true);
    }
    return plan_across(layout, per_thread, block_threads, 1,
                       std::max(256 / footprint.element_bytes, 32), true);
}

/// Narrow blocks, so that a small problem has enough of them without a second pass.
inline ReducePlan plan_narrow(const ReduceLayout& layout, const Footprint& footprint) {
    if (!layout.is_column_major()) return {"the lines are not side by side"};
    const LoadsPerThread per_thread = footprint.loads_per_thread(Reading::elements, layout);
    const std::int64_t lanes = ceil_div<std::int64_t>(layout.steps.count, per_thread.depth);
    int wanted = block_threads / power_of_two_for(lanes, block_threads);
    // Once the blocks fill a GPU, they widen up to whole memory sectors.
    while (wanted * footprint.element_bytes < 64 && layout.lines.count > 256 * wanted) wanted *= 2;
    const int shared = std::max(clamp_count(lanes, block_threads / wanted), 1);
    const int warps = block_threads / shared;
    const Tasks tasks = cut_lines(layout, shared * most_loads(per_thread.reading), layout.ordered);
    return unsplit({nullptr, per_thread.reading, tasks, shared, warps, warps, warps});
}

/// Column-major lines that need not make vectors, in about as many threads as a GPU holds. If few
/// lie together, or a few steps lie between them, neighbouring threads take those, and then go on
/// to what is next in memory.
inline ReducePlan plan_odd_columns(const ReduceLayout& layout, const Footprint& /*footprint*/) {
    const Batch<1>& lines = layout.lines;
    const Batch<2>& steps = layout.steps;
    if (lines.count < 4 || steps.count == 0) return {"there are too few lines"};
    const bool in_columns = layout.is_column_major();
    if (!in_columns && steps.batch[0].length > min_wave_size) {
        return {"the lines are not side by side"};
    }
    const bool has_steps_between =
        lines.rank > 1 && std::abs(layout.along()) < lines.batch[1].stride[0];
    const std::int64_t together = has_steps_between ? lines.batch[0].length : lines.count;
    const int interleave = in_columns ? clamp_count(together, min_wave_size) : 1;

    const int loads = std::max(clamp_count(lines.count * steps.count >> 21, 16), 2) * 8;
    const int lanes =
        clamp_count(ceil_div<std::int64_t>(steps.count, loads), block_threads / interleave);
    const int warps = block_threads / lanes / interleave * interleave;
    const int longest = lanes * (steps.count <= 2 * lanes * loads ? 2 * loads : loads);
    const Tasks tasks = cut_lines(layout, longest, layout.ordered);
    return {nullptr, Reading::elements, tasks, lanes, warps, warps, interleave};
}

/// A thread for each line.
inline ReducePlan plan_serial(const ReduceLayout& layout, const Footprint& /*footprint*/) {
    if (layout.steps.count > most_serial_steps) return {"a line is too long for one thread"};
    if (!SerialStarts::holds(layout.lines) || layout.lines.count > INT32_MAX / 2 ||
        !SmallLocator<2, OPS_MAX_RANK>::holds(layout.steps)) {
        return {"the lines lie in more than three dims, or their offsets need 64 bits"};
    }
    const Tasks tasks = cut_lines(layout, most_serial_steps, layout.steps.rank);
    return {nullptr, Reading::serial, tasks, 1, block_threads, block_threads, block_threads};
}

/// Whether vectors along the first dim of the steps stay aligned through the other dims.
inline bool steps_keep_alignment(const ReduceLayout& layout, int width) {
    return layout.steps.batch[0].length % width == 0 && layout.steps.moves_by(width, 0, 1) &&
           layout.lines.moves_by(width, 0);
}

template <int MostLanes, bool Splits>
ReducePlan plan_rows(const ReduceLayout& layout, const Footprint& footprint) {
    if (layout.along() != 1) return {"the reduced elements are not contiguous"};
    const int width = footprint.width();
    const int dims = steps_keep_alignment(layout, width) ? layout.ordered : 1;
    if (dims < layout.steps.rank && layout.steps.batch[0].length < 32) {
        return {"the reduced elements lie in short pieces that are not whole vectors"};
    }
    const LoadsPerThread per_thread = footprint.loads_per_thread(Reading::rows, layout);
    int most_lanes = MostLanes;
    if (footprint.has_wide_state() && layout.lines.count >= scaled_to_gpu(4096)) {
        most_lanes =
            power_of_two_for(layout.steps.count / (4 * per_thread.depth * width), most_lanes);
    }
    const ReducePlan plan = plan_along(layout, per_thread, width, most_lanes, dims, Splits);
    return Splits ? plan : unsplit(plan);
}

/// How many steps of all lines make whole vectors, if they follow each other without a gap and the
/// lines have a whole number of such groups, and enough to be worth a state each. Else 1.
inline int step_interleave_of(const ReduceLayout& layout, int width) {
    const auto step_interleave =
        static_cast<int>(width / std::gcd<std::int64_t>(layout.lines.count, width));
    const bool is_matrix = layout.lines.rank == 1 && layout.steps.rank == 1;
    const bool is_dense = layout.across() == 1 && layout.along() == layout.lines.count;
    const bool has_groups =
        layout.steps.count % step_interleave == 0 && layout.steps.count / step_interleave >= 64;
    return is_matrix && is_dense && has_groups ? step_interleave : 1;
}

template <bool Splits>
ReducePlan plan_columns(const ReduceLayout& layout, const Footprint& footprint) {
    const int width = footprint.width();
    const int step_interleave = Splits ? step_interleave_of(layout, width) : 1;
    const bool is_whole = layout.across() == 1 && layout.lines.batch[0].length % width == 0 &&
                          layout.lines.moves_by(width, 0, 1) && layout.steps.moves_by(width, 0);
    if (!is_whole && step_interleave == 1) return {"neighbouring lines do not make whole vectors"};
    // If lines stay whole, blocks narrow until there are enough of them to fill a GPU.
    int wanted = layout.steps.count < 512 ? 32 : 16;
    const int blocks = Splits ? 0 : scaled_to_gpu(512);
    while (wanted > 4 && layout.lines.count < blocks * wanted * width) wanted /= 2;
    const LoadsPerThread per_thread = footprint.loads_per_thread(Reading::columns, layout);
    const ReducePlan plan = plan_across(layout, per_thread, footprint.column_threads(), width,
                                        wanted, Splits, step_interleave);
    return Splits ? plan : unsplit(plan);
}

/// What runs in place of a plan for `columns` if the input turns out not to be aligned. It has the
/// same parts, and so the same workspace.
inline ReducePlan plan_unaligned(const ReduceLayout& layout, const Footprint& footprint,
                                 const ReducePlan& columns) {
    const std::int64_t lines = layout.lines.count;
    if (columns.tasks.parts == 1) {
        const ReducePlan serial = plan_serial(layout, footprint);
        const bool needs_no_lanes = layout.steps.count <= 8 || lines >= 1 << 15;
        if (serial.refusal == nullptr && needs_no_lanes) return serial;
        const ReducePlan narrow = plan_narrow(layout, footprint);
        if (narrow.refusal == nullptr && lines * layout.steps.count <= 1 << 21) return narrow;
    }
    // Blocks widen, so that their loads coalesce, while there are enough of them to fill a GPU.
    const std::int64_t wanted =
        std::min<std::int64_t>(columns.tasks.starts.count / scaled_to_gpu(384), 64);
    const int widening = std::max(clamp_count(wanted / columns.warps, footprint.width()), 1);
    const int lanes = ceil_div(columns.lanes, widening);
    const int warps = block_threads / lanes;
    return {nullptr, Reading::elements, columns.tasks, lanes, warps, warps, warps};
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
    const int depth = footprint.loads_per_thread(reading, layout).depth;
    auto room = static_cast<int>((threads * depth - 1) * footprint.width() / pitch);
    if (room * min_wave_size < threads) return {"a line is too long to pack"};
    if (backend == Backend::hip) {
        // Four blocks are to share a CU.
        room = std::max(clamp_count(16000 / (pitch * footprint.staged_bytes), room),
                        threads / min_wave_size);
    }
    const int lanes = power_of_two_for(ceil_div(threads, room), min_wave_size);
    const int warps = threads / lanes;
    // Memory idles while the last blocks compute. That counts if the input outgrows the cache, yet
    // fills a GPU only a few times over, so its tiles are smaller.
    const std::int64_t vectors = layout.lines.count * length / footprint.width();
    const bool has_long_tail =
        footprint.computing > 0 && !footprint.serial && vectors >= 1 << 20 && vectors < 1 << 22;
    const int rounds = std::max((has_long_tail ? room * 3 / 4 : room) / warps, 1);
    return {nullptr, reading, cut_lines(layout, length, 1), lanes, warps, rounds * warps};
}

/// So many dense lines of the length of a layout's.
inline ReduceLayout dense_lines(const ReduceLayout& layout, std::int64_t count) {
    const Axis<1> across{count, {{layout.steps.count}}};
    const Axis<2> along{layout.steps.count, {{1, 0}}};
    ReduceLayout dense{nullptr, Batch<1>::of({&across, 1}), Batch<2>::of({&along, 1}), 1};
    dense.steps.batch[0] = along;  // folding drops the stride of a single step
    return dense;
}

inline bool has_contiguous_lines(const ReduceLayout& layout) {
    return layout.steps.count == 1 ||
           (layout.steps.count > 1 && layout.steps.rank == 1 && layout.along() == 1);
}

/// Gives every contiguous line the lanes and the parts that it would have alone.
inline ReducePlan plan_as_if_alone(const ReduceLayout& layout, const LoadsPerThread& per_thread,
                                   int width, int most_lanes, bool splits) {
    ReducePlan plan = plan_along(dense_lines(layout, 1), per_thread, width, most_lanes, 1, splits);
    plan.tasks = cut_lines(layout, plan.tasks.longest(), 1);
    plan.invariant = true;
    return plan;
}

/// Gives every contiguous line the lanes that it would have in a dense batch. `dense` is that plan.
inline ReducePlan pack_as_if_dense(const ReduceLayout& layout, const Footprint& footprint,
                                   ReducePlan dense) {
    if (layout.lines.count > INT32_MAX / 2) return {"there are 2^30 lines or more"};
    const ReducePlan own = plan_packed(layout, footprint);
    dense.gathers = own.refusal != nullptr || own.tasks_per_block < dense.warps;
    if (!dense.gathers) dense.tasks_per_block = own.tasks_per_block / dense.warps * dense.warps;
    dense.tasks = cut_lines(layout, layout.steps.count, 1);
    dense.invariant = true;
    return dense;
}

/// The states that a pass leaves, as the input of the next.
inline ReduceLayout layout_of_parts(const void* states, std::int64_t lines, std::int64_t parts) {
    const Axis<1> across{lines, {{1}}};
    const Axis<2> along{parts, {{lines, 0}}};
    return {states, Batch<1>::of({&across, 1}), Batch<2>::of({&along, 1}), 1};
}

/// A later pass has little to read, so its blocks are narrow and its lines stay whole if they can.
/// If it is `invariant`, a block takes so many parts of one line, however many lines there are.
inline ReducePlan plan_parts(const ReduceLayout& layout, bool invariant = false) {
    if (invariant) {
        constexpr int parts = block_threads * loads_in_flight(Reading::elements);
        return {nullptr, Reading::elements, cut_lines(layout, parts, 1), block_threads};
    }
    const int wanted = layout.lines.count < 8192 ? 8 : 32;
    return plan_across(layout, default_loads(Reading::elements), block_threads, 1, wanted, false);
}

}  // namespace ops::detail
