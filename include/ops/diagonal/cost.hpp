// Rough times of the ways to move diagonals, by which the default instance is picked. Only their
// order matters. The weights are fitted to H100 timings.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "ops/core/map.hpp"
#include "ops/core/pace.hpp"
#include "ops/diagonal/problem.hpp"

namespace ops::detail {

/// Vectors gain little if their elements lie apart in the input.
inline double copying_microseconds(const DiagonalProblem& problem, MapGrain grain, int size) {
    const auto count = static_cast<double>(problem.output.places.count);
    const auto gap = static_cast<double>(std::abs(problem.input.stride()) * size);
    const double scattered = std::min(gap / 32, 1.0);
    const double fetching = 2.1e-6 * scattered * count;
    if (grain == MapGrain::element) return 1.2 + 1.9e-6 * count + fetching;
    if (grain == MapGrain::elements) return 1.7 + 4.4e-7 * count + fetching;
    return 1.5 + 0.11 * scattered + 3.5e-7 * size * count + fetching;
}

/// A vector is searched once for each row that it touches.
inline double building_microseconds(const DiagonalProblem& problem, MapGrain grain, int size) {
    const auto count = static_cast<double>(problem.output.places.count);
    if (grain == MapGrain::element) return 1.4 + 4.5e-6 * count;
    if (grain == MapGrain::elements) return 2.1 + 3.2e-6 * count;
    const double width = static_cast<double>(vector_bytes) / size;
    const auto row = static_cast<double>(problem.band->places.batch[0].length);
    const double again =
        std::fmod(row, width) == 0 ? 0 : std::min(width / row * 41.0, 1 + width / row);
    const double bytes = count * size;
    return 2.3 + 0.49 * again +
           pace(count / width * (110.0 + 48.0 * again), 0.881 * bytes * cache_factor(bytes), 0);
}

/// An element of a diagonal brings its whole sector back from memory, unless that is in the cache.
inline double clearing_microseconds(const DiagonalProblem& problem, int size) {
    const auto bytes = static_cast<double>(problem.output.places.count * size);
    const auto elements = static_cast<double>(problem.input.places.count);
    const double revisited = std::min(52.0 * elements, 1.07 * bytes) * std::min(bytes / 1e8, 1.0);
    return 2.5 + (1.2 * bytes * cache_factor(bytes) + revisited) / 3e6 + 9.1e-6 * elements;
}

}  // namespace ops::detail
