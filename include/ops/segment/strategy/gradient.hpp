// The instance of the gradients that need a total of each segment.
#pragma once

#include <cstdint>

#include "ops/segment/kernel/gradient.hpp"
#include "ops/segment/problem.hpp"
#include "ops/segment/strategy/sorted.hpp"

namespace ops::detail {

template <class Rule, class T>
class SortedGradient {
    using Problem = SegmentGradientProblem;
    using M = DerivativeMonoid<Rule, T>;
    using Pass = SortedPass<M, T>;

  public:
    static Estimate estimate(const Problem& problem) { return Sorted<M, T>::estimate(problem); }

    static RuntimeError run(const Problem& problem, void* workspace, Stream stream) {
        return run_with(problem, make_derivative<Rule>({problem.extremum}), workspace, stream);
    }

    static RuntimeError run_with(const Problem& problem, const Rule& rule, void* workspace,
                                 Stream stream) {
        const SegmentLayout& layout = problem.layout;
        if (layout.ids.segments == 0 && !problem.offsets) {  // so every row is padding
            const RuntimeError error =
                ValidationKernel<SegmentIds>::start(layout.ids, problem.errors, stream);
            const Pass only{
                layout, {}, first_level(layout, 1), {}, nullptr, problem.errors.reporter(), stream};
            return error ? error : start(problem, rule, only, false);
        }
        return Sorted<M, T>::with_first_pass(
            problem, SortedOutput::in_place, workspace, stream, [&](const Pass& pass) {
                RuntimeError error = start(problem, rule, pass, false);
                if constexpr (Rule::reads_x) {
                    if (!error) error = pass.reduce_all_partials();
                    if (!error) error = start(problem, rule, pass, true);
                }
                return error;
            });
    }

  private:
    static RuntimeError start(const Problem& problem, const Rule& rule, const Pass& pass,
                              bool finishes) {
        const bool in_vectors =
            pass.layout.moves_in(vector_bytes) && problem.dx.moves_in_vectors(Vector<T>::size);
        return in_vectors ? start_in<Vector<T>>(problem, rule, pass, finishes)
                          : start_in<Scalar<T>>(problem, rule, pass, finishes);
    }

    template <class Unit>
    static RuntimeError start_in(const Problem& problem, const Rule& rule, const Pass& pass,
                                 bool finishes) {
        using Kernel = SegmentGradientKernel<Rule, T, Unit>;
        constexpr int items = Kernel::Reduce::columns;
        const SegmentThreadMap map = SegmentThreadMap::covering(pass.layout.width(), items);
        const std::int64_t column_tiles = map.column_tiles(pass.layout.width(), items);
        const Kernel kernel{
            pass.layout,           problem.dx, pass.order,    pass.level, map,
            Divisor(column_tiles), finishes,   pass.partials, rule,       pass.reporter};
        return launch(kernel,
                      static_cast<std::uint32_t>(map.row_tiles(kernel.tasks()) * column_tiles),
                      pass.stream);
    }
};

}  // namespace ops::detail
