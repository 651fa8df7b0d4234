// Scans across the threads of a block.
#pragma once

#include <algorithm>
#include <bit>

#include "ops/reduce/block_reduce.hpp"
#include "ops/scan/wave_scan.hpp"

namespace ops {

namespace detail {

/// A thread's place among the segments of a block scan.
struct Segment {
    int reach;    // threads behind this one that hold part of the segment that it enters in
    bool cut;     // that segment ends inside this thread, whose total belongs to a later one
    int longest;  // the largest reach in the block
};

/// About how many instructions `scan_threads` takes when `segment.longest` is `longest`.
inline int block_scan_instructions(int longest) {
    const auto reach = static_cast<unsigned>(std::clamp(longest - 1, 0, min_wave_size - 1));
    return 30 + 16 * static_cast<int>(std::bit_width(reach)) + 16 * longest / max_wave_size;
}

/// The merged totals of the `segment.reach` threads behind the caller. It holds one barrier.
template <class M, Direction D, int Threads>
OPS_DEVICE auto scan_threads(typename M::State total, Segment segment,
                             WaveTotals<M, Threads>& wave_totals) {
    const int lane = passed<D>(lane_index(), wave_size());
    const int wave = passed<D>(wave_index(), Threads / wave_size());
    const int in_wave = segment.reach < lane ? segment.reach : lane;

    // Only a monotone sum uses the inclusive result of a segment's last thread.
    const auto inclusive = scan_lanes<M, D>(total, segment.cut ? 0 : in_wave,
                                            Monotone<M> ? segment.longest : segment.longest - 1);
    if (lane == wave_size() - 1) wave_totals[wave] = inclusive;
    const auto behind = from_behind<D>(inclusive, 1);
    sync_block();

    auto prefix = prefix_of<M>(in_wave > 0 ? behind : M::identity(), inclusive);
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
        const detail::Segment whole{detail::passed<D>(thread_index(), Threads), false, Threads - 1};
        return detail::scan_threads<M, D, Threads>(state, whole, storage.wave_totals);
    }
};

}  // namespace ops
