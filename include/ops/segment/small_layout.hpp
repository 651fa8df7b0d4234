// The layout of a latency-bound problem of a few microseconds. What counts is one thread's
// instructions, and fetching them and the arguments, so it is flat and its offsets have 32 bits.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "ops/segment/layout.hpp"

namespace ops::detail {

/// A matrix whose offsets fit in an `int`. They are worked out unsigned, because those of the
/// elements that a thread passes over may wrap.
template <class T>
struct SmallMatrix {
    T* data;
    unsigned row_stride, column_stride;

    OPS_DEVICE T* at(int row, int column) const {
        return data + static_cast<int>(static_cast<unsigned>(row) * row_stride +
                                       static_cast<unsigned>(column) * column_stride);
    }
};

struct __attribute__((may_alias)) IdWord {
    std::int32_t bits;
};

/// Why a layout has no small form, or null if it has one.
inline const char* why_not_small(const SegmentLayout& layout) {
    if (!layout.is_evenly_spaced()) {
        return "the ids, the rows or their elements are not evenly spaced";
    }
    const auto span = [](const auto& places, int operand) {
        return places.count * std::abs(places.batch[0].stride[operand]);
    };
    const std::int64_t segments = layout.ids.segments;
    const std::int64_t largest =
        std::max({std::max(segments, layout.ids.count()) * layout.width(),
                  span(layout.ids.places, 0), span(layout.rows, 0) + span(layout.columns, by_id),
                  segments * std::abs(layout.segment_stride) + span(layout.columns, by_segment)});
    return largest < 1 << 30 ? nullptr : "a tensor has or spans 2^30 elements or more";
}

template <class T>
struct SmallLayout {
    int rows, segments, columns;
    bool wide_ids;
    Validation validation;
    SmallMatrix<const IdWord> ids;  // the words of each, the low one first
    SmallMatrix<T> of_ids, of_segments;

    static SmallLayout of(const SegmentLayout& layout) {
        const auto narrow = [](std::int64_t stride) { return static_cast<unsigned>(stride); };
        const SegmentIds& ids = layout.ids;
        const auto& strides = layout.columns.batch[0].stride;
        return {static_cast<int>(ids.count()),
                static_cast<int>(ids.segments),
                static_cast<int>(layout.width()),
                ids.wide,
                ids.validation,
                {static_cast<const IdWord*>(ids.data),
                 narrow(ids.places.batch[0].stride[0] * (ids.wide ? 2 : 1)), 1},
                {static_cast<T*>(layout.data[by_id]), narrow(layout.rows.batch[0].stride[0]),
                 narrow(strides[by_id])},
                {static_cast<T*>(layout.data[by_segment]), narrow(layout.segment_stride),
                 narrow(strides[by_segment])}};
    }

    /// The words of an id. It names no segment unless the high one is 0.
    struct Id {
        int low = -1;
        int high = 0;

        OPS_DEVICE bool names_one_of(int count) const {
            return high == 0 && static_cast<unsigned>(low) < static_cast<unsigned>(count);
        }
    };

    OPS_DEVICE Id id_at(int row) const {
        return {ids.at(row, 0)->bits, wide_ids ? ids.at(row, 1)->bits : 0};
    }

    OPS_DEVICE bool keeps(Id id) const { return id.names_one_of(segments); }

    OPS_DEVICE std::int64_t value_of(Id id) const {
        const auto low = static_cast<std::uint32_t>(id.low);
        return wide_ids ? std::int64_t{id.high} << 32 | low : id.low;
    }

    OPS_DEVICE IdMemory id_memory() const { return {ids.data, segments, wide_ids, validation}; }
};

}  // namespace ops::detail
