// The batch-invariant instance of a scan. It chooses a kernel and a tile by the length of a line,
// and plans so that every line's steps are grouped alike: without a peel, and with the same threads
// of a wave wherever the line lies in its block.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <tuple>

#include "ops/scan/kernel/block_per_row.hpp"
#include "ops/scan/kernel/chained.hpp"
#include "ops/scan/kernel/single_tile.hpp"
#include "ops/scan/strategy.hpp"

namespace ops::detail {

/// Whether the first operand's lines are contiguous, or those of each are contiguous or broadcast.
template <int N>
bool has_contiguous_steps(const Lines<N>& lines) {
    const auto is_tight = [](std::int64_t stride) { return std::abs(stride) <= 1; };
    return std::abs(lines.step.stride[0]) == 1 ||
           std::ranges::all_of(lines.step.stride.items, is_tight);
}

/// Only its `StagedTile` has a kernel of its own. The others are those of the tunings, and
/// the chained one takes every call with offsets.
template <class P, ScanTunings Tuned, ScanTuning ForOffsets>
class InvariantScan {
    using Problem = typename P::Problem;
    using Element = typename P::Element;

    /// Above this, a block for each line is too slow for few lines.
    static constexpr std::int64_t longest_for_one_block = 32768;

    static constexpr ScanTuning staging{
        .threads = 128, .items = widest_operand<P>() == 2 ? 14 : 7, .carries = false};
    static constexpr ScanTuning shortest = Tuned.medium_rows.threads > 0  ? Tuned.medium_rows
                                           : Tuned.block_rows.threads > 0 ? Tuned.block_rows
                                                                          : Tuned.long_rows;

    static constexpr auto staged = std::get<0>(
        scan_instance<P, SingleTileKernel, StagedTile, staging, ScanTuning{}, true>(""));
    static constexpr auto in_one_block = with_instances(std::tuple_cat(
        scan_instance<P, SingleTileKernel, RowTile, Tuned.medium_rows, ScanTuning{}, true>(""),
        scan_instance<P, SingleTileKernel, RowTile, Tuned.block_rows, ScanTuning{}, true>(""),
        scan_instance<P, BlockPerRowKernel, RowTile, Tuned.long_rows, ScanTuning{}, true>("")));
    static constexpr auto chained = std::get<0>(
        scan_instance<P, ChainedScanKernel, RowTile, Tuned.split_rows, ForOffsets, true>(""));

    /// Compares the items that the two tiles spend on a line, weighted by how they move. A row tile
    /// moves ragged lines in elements, which coalesce only if a line has many threads.
    static bool is_better_staged(std::int64_t length) {
        if (length > staging.threads * staging.items) return false;
        const ThreadGroup group(static_cast<int>(length), staging.items);
        const int row_threads = aligned_threads(ceil_div(static_cast<int>(length), shortest.items));
        const double moving = length % Vector<Element>::size == 0 ? 1 : row_threads < 16 ? 4 : 1.5;
        return 1.25 * staging.items * group.threads / group.lines <
               moving * shortest.items * row_threads;
    }

    /// A candidate refuses lines that are too long for it, and may refuse states or offsets.
    static const Instance<Problem>& choose(const Problem& problem) {
        const auto takes = [&](const Instance<Problem>& candidate) {
            return candidate.estimate(problem).refusal == nullptr;
        };
        const std::int64_t length = problem.lines.step.length;
        if (length > longest_for_one_block) return chained;
        if (is_better_staged(length) && takes(staged)) return staged;
        const auto found = std::ranges::find_if(in_one_block, takes);
        return found != in_one_block.end() ? *found : chained;
    }

    static Estimate estimate(const Problem& problem) {
        if (!has_contiguous_steps(problem.lines)) return {"the lines are not contiguous"};
        return choose(problem).estimate(problem);
    }

    static RuntimeError run(const Problem& problem, void* workspace, Stream stream) {
        return choose(problem).run(problem, workspace, stream);
    }

  public:
    static constexpr Instance<Problem> instance = invariant_instance<Problem>(&estimate, &run);
};

}  // namespace ops::detail
