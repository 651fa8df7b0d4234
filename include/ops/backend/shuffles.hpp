// The shuffles of scans and reductions. Every lane of the wave must make each call.
//
// What they leave unspecified, or know when they are compiled, spares AMD most of the instructions
// of a plain shuffle. The other backends use the plain ones.
#pragma once

#include "ops/backend/device.hpp"

namespace ops::detail {

/// Whether a fixed pattern at a constant distance costs less than other shuffles. The host backend
/// tests the code that is written for that.
inline constexpr bool has_fixed_shuffles = backend != Backend::cuda;

#if !defined(__HIP_DEVICE_COMPILE__)

/// `shuffle_up`, but unspecified on a lane that has none so far below.
template <class T>
OPS_DEVICE T shuffle_up_unclamped(T value, int distance) {
    return shuffle_up(value, distance);
}

/// The same for `shuffle_down`.
template <class T>
OPS_DEVICE T shuffle_down_unclamped(T value, int distance) {
    return shuffle_down(value, distance);
}

/// `shuffle_down` by a power of two, but unspecified on lanes that are no multiple of twice that.
template <class T>
OPS_DEVICE T shuffle_down_tree(T value, int distance) {
    return shuffle_down(value, distance);
}

/// The value of the lane whose index differs in `bit`, a power of two below `min_wave_size`.
template <class T>
OPS_DEVICE T shuffle_xor(T value, int bit) {
    return shuffle_from(value, lane_index() ^ bit);
}

#else

template <class T>
OPS_DEVICE T shuffle_up_unclamped(T value, int distance) {
    return shuffle_words(
        value, [=](int word) { return permute::shifted(word, thread_index(), -distance); });
}

template <class T>
OPS_DEVICE T shuffle_down_unclamped(T value, int distance) {
    return shuffle_words(
        value, [=](int word) { return permute::shifted(word, thread_index(), distance); });
}

template <class T>
OPS_DEVICE T shuffle_down_tree(T value, int distance) {
    return shuffle_words(value, [=](int word) { return permute::down_tree(word, distance); });
}

template <class T>
OPS_DEVICE T shuffle_xor(T value, int bit) {
    return shuffle_words(value, [=](int word) { return permute::butterfly(word, bit); });
}

#endif

}  // namespace ops::detail
