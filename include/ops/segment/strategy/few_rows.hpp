// The single-launch instances: `few_rows` is `BlockSortKernel`, `few_wide_rows` `SearchKernel`.
#pragma once

#include <algorithm>
#include <cstdint>

#include "ops/segment/cost.hpp"
#include "ops/segment/kernel/block_sort.hpp"
#include "ops/segment/kernel/search.hpp"
#include "ops/segment/problem.hpp"

namespace ops::detail {

template <class M, class T>
class FewRows {
    using Kernel = BlockSortKernel<M, T>;

  public:
    static Estimate estimate(const SegmentProblem& problem) {
        const SegmentLayout& layout = problem.layout;
        if (layout.ids.count() > BlockRank::max_rows) return {"there are more than 512 ids"};
        if (const char* why = why_not_small(layout)) return {why};
        const BlockSortPlan plan = plan_of(layout);
        const auto height = static_cast<double>(
            layout.ids.count() + std::min<std::int64_t>(layout.ids.segments, plan.threads));
        Work work = with_rows({.kernel = "segment.block_sort",
                               .blocks = static_cast<double>(blocks(layout, plan)),
                               .threads = static_cast<double>(plan.threads)},
                              layout, sizeof(T), false);
        work.thread.rounds = 1;
        work.thread.exchanges = height * (1 << plan.log2_columns) / plan.threads;
        return {nullptr, 0, work};
    }

    static RuntimeError run(const SegmentProblem& problem, void* /*workspace*/, Stream stream) {
        const SegmentLayout& layout = problem.layout;
        const BlockSortPlan plan = plan_of(layout);
        return launch(Kernel{plan, SmallLayout<T>::of(layout), problem.errors.reporter()},
                      blocks(layout, plan), stream, plan.threads);
    }

  private:
    /// Every block sorts all the ids, so there are only enough column tiles to spread the loads, of
    /// four columns at least. Each element gets a thread, up to the block size.
    static BlockSortPlan plan_of(const SegmentLayout& layout) {
        const int rows = std::max(static_cast<int>(layout.ids.count()), 1);
        const int height = std::max(rows, clamp_count(layout.ids.segments, Kernel::threads));
        const int widest = std::min(bits_for(Kernel::capacity / rows) - 1, BlockRank::key_bits);
        const std::int64_t columns =
            std::clamp<std::int64_t>(4, ceil_div<std::int64_t>(layout.width(), 96), layout.width());
        const int log2_columns = log2_to_hold(columns, widest);
        const int multiple = std::max(1 << log2_columns, max_wave_size);
        return {std::min(ceil_div(height << log2_columns, multiple) * multiple, Kernel::threads),
                log2_columns, Divisor(ceil_div<std::int64_t>(layout.width(), 1 << log2_columns))};
    }

    static std::uint32_t blocks(const SegmentLayout& layout, const BlockSortPlan& plan) {
        return static_cast<std::uint32_t>(
            ceil_div<std::int64_t>(layout.ids.segments, plan.threads) * plan.column_tiles.value());
    }
};

template <class M, class T>
class FewWideRows {
  public:
    /// If one id has all the rows, a thread goes through them alone.
    static Estimate estimate(const SegmentProblem& problem) {
        const SegmentLayout& layout = problem.layout;
        if (layout.ids.count() > max_searched_rows) return {"there are more than 512 ids"};
        const std::int64_t waves =
            layout.ids.segments * ceil_div<std::int64_t>(layout.width(), max_wave_size);
        if (waves > INT32_MAX) return {"it needs 2^31 blocks or more"};
        const int unit = unit_bytes(layout);
        const double units = std::max(layout.bytes(by_segment) / unit,
                                      static_cast<double>(layout.ids.segments * max_wave_size));
        Work work = with_rows(work_on("segment.search", units), layout, unit, true);
        work.thread.lookups = static_cast<double>(layout.ids.count()) / min_wave_size;
        work.thread.waits = batches(layout);
        work.thread.rounds += batches(layout) / static_cast<double>(layout.ids.segments + 1);
        return {nullptr, 0, work};
    }

    static RuntimeError run(const SegmentProblem& problem, void* /*workspace*/, Stream stream) {
        return problem.layout.moves_in(vector_bytes) ? start<Vector<T>>(problem, stream)
                                                     : start<Scalar<T>>(problem, stream);
    }

  private:
    static double batches(const SegmentLayout& layout) {
        return static_cast<double>(layout.ids.count() + 1) / rows_in_flight;
    }

    /// More tiles per block amortise the search, unless that lone thread becomes the critical path.
    template <class Unit>
    static RuntimeError start(const SegmentProblem& problem, Stream stream) {
        const SegmentLayout& layout = problem.layout;
        using Kernel = SearchKernel<M, T, Unit>;
        constexpr int items = Kernel::Reduce::columns;
        const SegmentThreadMap map{
            std::max(SegmentThreadMap::covering(layout.width(), items).log2_threads_per_row, 6)};
        const double microseconds = (layout.bytes(by_id) + layout.bytes(by_segment)) / 3e6;
        const int useful = (sizeof(T) == 2 ? 2 : 1) + static_cast<int>(layout.ids.count()) / 128;
        const int tiles_per_block =
            std::max(clamp_count(microseconds / batches(layout), useful), 1);
        const auto blocks_per_segment =
            ceil_div<std::int64_t>(map.column_tiles(layout.width(), items), tiles_per_block);
        return launch(Kernel{map, Divisor(layout.ids.segments), tiles_per_block, layout,
                             problem.errors.reporter()},
                      static_cast<std::uint32_t>(blocks_per_segment * layout.ids.segments), stream,
                      map.threads_per_row());
    }
};

}  // namespace ops::detail
