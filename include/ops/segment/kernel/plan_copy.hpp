// Writes what a caller's plan has beyond the order: the header and the copy of the ids.
#pragma once

#include <cstdint>

#include "ops/backend/atomics.hpp"
#include "ops/segment/plan.hpp"

namespace ops::detail {

struct PlanCopy {
    PlanHeader* header;  // null if the plan lies in a workspace

    /// Leaves `highest` to `keep`, which needs it to start as 0.
    OPS_DEVICE void write_sizes(std::int64_t count, std::int64_t segments) const {
        header->ids = count;
        header->segments = segments;
    }

    /// Copies the id of one of `count` rows.
    OPS_DEVICE void keep(const IdMemory& ids, std::int64_t count, std::int64_t row,
                         std::int64_t id) const {
        const std::int64_t kept = ids.keeps(id) ? id : -1;
        if (has_wide_copy(ids.segments)) {
            reinterpret_cast<std::int64_t*>(header + 1)[row] = kept;
        } else {
            auto* copy = reinterpret_cast<std::int32_t*>(header + 1);
            copy[row] = static_cast<std::int32_t>(kept);
            copy[count + row] = 0;
        }
        if (id < ids.segments) return;
        const std::uint64_t above = static_cast<std::uint64_t>(id) + 1;
        if (load_atomic(&header->highest) < above) max_atomic(&header->highest, above);
    }
};

}  // namespace ops::detail
