// A rough model of the time that a pass takes, by which the default instance is picked. Only the
// order of the results matters. Its weights are fitted to H100 timings.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "ops/core/pace.hpp"
#include "ops/reduce/plan.hpp"

namespace ops::detail {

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

inline double packed_microseconds(const ReduceLayout& layout, const ReducePlan& plan,
                                  const Footprint& footprint) {
    const int length = plan.tasks.longest();
    const std::int64_t pitch = std::max<std::int64_t>(layout.across(), length);
    const int steps = ceil_div(ceil_div(length, plan.lanes), 8) * 8;
    // Lines an even number of words apart meet in the banks of shared memory.
    const auto conflicts =
        static_cast<int>(std::gcd(pitch * footprint.element_bytes, 128) / 4 / plan.lanes);
    const int per_line = 40 + steps * (3 + footprint.instructions + 2 * conflicts) +
                         (plan.lanes > 1 ? 30 + 3 * footprint.state_bytes : 0);
    const int per_thread = 70 + plan.held / plan.teams * per_line;
    return pace(static_cast<double>(plan.blocks()) * plan.teams * plan.lanes * per_thread,
                1.03 * static_cast<double>(layout.lines.count * pitch * footprint.element_bytes),
                0.9 + per_thread * 2e-3);
}

inline double microseconds(const ReduceLayout& layout, const ReducePlan& plan,
                           const Footprint& footprint) {
    if (plan.reading == Reading::packed) return packed_microseconds(layout, plan, footprint);
    const int width = plan.reading == Reading::elements ? 1 : footprint.width();
    const int states = plan.reading == Reading::columns ? width : 1;
    const int loads = ceil_div(plan.tasks.longest(), plan.lanes * width / states);
    const int depth = depth_of(plan.reading);
    const int batches = ceil_div(loads, depth);
    const bool ragged = plan.reading == Reading::rows && !steps_keep_alignment(layout, width);

    const int per_batch = 12 + depth * (2 + 8 * plan.tasks.walk.rank);
    const int merging = plan.reading == Reading::rows ? 50 : 60 + 30 * states;
    const int per_thread = 70 + batches * per_batch + loads * width * footprint.instructions +
                           merging + (ragged ? 40 * ceil_div(2 * width, plan.lanes) : 0);
    const double stripe = stripe_bytes(layout, plan, footprint.element_bytes);
    const double bytes =
        static_cast<double>(layout.lines.count * layout.steps.count * footprint.element_bytes) *
        (1 + (2 + 256 / stripe) / stripe) * (width == 1 ? 1.1 : 1);
    // One block pulls only so much, and the last blocks of a launch run on an emptying GPU.
    const double waiting = 0.5 + 0.45 * (batches + (ragged ? 1 : 0)) + per_thread * 1e-3;
    return pace(static_cast<double>(plan.blocks()) * plan.teams * plan.lanes * per_thread, bytes,
                waiting) +
           0.25 * waiting;
}

}  // namespace ops::detail
