// A line that is too long for one logical warp is cut into parts, as in split-K. A task is one part
// of one line, and has a logical warp to itself.
#pragma once

#include <algorithm>
#include <cstdint>

#include "ops/core/integer.hpp"
#include "ops/core/locator.hpp"
#include "ops/reduce/layout.hpp"

namespace ops::detail {

struct Tasks {
    using Index = std::int64_t;

    Batch<3> starts;  // the offset in x, the index, and the steps before it in `uncut_steps`
    Batch<2> part;    // the steps of a part: the offset and the index, from its start
    std::int64_t uncut_steps;  // steps in the dims of `part`, before they were cut
    std::int64_t parts;        // in a line. Task t is part t / lines of line t % lines

    OPS_DEVICE auto preload(auto load) const {
        return load(starts.count, starts.rank, starts.batch[0].stride[0], part.count, part.rank,
                    part.batch[0].stride[0], uncut_steps);
    }

    /// The most steps in a part.
    OPS_HOST_DEVICE int longest() const { return static_cast<int>(part.count); }

    OPS_DEVICE std::int64_t count() const { return starts.count; }
    OPS_DEVICE std::int64_t start(std::int64_t task) const { return starts.offset(0, task); }

    OPS_DEVICE int steps(std::int64_t task) const {
        if (uncut_steps == part.count) return longest();
        return clamp_count(uncut_steps - starts.offset(2, task), longest());
    }

    OPS_DEVICE std::int64_t index(std::int64_t task, int step) const {
        return starts.offset(1, task) + part.offset(1, step);
    }
};

/// The same in 32 bits, for parts whose steps are evenly spaced. A thread then starts in a quarter
/// of the instructions, and takes half the registers.
class SmallTasks {
    using Starts = SmallLocator<3, 4>;

  public:
    using Index = int;

    int part;  // the stride of its steps

    static bool holds(const Tasks& tasks) {
        return Starts::holds(tasks.starts) && SmallLocator<2, 1>::holds(tasks.part) &&
               std::max(tasks.starts.count, tasks.uncut_steps) <= INT32_MAX / 2;
    }

    explicit SmallTasks(const Tasks& tasks)
        : part(static_cast<int>(tasks.part.batch[0].stride[0])),
          index_stride_(static_cast<int>(tasks.part.batch[0].stride[1])),
          count_(static_cast<int>(tasks.starts.count)),
          longest_(tasks.longest()),
          uncut_steps_(static_cast<int>(tasks.uncut_steps)),
          starts_(tasks.starts) {}

    OPS_DEVICE int count() const { return count_; }
    OPS_DEVICE int start(int task) const { return starts_.at(task).offsets[0]; }

    OPS_DEVICE int steps(int task) const {
        return clamp_count(uncut_steps_ - starts_.at(task).offsets[2], longest_);
    }

    OPS_DEVICE std::int64_t index(int task, int step) const {
        return std::int64_t{starts_.at(task).offsets[1]} + std::int64_t{step} * index_stride_;
    }

    OPS_DEVICE auto preload(auto load) const { return load(part, count_, longest_, uncut_steps_); }

  private:
    int index_stride_, count_, longest_, uncut_steps_;
    Starts starts_;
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
