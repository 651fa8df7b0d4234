// The gradients of a weight and a bias. Each thread of `RowKernel` adds up its own steps over the
// rows that it meets, and the reduce engine combines those partial sums in a fixed order.
#pragma once

#include <cstdint>

#include "ops/rowwise/program.hpp"

namespace ops::detail {

/// For `combine_parts`. Its lines are [tile][item][thread], some of which hold no step.
template <class T, int Count>
struct ColumnSums {
    using Global = Sums<accumulator_t<T>, Count>;

    SpanMap map;
    Array<void*, 2> data;
    Array<int, 2> element_size;
    Array<std::int64_t, 2> stride;

    ColumnSums(const RowProblem& problem, const SpanMap& steps) : map(steps) {
        for (int k = 0; k < 2; ++k) {
            const int operand = of_dweight + k;
            data[k] = problem.lines.data[operand];
            element_size[k] = problem.lines.element_size[operand];
            stride[k] = problem.lines.step.stride[operand];
        }
    }

    OPS_DEVICE void finish(std::int64_t column, typename Global::State sums) const {
        const int per_tile = map.items * map.threads();
        const auto in_tile = static_cast<int>(column % per_tile);
        const std::int64_t step =
            map.step_of(column / per_tile, in_tile % map.threads(), in_tile / map.threads());
        if (step < 0) return;
        OPS_UNROLL
        for (int k = 0; k < Count; ++k) {
            store_value<T>(data[k], element_size[k], step * stride[k], sums[k]);
        }
    }
};

}  // namespace ops::detail
