// A line that is too long for one logical warp is cut into parts, as in split-K. A task is one part
// of one line, and has a logical warp to itself.
#pragma once

#include <algorithm>
#include <cstdint>

#include "ops/core/integer.hpp"
#include "ops/reduce/layout.hpp"

namespace ops::detail {

struct Tasks {
    Batch<3> starts;  // the offset in x, the index, and the steps before it in `uncut_steps`
    Batch<2> part;    // the steps of a part: the offset and the index, from its start
    std::int64_t uncut_steps;  // steps in the dims of `part`, before they were cut
    std::int64_t parts;        // in a line. Task t is part t / lines of line t % lines

    /// The most steps in a part.
    OPS_HOST_DEVICE int longest() const { return static_cast<int>(part.count); }

    OPS_DEVICE int steps(std::int64_t task) const {
        if (uncut_steps == part.count) return longest();
        return clamp_count(uncut_steps - starts.offset(2, task), longest());
    }

    template <int K>
    OPS_DEVICE Array<int, K> steps(const Array<std::int64_t, K>& some) const {
        Array<std::int64_t, K> before{};
        if (uncut_steps != part.count) before = starts.offsets(2, some);
        return generate_array<K>(
            [&](int k) { return clamp_count(uncut_steps - before[k], longest()); });
    }

    OPS_DEVICE std::int64_t index(std::int64_t task, int step) const {
        return starts.offset(1, task) + part.offset(1, step);
    }
};

/// Cuts lines into parts of at most `most` steps, within the first `dims` dims of the steps. A part
/// is some dims whole and a piece of the next. With a `step_interleave`, which divides the length
/// of that dim, so many parts take its steps in turn.
inline Tasks cut_lines(const ReduceLayout& layout, std::int64_t most, int dims,
                       int step_interleave = 1) {
    const Batch<2>& steps = layout.steps;
    AxisList<2> part;
    std::int64_t inner = 1;
    int dim = 0;
    for (; dim < dims - 1 && inner * steps.batch[dim].length <= most; ++dim) {
        part.add(steps.batch[dim]);
        inner *= steps.batch[dim].length;
    }
    const Axis<2>& cut = steps.batch[dim];
    const std::int64_t length = cut.length / step_interleave;
    const Array<std::int64_t, 2> stride{
        {cut.stride[0] * step_interleave, cut.stride[1] * step_interleave}};
    const std::int64_t piece = std::min(length, most / inner);
    part.add({piece, stride});

    AxisList<3> starts;
    for (int each = 0; each < layout.lines.rank; ++each) {
        const Axis<1>& axis = layout.lines.batch[each];
        starts.add({axis.length, {{axis.stride[0], 0, 0}}});
    }
    starts.add({step_interleave, {{cut.stride[0], cut.stride[1], 0}}});
    if (piece < length) {
        starts.add(
            {ceil_div(length, piece), {{piece * stride[0], piece * stride[1], piece * inner}}});
    }
    while (++dim < steps.rank) {
        const Axis<2>& axis = steps.batch[dim];
        starts.add({axis.length, {{axis.stride[0], axis.stride[1], 0}}});
    }
    const Batch<3> all = starts.fold<3>();
    return {all, part.fold<2>(), inner * length, all.count / layout.lines.count};
}

}  // namespace ops::detail
