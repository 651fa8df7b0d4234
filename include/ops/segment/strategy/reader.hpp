// The terms of a problem, for the kernels that go from the rows to their segments.
#pragma once

#include "ops/segment/edge_problem.hpp"
#include "ops/segment/kernel/runs.hpp"

namespace ops::detail {

template <class T>
RunReader<T, PlainRows> reader_of(const SegmentProblem& problem) {
    return {problem.layout, {}, problem.errors.reporter()};
}

template <class T>
RunReader<T, ScaledRows<T, Scalar<T>>> reader_of(const EdgeSumProblem& problem) {
    return {problem.layout, {problem.weight, true, problem.sources}, problem.errors.reporter()};
}

}  // namespace ops::detail
