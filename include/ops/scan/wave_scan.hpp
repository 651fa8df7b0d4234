// Scans across the lanes of a wave.
#pragma once

#include "ops/backend/device.hpp"
#include "ops/reduce/monoid.hpp"

namespace ops {

/// The way a scan travels: from the first thread to the last, or back. Operands reach the functor
/// in the order of travel.
enum class Direction { forward, backward };

namespace detail {

/// How many of `size` positions a scan passes before it comes to `position`.
template <Direction D>
OPS_DEVICE int passed(int position, int size) {
    return D == Direction::forward ? position : size - 1 - position;
}

template <Direction D, class T>
OPS_DEVICE T from_behind(T value, int distance) {
    return D == Direction::forward ? shuffle_up(value, distance) : shuffle_down(value, distance);
}

/// Merges into each lane's state those of the `reach` lanes behind it, all within the wave. A lane
/// that reaches at all reaches one further than the lane behind it. No result that is used reaches
/// further than `longest`, which is the same on every lane.
template <class M, Direction D>
OPS_DEVICE typename M::State scan_lanes(typename M::State state, int reach, int longest) {
    OPS_UNROLL
    for (int distance = 1; distance < max_wave_size; distance *= 2) {
        if (distance >= wave_size() || distance > longest) break;
        const auto behind = from_behind<D>(state, distance);
        state = M::merge(distance <= reach ? behind : M::identity(), state);
    }
    return state;
}

}  // namespace detail

/// Scans one value per lane with `Functor`. `T` is an accumulator type, and every lane of the wave
/// must make the call. `inclusive` counts the caller's own value; `exclusive` does not, and gives
/// the first lane the identity.
template <class Functor, class T, Direction D = Direction::forward>
class WaveScan {
    using M = reduce::Monoid<Functor, T>;

  public:
    OPS_DEVICE static T inclusive(T value) { return M::lower(scan(value)); }

    OPS_DEVICE static T exclusive(T value) {
        const auto behind = detail::from_behind<D>(scan(value), 1);
        return M::lower(place() > 0 ? behind : M::identity());
    }

  private:
    OPS_DEVICE static int place() { return detail::passed<D>(lane_index(), wave_size()); }

    OPS_DEVICE static typename M::State scan(T value) {
        return detail::scan_lanes<M, D>(M::lift(value), place(), max_wave_size);
    }
};

}  // namespace ops
