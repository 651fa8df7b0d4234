// Reads a plan: the span of each segment, and the row at each sorted position.
#pragma once

#include <cstdint>

#include "ops/segment/kernel/column_tile.hpp"
#include "ops/segment/plan.hpp"

namespace ops::detail {

/// The positions from `first` up to `last`.
struct Span {
    std::int64_t first, last;

    OPS_DEVICE std::int64_t size() const { return last - first; }

    /// The multiples of 2^`shift` among them, divided by it.
    OPS_DEVICE Span coarsened(int shift) const {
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

    static RowOrder of(const SegmentIds& ids, const std::int64_t* starts, bool sorted) {
        const std::int64_t* keys = keys_after(starts, ids.segments);
        return {starts, keys,
                sorted ? reinterpret_cast<const KeptRows*>(keys + ids.count()) : nullptr,
                bits_for(ids.count() - 1)};
    }

    /// If not, each position is its own row. For sorted ids only the device knows.
    OPS_DEVICE bool has_keys() const { return kept == nullptr || kept->has_keys; }

    OPS_DEVICE std::int64_t segment_at(const SegmentIds& ids, std::int64_t position) const {
        return has_keys() ? keys[position] >> row_bits : ids.at(position);
    }

    /// Under the plan of another call every segment is empty, and so every output is written.
    /// Its length has been checked, so one of its sizes tells.
    OPS_DEVICE Span span_of(const SegmentIds& ids, std::int64_t segment) const {
        const Span read{starts[segment], starts[segment + 1]};
        const bool fits = !ids.is_planned() || PlanHeader::before(ids).ids == ids.count();
        const std::int64_t limit = fits ? ids.count() : 0;
        return {at_most(read.first, limit), at_most(read.last, limit)};
    }

    OPS_DEVICE static std::int64_t at_most(std::int64_t value, std::int64_t limit) {
        return static_cast<std::uint64_t>(value) < static_cast<std::uint64_t>(limit) ? value
                                                                                     : limit;
    }
};

/// An iterator over the rows of a span. Without keys, each position is its own row. If the host
/// knows which it is, a null pointer says so and takes no register; else the position's sign bit
/// does.
template <bool HostKnows>
class OrderedRows {
  public:
    OPS_DEVICE OrderedRows(const RowOrder& order, bool has_keys, std::int64_t rows, Span span)
        : keys_(has_keys || !HostKnows ? order.keys : nullptr),
          mask_((std::int64_t{1} << order.row_bits) - 1),
          highest_(rows - 1),
          position_(has_keys || HostKnows ? span.first : span.first | INT64_MIN),
          left_(clamp_count(span.size(), INT32_MAX)) {}

    OPS_DEVICE int left() const { return left_; }

    OPS_DEVICE Array<std::int64_t, rows_in_flight> next() {
        Array<std::int64_t, rows_in_flight> rows;
        OPS_UNROLL
        for (int d = 0; d < rows_in_flight; ++d) {
            const bool has_key = d < left_ && (HostKnows ? keys_ != nullptr : position_ >= 0);
            rows[d] = has_key ? keys_[position_ + d] : position_ + d;
        }
        OPS_UNROLL
        for (std::int64_t& row : rows.items) row = RowOrder::at_most(row & mask_, highest_);
        position_ += rows_in_flight;
        left_ -= rows_in_flight;
        return rows;
    }

  private:
    const std::int64_t* keys_;
    std::int64_t mask_, highest_, position_;
    int left_;
};

}  // namespace ops::detail
