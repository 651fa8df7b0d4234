// Match-any aggregation within a logical warp of 32 lanes. That is a wave or half of one, so the
// order of a reduction is the same at either wave size. Every lane of the wave must make each call.
#pragma once

#include <cstdint>

#include "ops/backend/device.hpp"
#include "ops/backend/math.hpp"

namespace ops::detail {

/// The ballot of the caller's logical warp.
OPS_DEVICE std::uint32_t warp_ballot(bool vote) {
    return static_cast<std::uint32_t>(ballot(vote) >> (lane_index() & min_wave_size));
}

/// The caller's logical warp in its block, and its lane in that.
OPS_DEVICE int logical_warp_index() { return thread_index() / min_wave_size; }
OPS_DEVICE int warp_lane() { return thread_index() & (min_wave_size - 1); }

/// How many lanes of `mask` are below the caller.
OPS_DEVICE int warp_rank(std::uint32_t mask) { return count_bits(mask & ~(~0U << warp_lane())); }

/// The match mask: the lanes that are `present` and share the low `Bits` bits of the caller's
/// `key`, or 0 if it is absent itself. One ballot for each bit.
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

/// The same where few lanes share their keys, in one ballot for each key that is shared. `repeats`
/// has a lane of each such key.
OPS_DEVICE std::uint32_t match_repeats(int key, bool present, std::uint32_t repeats) {
    std::uint32_t mask = present ? 1U << warp_lane() : 0;
    do {
        const int lane = (lane_index() & min_wave_size) + (repeats != 0 ? lowest_bit(repeats) : 0);
        const bool is_alike = shuffle_from(key, lane) == key && present;
        const std::uint32_t alike = warp_ballot(is_alike);
        if (is_alike) mask = alike;
        repeats &= ~alike;
    } while (ballot(repeats != 0) != 0);
    return mask;
}

/// Whether the caller is the lowest lane of its match mask.
OPS_DEVICE bool is_leader(std::uint32_t mask) { return (mask & (0U - mask)) == 1U << warp_lane(); }

/// Tree-reduces the states of each match mask, in lane order, into its leader.
template <class M>
OPS_DEVICE typename M::State reduce_matches(typename M::State state, std::uint32_t mask) {
    std::uint32_t later = mask & ~1U << warp_lane();
    if (ballot(later != 0) == 0) return state;
    int rank = count_bits(mask & ~later) - 1;
    do {
        const int next = (lane_index() & min_wave_size) + (later != 0 ? lowest_bit(later) : 0);
        const auto other = shuffle_from(state, next);
        if (later != 0) state = M::merge(state, other);
        later &= warp_ballot((rank & 1) == 0);  // the odd ranks are now merged
        rank >>= 1;
    } while (ballot(later != 0) != 0);
    return state;
}

}  // namespace ops::detail
