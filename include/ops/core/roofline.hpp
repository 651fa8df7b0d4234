#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace ops::detail {

/// About how many microseconds an H100 takes to issue `instructions`, counted per thread, and to
/// move `bytes`, if its longest chain of waits takes `waiting`. This is a roofline with a soft
/// corner: the largest of the three decides, and one that comes close to it adds a little.
inline double roofline_time(double instructions, double bytes, double waiting) {
    const auto fourth = [](double time) { return (time * time) * (time * time); };
    return std::sqrt(
        std::sqrt(fourth(instructions / 26e6) + fourth(bytes / 3e6) + fourth(waiting)));
}

/// Of an H100.
inline constexpr int multiprocessors = 132;

/// How much that every multiprocessor reads stays in its cache, each half of which keeps a copy.
inline constexpr std::int64_t gather_cache_bytes = 25 << 20;

/// How much longer `blocks` take than their share of the GPU, because some multiprocessors have one
/// more than others, or none.
inline double imbalance(std::int64_t blocks) {
    const std::int64_t slots = (blocks / multiprocessors + 1) * multiprocessors;
    return static_cast<double>(slots) / static_cast<double>(blocks + 1);
}

/// The share of their time that `bytes` of traffic take, which is less if they stay in the cache.
inline double cache_factor(double bytes) { return std::clamp(bytes / 48e6, 0.5, 1.0); }

}  // namespace ops::detail
