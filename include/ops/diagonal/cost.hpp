// The work of the ways to move diagonals, by which the default instance is picked.
#pragma once

#include <algorithm>
#include <cmath>

#include "ops/core/map.hpp"
#include "ops/diagonal/problem.hpp"

namespace ops::detail {

/// A vector is searched once for each row that it touches.
inline void count_building(Work& work, const Band& band, int size) {
    const double width = static_cast<double>(vector_bytes) / size;
    const auto row = static_cast<double>(band.places.batch[0].length);
    work.thread.lookups = work.thread.vectors * width / row;
    work.thread.ends = std::fmod(row, width) == 0 ? 0 : work.thread.vectors;
}

/// An element of a diagonal costs a read-modify-write of its sector.
inline Work clearing_work(const DiagonalProblem& problem, int size) {
    const auto bytes = static_cast<double>(problem.output.places.count * size);
    const auto elements = static_cast<double>(problem.input.places.count);
    return {.kernel = "build.two_passes",
            .blocks = std::ceil(elements / 256),
            .thread{.rounds = 1},
            .traffic{.bytes = bytes, .partial_pieces = std::min(elements, bytes / sector_bytes)}};
}

/// Each vector takes the same instructions, whatever it holds.
template <class Element>
Work walking_work(const DiagonalProblem& problem) {
    Work work =
        map_work<Element>({"", "", "build.dense_matrices"}, MapItems::vectors, problem.output);
    work.traffic.loads = static_cast<double>(problem.input.places.count);
    return work;
}

}  // namespace ops::detail
