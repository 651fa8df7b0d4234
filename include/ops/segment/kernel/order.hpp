// The rows in the order of their segments. A plan holds the position at which each segment starts,
// the end of the last, and then a word for each position: its segment above the number of its row.
// Dropped rows come last. Ids that are sorted already need only the starts.
#pragma once

#include <cstdint>

#include "ops/segment/kernel/strip.hpp"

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

/// Whatever a plan holds, what is read from it stays in range.
struct RowOrder {
    const std::int64_t* starts;
    const std::int64_t* words;  // null if each position is its own row
    int row_bits;

    static RowOrder of(const SegmentIds& ids, const std::int64_t* plan, bool sorted) {
        return {plan, sorted ? nullptr : plan + ids.segments + 1, bits_for(ids.count() - 1)};
    }

    OPS_DEVICE std::int64_t segment_at(const SegmentIds& ids, std::int64_t position) const {
        return words == nullptr ? ids.at(position) : words[position] >> row_bits;
    }

    OPS_DEVICE Span span_of(const SegmentIds& ids, std::int64_t segment) const {
        return {at_most(starts[segment], ids.count()), at_most(starts[segment + 1], ids.count())};
    }

    OPS_DEVICE static std::int64_t at_most(std::int64_t value, std::int64_t limit) {
        return static_cast<std::uint64_t>(value) < static_cast<std::uint64_t>(limit) ? value
                                                                                     : limit;
    }
};

/// The rows at some positions.
class OrderedRows {
  public:
    OPS_DEVICE OrderedRows(const std::int64_t* words, int row_bits, std::int64_t rows, Span span)
        : words_(words),
          mask_((std::int64_t{1} << row_bits) - 1),
          highest_(rows - 1),
          position_(span.first),
          left_(clamp_count(span.size(), INT32_MAX)) {}

    OPS_DEVICE int left() const { return left_; }

    OPS_DEVICE Array<std::int64_t, strip_depth> take() {
        Array<std::int64_t, strip_depth> rows;
        OPS_UNROLL
        for (int d = 0; d < strip_depth; ++d) {
            rows[d] = d < left_ && words_ != nullptr ? words_[position_ + d] : position_ + d;
        }
        OPS_UNROLL
        for (std::int64_t& row : rows.items) row = RowOrder::at_most(row & mask_, highest_);
        position_ += strip_depth;
        left_ -= strip_depth;
        return rows;
    }

  private:
    const std::int64_t* words_;
    std::int64_t mask_, highest_, position_;
    int left_;
};

}  // namespace ops::detail
