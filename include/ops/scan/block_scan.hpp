// Scans across the threads of a block.
#pragma once

#include "ops/reduce/block_reduce.hpp"
#include "ops/scan/wave_scan.hpp"
#include "ops/tile/tile.hpp"

namespace ops {

namespace detail {

/// Whether a thread is the last of its line in the order of the scan.
template <Direction D>
OPS_DEVICE bool is_last_of_line(const ThreadCoord& coord) {
    return coord.valid && scan_order<D>(coord.thread, coord.threads) == coord.threads - 1;
}

/// A segmented exclusive scan by warp scans: the merged totals of the `segment.reach` threads
/// before the caller. It holds one barrier. `AtOnce` gives the totals of many waves to
/// `M::merge_all`.
template <class M, Direction D, int Threads, bool AtOnce = false>
OPS_DEVICE auto scan_threads(typename M::State total, ThreadSegment segment,
                             WaveTotals<M, Threads>& wave_totals) {
    const int lane = scan_order<D>(lane_index(), wave_size());
    const int wave = scan_order<D>(wave_index(), Threads / wave_size());
    const int in_wave = segment.reach < lane ? segment.reach : lane;

    // Only a monotone sum uses the inclusive result of a segment's last thread.
    const auto inclusive =
        scan_lanes<M, D>(total, segment.has_head ? 0 : in_wave,
                         Monotone<M> ? segment.max_reach : segment.max_reach - 1);
    if (lane == wave_size() - 1) wave_totals[wave] = inclusive;
    const auto earlier = shuffle_earlier<D>(inclusive, 1);
    sync_block();

    auto prefix = prefix_of<M>(in_wave > 0 ? earlier : M::identity(), inclusive);
    if constexpr (AtOnce && Threads > 128) {
        if (segment.max_reach > 128) {
            const int waves = (segment.reach - lane + wave_size() - 1) / wave_size();
            const auto read = [&](int i) { return wave_totals[wave - 1 - i]; };
            return M::merge(M::template merge_all<Threads / min_wave_size - 1>(waves, read),
                            prefix);
        }
    }
    OPS_NO_UNROLL
    for (int left = segment.reach - lane, from = wave - 1; left > 0; left -= wave_size(), --from) {
        prefix = M::merge(wave_totals[from], prefix);
    }
    return prefix;
}

}  // namespace detail

/// Scans one value per thread with `Functor`, in a block of `Threads` threads, a multiple of 64.
/// `T` is an accumulator type, and every thread must make the call. `Storage` goes in shared
/// memory; call `sync_block()` before using it again. `inclusive` counts the caller's own value;
/// `exclusive` does not, and gives the first thread the identity. The `_states` forms take and
/// give partial results, which they neither lift nor lower.
template <class Functor, class T, int Threads, Direction D = Direction::forward>
class BlockScan {
    using M = reduce::Monoid<Functor, T>;
    static_assert(Threads % max_wave_size == 0, "a block holds whole waves of any size");

  public:
    using State = typename M::State;

    struct Storage {
        detail::WaveTotals<M, Threads> wave_totals;
    };

    OPS_DEVICE static T inclusive(T value, Storage& storage) {
        return M::lower(M::append(exclusive_states(M::lift(value), storage), value));
    }

    OPS_DEVICE static T exclusive(T value, Storage& storage) {
        return M::lower(exclusive_states(M::lift(value), storage));
    }

    OPS_DEVICE static State inclusive_states(State state, Storage& storage) {
        return M::merge(exclusive_states(state, storage), state);
    }

    OPS_DEVICE static State exclusive_states(State state, Storage& storage) {
        const detail::ThreadSegment all{detail::scan_order<D>(thread_index(), Threads), false,
                                        Threads - 1};
        return detail::scan_threads<M, D, Threads>(state, all, storage.wave_totals);
    }
};

}  // namespace ops
