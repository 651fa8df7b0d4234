#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "ops/core/lines.hpp"

namespace ops::detail {

/// About how many elements of an operand lie side by side in memory, among `steps` consecutive
/// steps of `count` consecutive lines. Small gaps do not end a stripe, but thin it.
template <int N>
double stripe_of(const Lines<N>& lines, int operand, std::int64_t count, std::int64_t steps) {
    struct Span {
        double length, stride;
    };
    Array<Span, 4> spans{};
    int size = 0;
    const auto add = [&](double length, std::int64_t stride) {
        if (length > 1 && stride != 0) {
            spans[size++] = {length, static_cast<double>(std::abs(stride))};
        }
    };
    add(static_cast<double>(std::min(steps, lines.step.length)), lines.step.stride[operand]);
    auto left = static_cast<double>(count);
    for (int dim = 0; dim < std::min(lines.rank, 3) && left > 1; ++dim) {
        const auto length = static_cast<double>(lines.batch[dim].length);
        add(std::min(left, length), lines.batch[dim].stride[operand]);
        left /= length;
    }

    double elements = 1;
    double extent = 1;
    for (int round = 0; round < size; ++round) {
        Span& next = *std::min_element(spans.items, spans.items + size,
                                       [](Span a, Span b) { return a.stride < b.stride; });
        if (next.stride > 2 * extent + 6) break;
        elements *= next.length;
        extent = std::max(extent, next.stride * next.length);
        next.stride = 1e30;
    }
    return std::max(std::min(elements, elements * elements / extent), 1.0);
}

}  // namespace ops::detail
