// A rough model of the time that a pass takes, by which the default instance is picked. Only the
// order of the results matters. Its weights are fitted to H100 timings.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>

#include "ops/core/pace.hpp"
#include "ops/reduce/plan.hpp"

namespace ops::detail {

/// What a launch after the first adds, in microseconds.
inline constexpr double later_launch = 0.2;

inline int doublings(int count) {
    return std::countr_zero(std::bit_ceil(static_cast<unsigned>(count)));
}

/// The bytes that neighbouring threads find side by side in one load.
inline double stripe_bytes(const ReduceLayout& layout, const ReducePlan& plan, int element_bytes) {
    const std::int64_t unit = plan.reading == Reading::elements ? 1 : vector_bytes / element_bytes;
    const std::int64_t near = plan.across ? layout.across() : layout.along();
    const std::int64_t far = plan.across ? layout.along() : layout.across();
    const std::int64_t length =
        plan.across ? layout.lines.batch[0].length : layout.steps.batch[0].length;
    const std::int64_t covered = (plan.across ? plan.teams : plan.lanes) * unit;
    if (near == 0 || (near == 1 && far == length && covered >= length)) return 1024;
    return static_cast<double>((near == 1 ? std::min(covered, length) : 1) * element_bytes);
}

/// What reading costs, in bytes of memory traffic. A small input is likely to be in the cache.
inline double traffic(std::int64_t elements, const Footprint& footprint) {
    const std::int64_t bytes = elements * footprint.element_bytes * footprint.tensors;
    return static_cast<double>(bytes) * (bytes < 32'000'000 ? 0.56 : 1);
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
    const double per_line = 38 + steps * (2.3 + footprint.instructions + 2.4 * conflicts) +
                            (plan.lanes > 1 ? 26 + 1.2 * footprint.state_bytes : 0);
    const int rounds = plan.held / plan.teams;
    const int staged = ceil_div(plan.held * length, block_threads);
    const double per_thread = 24 + staged * footprint.computing + rounds * per_line;
    return pace(static_cast<double>(plan.blocks()) * plan.teams * plan.lanes * per_thread,
                1.02 * traffic(layout.lines.count * pitch, footprint), 0) +
           1.3 + per_thread * 0.0016;
}

inline double microseconds(const ReduceLayout& layout, const ReducePlan& plan,
                           const Footprint& footprint) {
    if (plan.reading == Reading::packed) return packed_microseconds(layout, plan, footprint);
    const bool in_rows = plan.reading == Reading::rows;
    const int width = plan.reading == Reading::elements ? 1 : footprint.width();
    const int states = plan.reading == Reading::columns ? width : 1;
    const int loads = ceil_div(plan.tasks.longest(), plan.lanes * width / states);
    const int depth = footprint.serial && width > 1 ? 1 : depth_of(plan.reading);
    const int batches = ceil_div(loads, depth);
    const bool ragged = in_rows && !steps_keep_alignment(layout, width);

    const double per_batch = 23 + depth * (3.6 + 13 * plan.tasks.walk.rank);
    const int folds = doublings(plan.lanes);
    const double merging = in_rows ? 20 + folds * 0.7 * footprint.instructions
                                   : 54 + states * (41 + folds * 2 * footprint.instructions);
    const int locating = width == 1 && footprint.computing > 0 ? 10 * footprint.tensors : 0;
    const int per_element = footprint.instructions + footprint.computing + locating;
    const double per_thread =
        66 + batches * per_batch + loads * width * per_element + merging +
        (ragged ? (2.4 + footprint.computing) * ceil_div(2 * width, plan.lanes) : 0);
    // Memory is fastest when the threads in flight read one small window of it.
    const double stripe = stripe_bytes(layout, plan, footprint.element_bytes);
    const double bytes = traffic(layout.lines.count * layout.steps.count, footprint) *
                         (0.99 + (1.6 + 16 / stripe) / stripe + 0.0084 * doublings(batches)) *
                         (width == 1 ? 1.03 : 1);
    // One block pulls only so much, and the last blocks of a launch run on an emptying GPU.
    const double waiting = 0.21 * (batches + (ragged ? 1 : 0)) + per_thread * 0.00092;
    return pace(static_cast<double>(plan.blocks()) * plan.teams * plan.lanes * per_thread, bytes,
                waiting) +
           0.38 * waiting + (in_rows ? 1.2 : 1.5);
}

}  // namespace ops::detail
