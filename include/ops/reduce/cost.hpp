// A rough model of the time that a pass takes, by which the default instance is picked. Only the
// order of the results matters. Its weights are fitted to H100 timings.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "ops/core/roofline.hpp"
#include "ops/reduce/plan.hpp"

namespace ops::detail {

/// The units that consecutive threads find side by side in one load.
inline double coalesced_width(const ReduceLayout& layout, const ReducePlan& plan, int width) {
    const bool across = plan.interleave > 1;
    const std::int64_t near = across ? layout.across() : layout.along();
    const std::int64_t far = across ? layout.along() : layout.across();
    const std::int64_t length =
        across ? layout.lines.batch[0].length : layout.steps.batch[0].length;
    const std::int64_t covered = std::int64_t{across ? plan.interleave : plan.lanes} * width;
    const bool goes_on =
        far == length * near && covered >= length &&
        (covered < length + width || (across ? layout.lines.rank : layout.steps.rank) == 1);
    if (near == 0 || goes_on) return block_threads;
    return std::max(static_cast<double>(std::min(covered, length)) /
                        static_cast<double>(std::abs(near) * width),
                    1.0);
}

/// What reading costs, in bytes of memory traffic.
inline double traffic(std::int64_t elements, const Footprint& footprint) {
    const auto bytes = static_cast<double>(elements * footprint.element_bytes * footprint.tensors);
    return bytes * cache_factor(bytes);
}

inline double packed_microseconds(const ReduceLayout& layout, const ReducePlan& plan,
                                  const Footprint& footprint) {
    const int length = plan.tasks.longest();
    const std::int64_t pitch = std::max<std::int64_t>(layout.across(), length);
    const int steps = ceil_div(ceil_div(length, plan.lanes), 8) * 8;
    // Lines an even number of words apart meet in the banks of shared memory.
    const int staged_bytes =
        footprint.computing > 0 ? footprint.state_bytes : footprint.element_bytes;
    const auto conflicts = static_cast<int>(std::gcd(pitch * staged_bytes, 128) / 4 / plan.lanes);
    const double per_line = 47.0 +
                            steps * (0.16 + 0.031 * footprint.instructions + 2.7 * conflicts) +
                            (plan.lanes > 1 ? 9.9 + 0.7 * footprint.state_bytes : 0) +
                            (footprint.has_wide_state() ? 150.0 * log2_ceil(plan.lanes) : 0);
    const int rounds = plan.tasks_per_block / plan.warps;
    const int staged = ceil_div(plan.tasks_per_block * length, block_threads);
    const double per_thread = 82.0 + 0.54 * staged * footprint.computing + rounds * per_line;
    return roofline_time(static_cast<double>(plan.blocks()) * plan.warps * plan.lanes * per_thread *
                             imbalance(plan.blocks()),
                         0.935 * traffic(layout.lines.count * pitch, footprint), 0) +
           1.9 + per_thread * 5.8e-3 + (footprint.serial ? 1.4 : 0);
}

inline double microseconds(const ReduceLayout& layout, const ReducePlan& plan,
                           const Footprint& footprint) {
    if (plan.reading == Reading::packed) return packed_microseconds(layout, plan, footprint);
    const bool in_rows = plan.reading == Reading::rows;
    const bool in_columns = plan.reading == Reading::columns;
    const int width = in_rows || in_columns ? footprint.width() : 1;
    const int states = plan.tasks_per_block / plan.warps;
    const int per_step = in_rows ? width : states;  // elements
    const int loads = ceil_div(plan.tasks.longest(), plan.lanes * (in_rows ? width : 1));
    const int depth = footprint.serial && width > 1 ? 1 : loads_in_flight(plan.reading);
    const int batches = ceil_div(loads, depth);
    const bool ragged = in_rows && !steps_keep_alignment(layout, width);

    const double per_batch = 5.5 + depth * (6.5 + 11.0 * plan.tasks.part.rank);
    const int levels = log2_ceil(plan.lanes);
    const double merging = in_rows ? 4.1 + levels * 5.5 * footprint.instructions
                                   : 3.9 + levels * (20.0 + states * 1.3 * footprint.instructions) +
                                         states * (59.0 / plan.lanes + 65.0);
    const double locating = width > 1                 ? 0
                            : footprint.computing > 0 ? 8.3 * footprint.tensors
                                                      : 0.34;
    const double per_element = 0.41 * footprint.instructions + 1.4 * footprint.computing + locating;
    const double per_thread =
        2.6 + batches * per_batch + loads * per_step * per_element + merging +
        (ragged ? (0.14 + footprint.computing) * ceil_div(2 * width, plan.lanes) : 0);

    // An uncoalesced load takes several transactions. Memory is fastest when the threads in
    // flight read one small window of it.
    const std::int64_t elements = layout.lines.count * layout.steps.count;
    const double coalesced = coalesced_width(layout, plan, width);
    const double uncoalesced =
        69.0 * static_cast<double>(elements * footprint.tensors) / width / coalesced;
    const double coalesced_bytes = coalesced * width * footprint.element_bytes;
    const double bytes =
        traffic(elements, footprint) *
        (0.963 + (0.57 + 170.0 / coalesced_bytes) / coalesced_bytes + 4.7e-3 * log2_ceil(batches)) *
        (width == 1 ? 1.2 : 1);

    // One block pulls only so much, and the last blocks of a launch run on an emptying GPU.
    const double threads = static_cast<double>(plan.blocks()) * plan.warps * plan.lanes;
    const double alone =
        0.19 * (batches + (ragged ? 1 : 0)) + per_thread * 2e-3 + (in_rows ? 0 : 0.088 * levels);
    const double rounds = threads / (in_columns ? 3.6e5 : 1.4e5);
    const double starting = in_rows ? 1.2 : footprint.computing > 0 ? 3.0 : 1.14;
    // A lane works out the odd terms at the ends of its row one after another.
    const int ends =
        ragged && footprint.computing > 0 ? std::min(plan.tasks.longest(), 2 * width) : 0;
    return 0.18 * ceil_div(ends, plan.lanes) + starting -
           (plan.reading == Reading::serial ? 0.6 : 0) +
           roofline_time((threads * per_thread + uncoalesced) * imbalance(plan.blocks()), bytes,
                         std::max(alone, rounds * (alone + 1.2)));
}

}  // namespace ops::detail
