// Lanes of a wave that hold the same key. Every lane of the wave must make each call.
#pragma once

#include <cstdint>

#include "ops/backend/device.hpp"
#include "ops/backend/math.hpp"

namespace ops::detail {

/// The calling lane's bit of a ballot and those of its neighbours: a *crew* is 32 lanes, which is a
/// wave or half of one.
OPS_DEVICE std::uint32_t crew_ballot(bool vote) {
    return static_cast<std::uint32_t>(ballot(vote) >> (lane_index() & min_wave_size));
}

/// The calling lane's position in its crew.
OPS_DEVICE int crew_lane() { return thread_index() & (min_wave_size - 1); }

/// The lanes of the caller's crew that are `present` and share the low `Bits` bits of its `key`;
/// none if it is absent itself.
template <int Bits>
OPS_DEVICE std::uint32_t peers_of(int key, bool present) {
    std::uint32_t peers = crew_ballot(present);
    OPS_UNROLL
    for (int bit = 0; bit < Bits; ++bit) {
        // In this form nvcc tests the bit once, and takes three instructions for it.
        const bool set = opaque(static_cast<std::uint32_t>(key & 1 << bit)) != 0;
        std::uint32_t alike = crew_ballot(set);
        if (!set) alike = ~alike;
        peers &= alike;
    }
    return present ? peers : 0;
}

/// Whether the caller is the first of its `peers`.
OPS_DEVICE bool leads(std::uint32_t peers) { return (peers & (0U - peers)) == 1U << crew_lane(); }

/// Gives the first of each set of peers their states, merged pairwise in lane order.
template <class M>
OPS_DEVICE typename M::State merge_peers(typename M::State state, std::uint32_t peers) {
    std::uint32_t later = peers & ~1U << crew_lane();
    if (ballot(later != 0) == 0) return state;
    int rank = count_bits(peers & ~later) - 1;
    do {
        const int next = (lane_index() & min_wave_size) + (later != 0 ? lowest_bit(later) : 0);
        const auto other = shuffle_from(state, next);
        if (later != 0) state = M::merge(state, other);
        later &= crew_ballot((rank & 1) == 0);  // the odd ones have now been taken in
        rank >>= 1;
    } while (ballot(later != 0) != 0);
    return state;
}

}  // namespace ops::detail
