// How kernels read and write a plan, whose layout is in plan.hpp.
#pragma once

#include <cstdint>

#include "ops/backend/atomics.hpp"
#include "ops/segment/kernel/partition.hpp"
#include "ops/segment/plan.hpp"

namespace ops::detail {

/// The positions from `first` up to `last`.
struct Span {
    std::int64_t first, last;

    OPS_DEVICE std::int64_t size() const { return last - first; }

    /// The multiples of 2^`shift` among them, divided by it.
    OPS_DEVICE Span ceil_shifted(int shift) const {
        const std::int64_t up = (std::int64_t{1} << shift) - 1;
        return {(first + up) >> shift, (last + up) >> shift};
    }
};

/// What is read is clamped, so a corrupt plan causes no access out of bounds.
struct RowOrder {
    const std::int64_t* starts;
    const std::int64_t* keys;
    const KeptRows* kept;  // null unless the ids were sorted already
    int row_bits;

    // Null unless the starts are a copy of offsets. There are then no keys.
    const PathCoordinate* chunks = nullptr;
    const std::uint32_t* is_invalid = nullptr;
    int log2_chunk = 0;

    OPS_DEVICE auto preload(auto load) const {
        return load(starts, keys, kept, row_bits, chunks, is_invalid);
    }

    static RowOrder of(const Partition& path, const std::int64_t* starts) {
        return {
            starts, nullptr, nullptr, 62, path.coordinates, path.is_invalid, log2_ceil(path.span)};
    }

    static RowOrder of(const SegmentIds& ids, const std::int64_t* starts, bool sorted) {
        const std::int64_t* keys = keys_after(starts, ids.segments);
        return {starts, keys,
                sorted ? reinterpret_cast<const KeptRows*>(keys + ids.count()) : nullptr,
                bits_for(ids.count() - 1)};
    }

    /// If not, each position is its own row. For sorted ids only the device knows.
    OPS_DEVICE bool has_keys() const { return kept == nullptr ? keys != nullptr : kept->has_keys; }

    OPS_DEVICE std::int64_t row_mask() const { return (std::int64_t{1} << row_bits) - 1; }
    OPS_DEVICE bool has_offsets() const { return chunks != nullptr; }

    /// Under offsets the position must be the first of a chunk.
    OPS_DEVICE std::int64_t segment_at(const SegmentIds& ids, std::int64_t position) const {
        if (has_offsets()) {
            const PathCoordinate at = chunks[position >> log2_chunk];
            return at.row == position ? at.segment : -1;
        }
        return has_keys() ? keys[position] >> row_bits : ids.at(position);
    }

    /// False for bad offsets, and for the plan of another call. Its length has been checked, so one
    /// of its sizes tells.
    OPS_DEVICE bool fits(const SegmentIds& ids) const {
        if (has_offsets()) return *is_invalid == 0;
        return !ids.is_planned() || PlanHeader::before(ids).ids == ids.count();
    }

    /// Unless it fits, every segment is empty, and so every output is written.
    OPS_DEVICE Span span_of(const SegmentIds& ids, std::int64_t segment) const {
        const Span read{starts[segment], starts[segment + 1]};
        const std::int64_t limit = fits(ids) ? ids.count() : 0;
        return {at_most(read.first, limit), at_most(read.last, limit)};
    }

    /// The rows that are not padding, under offsets.
    OPS_DEVICE Span kept_rows(const SegmentIds& ids) const {
        return fits(ids) ? Span{starts[0], starts[ids.segments]} : Span{0, 0};
    }

    OPS_DEVICE static std::int64_t at_most(std::int64_t value, std::int64_t limit) {
        return static_cast<std::uint64_t>(value) < static_cast<std::uint64_t>(limit) ? value
                                                                                     : limit;
    }
};

/// Writes what a caller's plan has beyond the order: the header and the copy of the ids.
struct PlanCopy {
    PlanHeader* header;  // null if the plan lies in a workspace

    /// Copies the id of one of `count` rows. The header's `highest` must start as 0.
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
