// Rough times of the ways to move diagonals, by which the default instance is picked. Only their
// order matters. The weights are fitted to H100 timings.
#pragma once

#include <algorithm>
#include <cmath>

#include "ops/core/map.hpp"
#include "ops/core/roofline.hpp"
#include "ops/diagonal/problem.hpp"

namespace ops::detail {

/// It leaves out the time of uncoalesced loads, which is the same for every `MapItems`.
inline double copy_cost(const DiagonalProblem& problem, MapItems items, int size) {
    const auto count = static_cast<double>(problem.output.places.count);
    if (items == MapItems::element) return 1.2 + 4.6e-6 * count;
    if (items == MapItems::elements) return 1.7 + 2.1e-6 * count;
    return (problem.input.stride() == 1 ? 1.5 : 1.64) + 3.5e-7 * size * count;
}

/// A vector is searched once for each row that it touches.
inline double build_cost(const Band& band, MapItems items, int size) {
    const auto count = static_cast<double>(band.places.count);
    if (items == MapItems::element) return 1.4 + 4.4e-6 * count;
    if (items == MapItems::elements) return 2.1 + 3e-6 * count;
    const double width = static_cast<double>(vector_bytes) / size;
    const auto row = static_cast<double>(band.places.batch[0].length);
    const double again =
        std::fmod(row, width) == 0 ? 0 : std::min(width / row * 39.0, 1 + width / row);
    const double bytes = count * size;
    return 2.3 + 0.55 * again +
           roofline_time(count / width * (110.0 + 52.0 * again),
                         0.879 * bytes * cache_factor(bytes), 0);
}

/// An element of a diagonal costs a read-modify-write of its sector, unless that is in the cache.
inline double clear_cost(const DiagonalProblem& problem, int size) {
    const auto bytes = static_cast<double>(problem.output.places.count * size);
    const auto elements = static_cast<double>(problem.input.places.count);
    const double revisited =
        std::min(120.0 * elements, 0.53 * bytes) * std::min(bytes / 1.2e8, 1.0);
    return 2.5 + (1.2 * bytes * cache_factor(bytes) + revisited) / 3e6 + 1e-5 * elements;
}

/// Each vector takes the same instructions, whatever it holds.
inline double walk_cost(const DiagonalProblem& problem, int size) {
    const auto count = static_cast<double>(problem.output.places.count);
    return 1.5 + count * std::max(8.5e-7, 3.45e-7 * size);
}

}  // namespace ops::detail
