// Lanes of a wave that hold the same key. Every lane of the wave must make each call.
#pragma once

#include <cstdint>

#include "ops/backend/device.hpp"
#include "ops/backend/math.hpp"

namespace ops::detail {

/// The calling lane's bit of a ballot and those of its neighbours: a *crew* is 32 lanes, which is a
/// wave or half of one.
OPS_DEVICE std::uint32_t warp_ballot(bool vote) {
    return static_cast<std::uint32_t>(ballot(vote) >> (lane_index() & min_wave_size));
}

/// The calling lane's position in its crew.
OPS_DEVICE int warp_lane() { return thread_index() & (min_wave_size - 1); }

/// The lanes of the caller's crew that are `present` and share the low `Bits` bits of its `key`;
/// none if it is absent itself.
template <int Bits>
OPS_DEVICE std::uint32_t match_any(int key, bool present) {
    std::uint32_t mask = warp_ballot(present);
    OPS_UNROLL
    for (int bit = 0; bit < Bits; ++bit) {
        // In this form nvcc tests the bit once, and takes three instructions for it.
        const bool set = opaque(static_cast<std::uint32_t>(key & 1 << bit)) != 0;
        std::uint32_t alike = warp_ballot(set);
        if (!set) alike = ~alike;
        mask &= alike;
    }
    return present ? mask : 0;
}

/// Whether the caller is the first of its `mask`.
OPS_DEVICE bool is_leader(std::uint32_t mask) { return (mask & (0U - mask)) == 1U << warp_lane(); }

/// Gives the first of each set of peers their states, merged pairwise in lane order.
template <class M>
OPS_DEVICE typename M::State reduce_matches(typename M::State state, std::uint32_t mask) {
    std::uint32_t later = mask & ~1U << warp_lane();
    if (ballot(later != 0) == 0) return state;
    int rank = count_bits(mask & ~later) - 1;
    do {
        const int next = (lane_index() & min_wave_size) + (later != 0 ? lowest_bit(later) : 0);
        const auto other = shuffle_from(state, next);
        if (later != 0) state = M::merge(state, other);
        later &= warp_ballot((rank & 1) == 0);  // the odd ones have now been taken in
        rank >>= 1;
    } while (ballot(later != 0) != 0);
    return state;
}

}  // namespace ops::detail
