// The terms of a problem, for the kernels that go from the rows to their segments.
#pragma once

#include <string_view>
#include <type_traits>

#include "ops/segment/edge_problem.hpp"
#include "ops/segment/kernel/runs.hpp"

namespace ops::detail {

/// Which of two rows of the policy is that of a kernel that reads them.
template <class Problem>
std::string_view plain_or_gathered(std::string_view plain, std::string_view gathered) {
    return std::is_base_of_v<EdgeSumProblem, Problem> ? gathered : plain;
}

template <class T>
RunReader<T, PlainRows> reader_of(const SegmentProblem& problem) {
    return {problem.layout, {}, problem.errors.reporter()};
}

template <class T>
RunReader<T, ScaledRows<T, Scalar<T>>> reader_of(const EdgeSumProblem& problem) {
    return {problem.layout, {problem.weight, true, problem.sources}, problem.errors.reporter()};
}

}  // namespace ops::detail
