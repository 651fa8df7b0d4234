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
    const double millions = 1e-6 * static_cast<double>(problem.output.places.count);
    const auto gap = static_cast<double>(std::abs(problem.input.stride()) * size);
    const double scattered = std::min(gap / 32, 1.0);
    if (grain == MapGrain::element) return 1.2 + (3.5 + 8.0 * scattered) * millions;
    if (grain == MapGrain::elements) return 1.6 + (1.7 + 9.0 * scattered) * millions;
    return 1.4 + 0.3 * scattered + (0.5 * size + 11.0 * scattered) * millions;
}

/// A vector is searched once for each row that it touches.
inline double building_microseconds(const DiagonalProblem& problem, MapGrain grain, int size) {
    const auto count = static_cast<double>(problem.output.places.count);
    if (grain == MapGrain::element) return 1.5 + 5.0e-6 * count;
    if (grain == MapGrain::elements) return 1.9 + 2.8e-6 * count;
    const double width = static_cast<double>(vector_bytes) / size;
    const auto row = static_cast<double>(problem.band->places.batch[0].length);
    const double again =
        std::fmod(row, width) == 0 ? 0 : std::min(width / row * 16.0, 1 + width / row);
    const double bytes = count * size;
    return 2.2 + 0.7 * again +
           pace(count / width * (70.0 + 70.0 * again), 0.92 * bytes * cache_factor(bytes), 0);
}

/// An element of a diagonal brings its whole sector back from memory, unless that is in the cache.
inline double clearing_microseconds(const DiagonalProblem& problem, int size) {
    const auto bytes = static_cast<double>(problem.output.places.count * size);
    const auto elements = static_cast<double>(problem.input.places.count);
    const double revisited = std::min(64.0 * elements, 2.0 * bytes) * std::min(bytes / 5e7, 1.0);
    return 2.5 + (0.92 * bytes * cache_factor(bytes) + revisited) / 3e6 + 6e-6 * elements;
}

}  // namespace ops::detail
