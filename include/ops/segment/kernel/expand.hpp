// Interval expand: writes to each row a word for its segment. A block has one span of a partition,
// in one column. It stages the span's segments in shared memory, where each thread finds that of
// its first row by a binary search. A thread has 32 consecutive bytes at a time:
//
//   row of the span    0 ...  7  8 ... 15
//   thread            t0 ... t0 t1 ... t1
#pragma once

#include <cstdint>

#include "ops/segment/kernel/gather.hpp"
#include "ops/segment/kernel/partition.hpp"

namespace ops::detail {

inline constexpr int expand_span = backend == Backend::hip ? 2048 : 4096;  // for LDS

/// The word is the segment's element of `values`, or 0 for padding. If there are no values it is
/// the segment's number, or -1.
template <class Word>
struct ExpandKernel {
    static constexpr int threads = 256;
    static constexpr int items = 32 / sizeof(Word);

    Partition path;
    const Word* values;
    Word* output;
    std::int64_t segment_stride, row_stride;
    Batch<2> columns;
    Divisor width;

    OPS_DEVICE void operator()() const {
        Intervals& intervals = shared<Intervals>();
        const auto block = static_cast<int>(block_index());
        const int span = width.divide(block);
        const int column = width.remainder(block);
        const std::int64_t row = std::int64_t{span} * expand_span;
        const int rows = clamp_count(path.offsets.length - row, expand_span);
        Word* top = output + (columns.offset(by_id, column) + row * row_stride);
        const int count = with_entries(path.offsets, [&](const auto& at) {
            return stage(at, span, columns.offset(by_segment, column), intervals);
        });
        sync_block();

        OPS_NO_UNROLL
        for (int first = thread_index() * items; first < rows; first += threads * items) {
            store(look_up(intervals, count, first), rows - first, top + first * row_stride);
        }
    }

  private:
    /// Consecutive runs of a span's rows, the last of which ends with it.
    struct Intervals {
        Array<std::uint16_t, expand_span> ends;
        Array<Word, expand_span> words;
    };

    OPS_DEVICE static Array<Word, items> look_up(const Intervals& intervals, int count, int first) {
        int own = 0;
        OPS_NO_UNROLL
        for (int step = 1 << highest_bit(static_cast<std::uint32_t>(count)); step > 0; step /= 2) {
            if (own + step < count && intervals.ends[own + step - 1] <= first) own += step;
        }
        int end = intervals.ends[own] - first;
        Word word = intervals.words[own];
        return generate_array<items>([&](int i) {
            OPS_NO_UNROLL
            while (end <= i) {
                end = intervals.ends[++own] - first;
                word = intervals.words[own];
            }
            return word;
        });
    }

    /// Returns how many there are: the padding before the first segment, and then the segments. If
    /// those are more than the rows, each row is looked up, and makes an interval of its own.
    OPS_DEVICE int stage(const auto& at, int span, std::int64_t column,
                         Intervals& intervals) const {
        const std::int64_t first = std::int64_t{span} * expand_span;
        const std::int64_t segments = path.offsets.segments;
        const bool is_sound = *path.is_invalid == 0;
        const std::int64_t low = path.coordinates[span].segment;
        const std::int64_t high = path.coordinates[span + 1].segment;
        const int count = 1 + (is_sound ? 1 : 0) * clamp_count(high - low + 1, expand_span - 1);
        OPS_NO_UNROLL
        for (int k = thread_index(); k < count; k += threads) {
            std::int64_t segment = low + k - 1;
            int end = expand_span;
            if (count == expand_span) [[unlikely]] {
                segment = search_path<1>(at, 0, first + k, low, high);
                if (at(segment) > first + k) segment = -1;
                end = k + 1;
            } else if (k + 1 < count) {
                end = clamp_count(at(segment + 1) - first, expand_span);
            }
            const bool is_kept = is_sound && segment >= low && segment < segments;
            intervals.ends[k] = static_cast<std::uint16_t>(end);
            if (values == nullptr) {
                intervals.words[k] = static_cast<Word>(is_kept ? segment : -1);
            } else {
                intervals.words[k] = is_kept ? values[column + segment * segment_stride] : 0;
            }
        }
        return count;
    }

    OPS_DEVICE void store(const Array<Word, items>& words, int count, Word* to) const {
        using Vectors = Array<RawVector<vector_bytes>, items * sizeof(Word) / vector_bytes>;
        if (count >= items && row_stride == 1 &&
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
