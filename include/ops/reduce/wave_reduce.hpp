// Reductions across the lanes of a wave.
#pragma once

#include "ops/backend/shuffles.hpp"
#include "ops/reduce/monoid.hpp"

namespace ops {

namespace detail {

/// Gives the first of each `lanes` consecutive lanes their merged states. `lanes` is a power of two
/// and the same on every lane; more than a wave counts as a wave.
template <class M, int Distance = 1>
OPS_DEVICE typename M::State reduce_lanes(typename M::State state, int lanes) {
    if constexpr (!has_fixed_shuffles) {
        OPS_NO_UNROLL
        for (int distance = 1; distance < lanes && distance < wave_size(); distance *= 2) {
            state = M::merge(state, shuffle_down(state, distance));
        }
    } else if constexpr (Distance < max_wave_size) {
        if (Distance < lanes && Distance < wave_size()) {
            state = M::merge(state, shuffle_down_tree(state, Distance));
            return reduce_lanes<M, 2 * Distance>(state, lanes);
        }
    }
    return state;
}

}  // namespace detail

/// Reduces one value per lane with `Functor`, in lane order, and gives every lane the same result.
/// `T` is an accumulator type, and every lane of the wave must make the call.
template <class Functor, class T>
class WaveReduce {
    using M = ops::reduce::Monoid<Functor, T>;

  public:
    using State = typename M::State;

    OPS_DEVICE static T reduce(T value) { return M::lower(reduce_states(M::lift(value))); }

    /// Takes and gives partial results, which it neither lifts nor lowers.
    OPS_DEVICE static State reduce_states(State state) {
        return shuffle_from(detail::reduce_lanes<M>(state, max_wave_size), 0);
    }
};

}  // namespace ops
