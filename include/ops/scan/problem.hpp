#pragma once

#include "ops/core/instance.hpp"
#include "ops/core/lines.hpp"

namespace ops {

/// What a scan does. It runs along `dim`, which counts from the end if negative. An `exclusive`
/// output leaves out its own input, so the first is the identity. `reverse` runs from the last
/// element to the first.
struct ScanOptions {
    int dim = 0;
    bool exclusive = false;
    bool reverse = false;
};

namespace detail {

/// A scan over `N` tensors. To the engine, `reverse` is only a negative stride.
template <int N>
struct ScanProblem {
    static constexpr int operands = N;
    Lines<N> lines;
    bool exclusive;
    bool reverse;
};

/// Checks and folds the tensors of a scan, of which the first is an input.
template <int N>
Described<ScanProblem<N>> describe_scan(const Operand (&operands)[N], ops_dtype dtype,
                                        ScanOptions options) {
    Described<ScanProblem<N>> described{check_alike(operands, dtype)};
    if (described.layouts.ok()) described.layouts = wrap_dim(options.dim, operands[0]);
    described.empty = is_empty(operands[0].tensor.lengths);
    if (!described.layouts.ok() || described.empty) return described;

    described.addresses = check_addresses(operands);
    described.tensors.assign(operands, operands + N);
    described.repeatable =
        operands[1].role != Role::in_place || operands[1].tensor.data != operands[0].tensor.data;
    described.problem = {fold_lines(operands, options.dim), options.exclusive, options.reverse};
    if (options.reverse) reverse_steps(described.problem.lines);
    return described;
}

}  // namespace detail
}  // namespace ops
