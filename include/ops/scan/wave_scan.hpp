// Scans across the lanes of a wave.
#pragma once

#include <cstdint>

#include "ops/backend/shuffles.hpp"
#include "ops/reduce/monoid.hpp"
#include "ops/scan/monotone.hpp"

namespace ops {

/// From the first thread to the last, or back. Operands reach the functor in that order.
enum class Direction { forward, backward };

namespace detail {

/// The rank of `position`, among `size`, in the order of the scan.
template <Direction D>
OPS_DEVICE int scan_order(int position, int size) {
    return D == Direction::forward ? position : size - 1 - position;
}

/// It is unspecified on a lane that has none so much earlier.
template <Direction D, class T>
OPS_DEVICE T shuffle_earlier(T value, int distance) {
    return D == Direction::forward ? shuffle_up_unclamped(value, distance)
                                   : shuffle_down_unclamped(value, distance);
}

/// `M` with head flags in its state, which makes any scan a segmented one. A flag may be any number
/// but 0, and a merge keeps the latest.
template <class M, bool = Monotone<M>>
struct Segmented {
    using Unsegmented = M;

    struct State {
        typename M::State value;  // since the last head
        int has_head;
    };

    OPS_DEVICE static State identity() { return {M::identity(), 0}; }

    OPS_DEVICE static State merge(State a, State b) {
        return b.has_head != 0 ? b : State{M::merge(a.value, b.value), a.has_head};
    }
};

/// A segment's prefixes go through the one tree, without the leaves before its head.
template <class M>
struct Segmented<M, true> : Segmented<M, false> {
    using Base = Segmented<M, false>;
    using Base::merge;

    struct Ends {
        typename Base::State before, after;
    };

    OPS_DEVICE static Ends merge(typename Base::State earlier, Ends ends) {
        return {merge(earlier, ends.before), merge(earlier, ends.after)};
    }
};

template <class M>
concept HasHeadFlags = requires { typename M::Unsegmented; };

/// A segmented Kogge-Stone scan. `reach` is how many earlier lanes of the wave are in the lane's
/// segment. No result that is used reaches further than `longest`, which is the same on every lane.
template <class M, Direction D>
    requires(!Monotone<M> && !HasHeadFlags<M>)
OPS_DEVICE typename M::State scan_lanes(typename M::State state, int reach, int longest) {
    OPS_UNROLL
    for (int distance = 1; distance < max_wave_size; distance *= 2) {
        if (distance >= wave_size() || distance > longest) break;
        const auto earlier = shuffle_earlier<D>(state, distance);
        state = M::merge(distance <= reach ? earlier : M::identity(), state);
    }
    return state;
}

/// The same by Sklansky's scan, since its prefixes share one tree.
template <Monotone M, Direction D>
    requires(!HasHeadFlags<M>)
OPS_DEVICE typename M::State scan_lanes(typename M::State state, int reach, int longest) {
    OPS_UNROLL
    for (int half = 1; half < max_wave_size; half *= 2) {
        if (half >= wave_size() || half > longest) continue;
        const auto left_half = shuffle_earlier<D>(state, (reach & (half - 1)) + 1);
        if ((reach & half) != 0) state = M::merge(left_half, state);
    }
    return state;
}

/// The same with head flags. A ballot shortens each lane's reach, so the flags are not scanned.
template <HasHeadFlags M, Direction D>
OPS_DEVICE typename M::State scan_lanes(typename M::State state, int reach, int longest) {
    const int lane = lane_index();
    const std::uint64_t heads = ballot(state.has_head != 0);
    const std::uint64_t earlier =
        D == Direction::forward ? heads & ~(~std::uint64_t{1} << lane) : heads >> lane;
    const int distance = earlier == 0              ? max_wave_size
                         : D == Direction::forward ? lane - highest_bit(earlier)
                                                   : lowest_bit(earlier);
    const int in_segment = distance < reach ? distance : reach;
    const int flag = shuffle_earlier<D>(state.has_head, in_segment);
    return {scan_lanes<typename M::Unsegmented, D>(state.value, in_segment, longest), flag};
}

}  // namespace detail

/// Scans one value per lane with `Functor`. `T` is an accumulator type, and every lane of the wave
/// must make the call. `inclusive` counts the caller's own value; `exclusive` does not, and gives
/// the first lane the identity. The `_states` forms take and give partial results, which they
/// neither lift nor lower.
template <class Functor, class T, Direction D = Direction::forward>
class WaveScan {
    using M = reduce::Monoid<Functor, T>;

  public:
    using State = typename M::State;

    OPS_DEVICE static T inclusive(T value) { return M::lower(inclusive_states(M::lift(value))); }
    OPS_DEVICE static T exclusive(T value) { return M::lower(exclusive_states(M::lift(value))); }

    OPS_DEVICE static State inclusive_states(State state) {
        return detail::scan_lanes<M, D>(state, rank(), max_wave_size);
    }

    OPS_DEVICE static State exclusive_states(State state) {
        const State earlier = detail::shuffle_earlier<D>(inclusive_states(state), 1);
        return rank() > 0 ? earlier : M::identity();
    }

  private:
    OPS_DEVICE static int rank() { return detail::scan_order<D>(lane_index(), wave_size()); }
};

}  // namespace ops
