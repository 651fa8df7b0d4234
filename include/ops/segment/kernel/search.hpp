// Few wide rows, in one launch. A block has one segment and some strips of the columns. Each crew
// lists that segment's rows for itself, so nothing waits at a barrier.
#pragma once

#include <cstdint>

#include "ops/core/peers.hpp"
#include "ops/segment/kernel/inspect.hpp"
#include "ops/segment/kernel/strip.hpp"

namespace ops::detail {

/// A thread may have to add so many rows, in batches, which stays within the error bound.
inline constexpr int most_searched_rows = 512;
static_assert(most_searched_rows <= ids_per_inspector);

struct alignas(2 * strip_depth) ShortRows : Array<std::uint16_t, strip_depth> {};

/// The rows in a list in shared memory.
class ListedRows {
  public:
    using List = Array<ShortRows, most_searched_rows / strip_depth>;

    /// Every lane of the wave must make the call.
    OPS_DEVICE ListedRows(const SegmentIds& ids, std::int64_t segment, List& list)
        : next_(list.items) {
        constexpr int batch = 4;
        const int count = static_cast<int>(ids.count());
        OPS_NO_UNROLL
        for (int first = crew_lane(); first - crew_lane() < count; first += batch * min_wave_size) {
            Array<int, batch> rows;
            OPS_UNROLL
            for (int k = 0; k < batch; ++k) {
                rows[k] = clamp_count(first + k * min_wave_size, count - 1);
            }
            const auto read = ids.at(rows);
            OPS_UNROLL
            for (int k = 0; k < batch; ++k) {
                met_large_id_ |= read[k] >= ids.segments;
                const bool belongs = read[k] == segment && first + k * min_wave_size < count;
                const std::uint32_t found = crew_ballot(belongs);
                if (belongs) {
                    const int at = left_ + count_bits(found & ~(~0U << crew_lane()));
                    list[at / strip_depth][at % strip_depth] = static_cast<std::uint16_t>(rows[k]);
                }
                left_ += count_bits(found);
            }
        }
        met_large_id_ = crew_ballot(met_large_id_) != 0;
        sync_wave();
    }

    OPS_DEVICE int left() const { return left_; }
    OPS_DEVICE bool met_large_id() const { return met_large_id_; }

    OPS_DEVICE Array<int, strip_depth> take() {
        const ShortRows listed = *next_++;
        Array<int, strip_depth> rows;
        OPS_UNROLL
        for (int d = 0; d < strip_depth; ++d) rows[d] = listed[d];
        left_ -= strip_depth;
        return rows;
    }

  private:
    const ShortRows* next_;
    int left_ = 0;
    bool met_large_id_ = false;
};

template <class M, class T, class Unit>
struct SearchKernel {
    static constexpr int threads = segment_threads;
    using Share = Strip<M, T, Unit>;
    static constexpr int registers = Share::budget(64, 80, 80);

    Teams teams;  // a block is one
    Divisor segments;
    int passes;  // strips that a block takes
    SegmentLayout layout;
    Reporter reporter;

    OPS_DEVICE void operator()() const {
        const int block = static_cast<int>(block_index());
        const int segment = segments.remainder(block);
        const std::int64_t first_strip = std::int64_t{segments.divide(block)} * passes;
        auto& lists = shared<Array<ListedRows::List, threads / min_wave_size>>();
        const ListedRows rows(layout.ids, segment, lists[thread_index() / min_wave_size]);
        OPS_NO_UNROLL
        for (int pass = 0; pass < passes; ++pass) {
            const Share strip(layout, teams, first_strip + pass);
            strip.template finish<T>(strip.gather(rows), segment);
        }
        if (block == 0 && (rows.met_large_id() || layout.ids.is_planned())) [[unlikely]] {
            inspect_share(layout.ids, teams.lanes(), reporter);
        }
    }
};

}  // namespace ops::detail
