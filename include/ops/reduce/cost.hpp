// The work of a reduction's pass, by which the default instance is picked.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <string_view>

#include "ops/policy/work.hpp"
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

/// A kernel has one row of the policy for stored elements, and one for terms that it computes.
inline std::string_view kernel_name(const ReducePlan& plan, const Footprint& footprint) {
    const bool stored = footprint.computing == 0;
    switch (plan.reading) {
        case Reading::packed:
            return stored ? "reduce.packed" : "terms.packed";
        case Reading::rows:
            return stored ? "reduce.rows" : "terms.rows";
        case Reading::columns:
            return stored ? "reduce.columns" : "terms.columns";
        case Reading::serial:
            return "reduce.serial";
        default:
            return !stored                         ? "terms.elements"
                   : SmallTasks::holds(plan.tasks) ? "reduce.small_elements"
                                                   : "reduce.elements";
    }
}

inline void count_packed(Work& work, const ReduceLayout& layout, const ReducePlan& plan,
                         const Footprint& footprint) {
    const int length = plan.tasks.longest();
    const std::int64_t pitch = std::max<std::int64_t>(layout.across(), length);
    // Lines an even number of words apart meet in the banks of shared memory.
    const auto conflicts =
        static_cast<int>(std::gcd(pitch * footprint.staged_bytes, 128) / 4 / plan.lanes);
    const int lines = plan.tasks_per_block / plan.warps;
    const int steps = lines * ceil_div(ceil_div(length, plan.lanes), 8) * 8;
    const int staged = ceil_div(plan.tasks_per_block * length, block_threads);

    ThreadWork& thread = work.thread;
    thread.rounds = lines;
    thread.arithmetic = steps * footprint.instructions + staged * footprint.computing;
    thread.merges = lines * log2_ceil(plan.lanes) * footprint.instructions;
    thread.results = lines * footprint.instructions;
    thread.waits = footprint.serial ? 1 : 0;
    thread.vectors = static_cast<double>(staged * footprint.tensors) / footprint.width();
    thread.exchanges = steps;
    thread.conflicts = steps * conflicts;
    work.traffic.bytes = static_cast<double>(layout.lines.count * pitch) * footprint.element_bytes *
                         footprint.tensors;
}

inline void count_direct(Work& work, const ReduceLayout& layout, const ReducePlan& plan,
                         const Footprint& footprint) {
    const bool in_rows = plan.reading == Reading::rows;
    const int width = in_rows || plan.reading == Reading::columns ? footprint.width() : 1;
    const int states = plan.tasks_per_block / plan.warps;
    const int per_load = in_rows ? width : states;  // elements
    const int loads = ceil_div(plan.tasks.longest(), plan.lanes * (in_rows ? width : 1));
    const int depth = footprint.serial && width > 1 ? 1 : loads_in_flight(plan.reading);
    const int batches = ceil_div(loads, depth);
    const int levels = log2_ceil(plan.lanes);
    const int per_element = footprint.instructions + footprint.computing;

    ThreadWork& thread = work.thread;
    thread.rounds = batches;
    thread.arithmetic = loads * per_load * per_element;
    thread.merges = levels * states * footprint.instructions;
    thread.results = states * footprint.instructions;
    thread.waits = levels;
    thread.lookups = batches * depth * (plan.tasks.part.rank - 1) + states * plan.tasks.starts.rank;
    const int accesses = loads * per_load / width;
    (width > 1 ? thread.vectors : thread.elements) = accesses * footprint.tensors;
    if (in_rows && !steps_keep_alignment(layout, width)) {
        thread.ends = ceil_div(2 * width, plan.lanes) * per_element;
    }

    const auto units =
        static_cast<double>(layout.lines.count * layout.steps.count) * footprint.tensors / width;
    const double coalesced = coalesced_width(layout, plan, width);
    work.traffic.bytes = units * width * footprint.element_bytes;
    work.traffic.read_pieces = units / coalesced;
    work.traffic.loads = units / std::min<double>(coalesced, current_wave_size());
    work.traffic.stores = static_cast<double>(plan.tasks.starts.count) * footprint.state_bytes / 4;
    thread.load_requests = work.traffic.loads / (work.blocks * work.threads);
}

inline Work reduce_work(const ReduceLayout& layout, const ReducePlan& plan,
                        const Footprint& footprint) {
    Work work{.kernel = kernel_name(plan, footprint),
              .blocks = static_cast<double>(plan.blocks()),
              .threads = static_cast<double>(plan.warps * plan.lanes)};
    (plan.reading == Reading::packed ? count_packed : count_direct)(work, layout, plan, footprint);
    return work;
}

}  // namespace ops::detail
