// What a plan holds, in i64 words:
//
//   header   3              a `PlanHeader`
//   ids      ids            a dense copy, with -1 for each that names no segment. If they fit in
//                           i32 they take the first half, and the second is 0
//   starts   segments + 1   the position at which each segment starts, and the end of the last
//   keys     ids            the sorted keys, segment << row bits | row. Dropped rows come last, as
//                           one more segment
//
// A call that has a plan reads the copy in place of its ids, so every instance follows the plan. A
// plan that a call makes in its workspace has no header and no copy.
#pragma once

#include <cstdint>

#include "ops/segment/layout.hpp"

namespace ops {

namespace detail {

struct __attribute__((may_alias)) PlanHeader {
    static constexpr std::int64_t words = 3;

    std::int64_t ids, segments;
    std::uint64_t highest;  // one more than the highest id that is out of range, or 0

    /// The header of the plan whose copy these ids are.
    OPS_HOST_DEVICE static const PlanHeader& before(const IdMemory& copy) {
        return static_cast<const PlanHeader*>(copy.data)[-1];
    }

    OPS_HOST_DEVICE bool is_for(std::int64_t id_count, std::int64_t segment_count) const {
        return ids == id_count && segments == segment_count;
    }
};

OPS_HOST_DEVICE bool has_wide_copy(std::int64_t segments) { return segments > INT32_MAX; }

/// The copy in a plan of `ids`. `plan` is null in a workspace query.
inline SegmentIds copy_in_plan(const std::int64_t* plan, const SegmentIds& ids,
                               Validation validation) {
    return SegmentIds::of({plan != nullptr ? plan + PlanHeader::words : nullptr,
                           has_wide_copy(ids.segments) ? OPS_I64 : OPS_I32,
                           {ids.count()},
                           {1}},
                          ids.segments, validation);
}

/// The starts in a plan of `ids`. `plan` is null in a workspace query.
template <class Word>
Word* starts_in_plan(Word* plan, const SegmentIds& ids) {
    return plan != nullptr ? plan + PlanHeader::words + ids.count() : nullptr;
}

/// The keys that follow a plan's `starts`.
template <class Word>
OPS_HOST_DEVICE Word* keys_after(Word* starts, std::int64_t segments) {
    return starts + segments + 1;
}

/// It follows the keys of a workspace plan for ids that are sorted already. If no dropped row lies
/// between two that are kept, those rows are in order where they stand, and plain rows need no
/// keys.
struct KeptRows {
    std::int64_t first, last;  // positions
    bool has_keys;
};

}  // namespace detail

/// The length of the i64 vector that holds a plan for so many ids and segments.
constexpr std::int64_t segment_plan_length(std::int64_t ids, std::int64_t segments) {
    return detail::PlanHeader::words + ids + (segments + 1) + ids;
}

}  // namespace ops
