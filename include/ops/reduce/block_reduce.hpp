// Reductions across the threads of a block.
#pragma once

#include "ops/core/array.hpp"
#include "ops/reduce/wave_reduce.hpp"

namespace ops {

namespace detail {

template <class M, int Threads>
using WaveTotals = Array<typename M::State, Threads / min_wave_size>;

/// Gives every thread the merged states of `waves` waves, starting at `first`. Each wave's state is
/// in its first lane. It holds one barrier.
template <class M, int Threads>
OPS_DEVICE typename M::State reduce_waves(typename M::State state, int first, int waves,
                                          WaveTotals<M, Threads>& totals) {
    if (lane_index() == 0) totals[wave_index()] = state;
    sync_block();
    state = totals[first];
    OPS_NO_UNROLL
    for (int wave = first + 1; wave < first + waves; ++wave) state = M::merge(state, totals[wave]);
    return state;
}

}  // namespace detail

/// Reduces one value per thread with `Functor`, in thread order, in a block of `Threads` threads, a
/// multiple of 64. Every thread must make the call, and gets the same result. `T` is an accumulator
/// type. `Storage` goes in shared memory; call `sync_block()` before using it again.
template <class Functor, class T, int Threads>
class BlockReduce {
    using M = ops::reduce::Monoid<Functor, T>;
    static_assert(Threads % max_wave_size == 0, "a block holds whole waves of any size");

  public:
    using State = typename M::State;

    struct Storage {
        detail::WaveTotals<M, Threads> wave_totals;
    };

    OPS_DEVICE static T reduce(T value, Storage& storage) {
        return M::lower(reduce_states(M::lift(value), storage));
    }

    /// Takes and gives partial results, which it neither lifts nor lowers.
    OPS_DEVICE static State reduce_states(State state, Storage& storage) {
        return detail::reduce_waves<M, Threads>(detail::reduce_lanes<M>(state, max_wave_size), 0,
                                                Threads / wave_size(), storage.wave_totals);
    }
};

}  // namespace ops
