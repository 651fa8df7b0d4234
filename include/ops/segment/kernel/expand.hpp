// Interval expand: writes to each row a word for its segment, found by a load-balancing search of
// the offsets. A block has one span of a partition, in one column, and the arrangement is blocked:
//
//   row of the span    0 ...  7  8 ... 15
//   thread            t0 ... t0 t1 ... t1
#pragma once

#include <cstdint>

#include "ops/segment/kernel/gather.hpp"
#include "ops/segment/kernel/partition.hpp"

namespace ops::detail {

inline constexpr int expand_span = 2048;

/// The word is the segment's element of `values`, or 0 for padding. If there are no values it is
/// the segment's number, or -1.
template <class Word>
struct ExpandKernel {
    static constexpr int threads = 256;
    static constexpr int items = expand_span / threads;

    Partition path;
    const Word* values;
    Word* output;
    std::int64_t segment_stride, row_stride;
    Batch<2> columns;
    Divisor width;

    OPS_DEVICE void operator()() const {
        const auto block = static_cast<int>(block_index());
        const int span = width.divide(block);
        const std::int64_t first = std::int64_t{span} * expand_span + thread_index() * items;
        const int count = clamp_count(path.offsets.length - first, items);
        if (count == 0) return;
        const auto column = columns.locate(width.remainder(block)).offsets;
        store(expand(span, first, column[by_segment]), count,
              output + (column[by_id] + first * row_stride));
    }

  private:
    OPS_DEVICE Array<Word, items> expand(int span, std::int64_t first, std::int64_t column) const {
        const Offsets& offsets = path.offsets;
        const std::int64_t high = path.coordinates[span + 1].segment;
        std::int64_t next = path.coordinates[span].segment;  // no segment before it is left
        const Word padding = values != nullptr ? 0 : static_cast<Word>(-1);
        Word word = padding;
        // The item at which the word changes.
        int change = *path.is_invalid != 0 ? items : clamp_count(offsets[next] - first, items);
        return generate_array<items>([&](int i) {
            if (i < change) return word;
            const std::int64_t row = first + i;
            const bool is_next = next == high || offsets.unchecked(next + 1) > row;
            const std::int64_t segment =
                is_next ? next : search_path<1>(offsets, 0, row, next + 1, high);
            next = segment + 1;
            const bool is_past = segment == offsets.segments;
            change = is_past ? items : clamp_count(offsets.unchecked(next) - first, items);
            word = is_past             ? padding
                   : values != nullptr ? values[column + segment * segment_stride]
                                       : static_cast<Word>(segment);
            return word;
        });
    }

    OPS_DEVICE void store(const Array<Word, items>& words, int count, Word* to) const {
        using Vectors = Array<RawVector<vector_bytes>, items * sizeof(Word) / vector_bytes>;
        if (count == items && row_stride == 1 &&
            reinterpret_cast<std::uintptr_t>(to) % vector_bytes == 0) {
            const auto vectors = bit_cast<Vectors>(words);
            OPS_UNROLL
            for (int v = 0; v < Vectors::size; ++v) {
                reinterpret_cast<RawVector<vector_bytes>*>(to)[v] = vectors[v];
            }
            return;
        }
        OPS_UNROLL
        for (int i = 0; i < items; ++i) {
            if (i < count) to[i * row_stride] = words[i];
        }
    }
};

}  // namespace ops::detail
