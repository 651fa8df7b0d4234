// The instance list of the diagonal functions: that of the map engine, once for each element size.
#pragma once

#include <bit>
#include <cstdint>
#include <tuple>

#include "ops/core/map.hpp"
#include "ops/diagonal/device_diagonal.hpp"
#include "ops/diagonal/programs.hpp"

namespace ops::detail {

template <unsigned ElementSize>
struct DiagonalMapping {
    using Element = std::tuple_element_t<std::countr_zero(ElementSize),
                                         std::tuple<std::int8_t, half, std::int32_t, std::int64_t>>;
    using Problem = DiagonalProblem;

    template <class Start>
    static RuntimeError with_program(const Problem& problem, const Start& start) {
        return problem.band ? start(BuildProgram<Element>(problem.input, *problem.band))
                            : start(CopyProgram<Element>(problem.input));
    }
};

template <int ElementSize, bool Forward>
struct InstanceList<Diagonal<ElementSize, Forward>> : MapInstances<DiagonalMapping<ElementSize>> {};

}  // namespace ops::detail
