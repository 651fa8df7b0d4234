// The instance list of the diagonal functions: that of the map engine and two more, for each
// element size.
#pragma once

#include <bit>
#include <cstdint>
#include <tuple>

#include "ops/core/map.hpp"
#include "ops/diagonal/cost.hpp"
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

    static Work work(const Problem& problem, MapItems items) {
        constexpr MapNames copying{"copy.element", "copy.elements", "copy.vectors"};
        constexpr MapNames building{"build.element", "build.elements", "build.vectors"};
        Work work = map_work<Element>(
            problem.band ? building : copying, items, problem.output,
            problem.band ? BuildProgram<Element>::vectors : CopyProgram<Element>::vectors);
        if (problem.band) {
            count_building(work, *problem.band, ElementSize);
        } else if (problem.input.stride() != 1) {
            count_gathering(work, problem.input,
                            items == MapItems::vectors ? Vector<Element>::size : 1);
        }
        return work;
    }
};

/// Builds matrices in two launches: zeros, and then the diagonals. Each is simple, so this is the
/// faster way while the matrices stay in the cache.
template <class Element>
struct ClearThenCopy {
    static Estimate estimate(const DiagonalProblem& problem) {
        if (!problem.band) return {"it only builds matrices"};
        if (!problem.output.is_made_of_vectors(Vector<Element>::size)) {
            return {"the output is not made of whole vectors"};
        }
        return {nullptr, 0, clearing_work(problem, sizeof(Element))};
    }

    static RuntimeError run(const DiagonalProblem& problem, void* /*workspace*/, Stream stream) {
        using Zero = CopyProgram<Element, ZeroReader>;
        using Copy = CopyProgram<Element>;
        const Traversal& output = problem.output;
        const RuntimeError error =
            output.is_aligned() ? MapKernel<Zero, Vector<Element>, 2>::start({}, output, stream)
                                : MapKernel<Zero, Scalar<Element>, 4>::start({}, output, stream);
        if (error || !problem.band || problem.input.places.count == 0) return error;
        return MapKernel<Copy, Scalar<Element>, 1>::start(Copy(problem.input),
                                                          problem.band->diagonals, stream);
    }
};

/// Builds dense matrices, a vector for each thread.
template <class Element>
struct WalkDiagonals {
    static Estimate estimate(const DiagonalProblem& problem) {
        if (!DiagonalWalk::of(problem)) {
            return {"it only builds dense matrices that lie end to end, of under 2^29 elements"};
        }
        return {nullptr, 0, walking_work<Element>(problem)};
    }

    static RuntimeError run(const DiagonalProblem& problem, void* /*workspace*/, Stream stream) {
        using Program = WalkProgram<Element>;
        const Traversal& output = problem.output;
        const Program program(problem.input, DiagonalWalk::of(problem).value_or(DiagonalWalk{}));
        return output.is_aligned()
                   ? MapKernel<Program, Vector<Element>, 1>::start(program, output, stream)
                   : MapKernel<Program, Scalar<Element>, 4>::start(program, output, stream);
    }
};

template <int ElementSize, bool Forward>
struct InstanceList<Diagonal<ElementSize, Forward>> {
    using Mapping = DiagonalMapping<ElementSize>;
    using Clearing = ClearThenCopy<typename Mapping::Element>;
    using Walking = WalkDiagonals<typename Mapping::Element>;
    static constexpr auto all = with_instances(
        MapInstances<Mapping>::all,
        Instance<DiagonalProblem>{"two_passes", &Clearing::estimate, &Clearing::run},
        Instance<DiagonalProblem>{"dense_matrices", &Walking::estimate, &Walking::run});
};

}  // namespace ops::detail
