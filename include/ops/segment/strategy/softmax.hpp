// The segment softmax and its gradient: a reduction leaves a state for each segment and column in
// the workspace, unrounded, and the map engine works each element out from its own.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "ops/core/map.hpp"
#include "ops/reduce/log_add_exp.hpp"
#include "ops/segment/softmax_problem.hpp"
#include "ops/segment/strategy/expand.hpp"
#include "ops/segment/strategy/sorted.hpp"

namespace ops::detail {

template <class Value>
struct SoftmaxFormula {
    using M = reduce::Monoid<reduce::LogAddExp, Value>;
    static constexpr bool has_dy = false;

    /// The product with 0 makes NaN of a whole segment that holds +inf.
    OPS_DEVICE static Value of(Value x, Value /*dy*/, typename M::State all) {
        const Value share = fast_exp(x - all.max) * reciprocal(0 * all.max + 1 + all.tail);
        return x == lowest<Value> ? 0 : share;
    }
};

template <class Value>
struct SoftmaxGradientFormula {
    using M = reduce::Monoid<reduce::Add, Value>;
    static constexpr bool has_dy = true;

    OPS_DEVICE static Value of(Value y, Value dy, Value sum_of_products) {
        return y * (dy - sum_of_products);
    }
};

/// A program of the map engine. The elements of a vector share their id, and it leaves the
/// cache first, which keeps the states there.
template <class T, class Formula>
struct SegmentSoftmaxProgram {
    using Element = T;
    static constexpr bool streams = true;
    using State = typename Formula::M::State;

    const T* data;
    const T* dy;
    const State* states;
    std::int64_t width;
    IdMemory ids;
    Locator<SoftmaxProblem::operands> places;

    template <class Unit>
    struct Operands {
        Unit x, dy;
        std::int64_t id, column;
    };

    template <class Unit>
    OPS_DEVICE Operands<Unit> read(std::int64_t place) const {
        const auto offsets = places.at(place).offsets;
        return {Unit::load_once(data + offsets[SoftmaxProblem::of_data]),
                Formula::has_dy ? Unit::load_once(dy + offsets[SoftmaxProblem::of_dy]) : Unit{},
                ids.at_offset(offsets[SoftmaxProblem::of_ids]), offsets[SoftmaxProblem::of_states]};
    }

    template <class Unit>
    OPS_DEVICE Unit apply(const Operands<Unit>& unit, std::int64_t /*place*/) const {
        if (!ids.keeps(unit.id)) return {};
        const auto own = *reinterpret_cast<const UnitStates<State, Unit::size>*>(
            states + (unit.id * width + unit.column));
        return Unit::generate(
            [&](int i) { return Formula::of(unit.x.get(i), unit.dy.get(i), own.all[i]); });
    }
};

template <class T, class Formula, class Reduction = Sorted<typename Formula::M, T, Formula::has_dy>>
class Softmax {
    using State = typename Formula::M::State;
    using Program = SegmentSoftmaxProgram<T, Formula>;

  public:
    static Estimate estimate(const SoftmaxProblem& problem) {
        Estimate estimate = Reduction::estimate(problem);
        const SegmentLayout& layout = problem.layout;
        const auto terms = static_cast<double>(layout.elements(by_id));
        estimate.work.add(
            with_rows(work_on("segment.softmax", terms, 4), layout, unit_bytes(layout), true));
        estimate.workspace_bytes =
            state_bytes(problem.layout) +
            std::max(estimate.workspace_bytes, ExpandedIds<>::bytes(problem.offsets));
        return estimate;
    }

    static RuntimeError run(const SoftmaxProblem& problem, void* workspace, Stream stream) {
        const SegmentLayout& layout = problem.layout;
        void* rest = static_cast<std::byte*>(workspace) + state_bytes(layout);
        SegmentIds ids = layout.ids;
        RuntimeError error = ids.segments > 0
                                 ? reduce(problem, workspace, rest, stream)
                                 : ValidationKernel<SegmentIds>::start(ids, problem.errors, stream);
        if (!error) error = ExpandedIds<>::make(problem.offsets, ids, problem.errors, rest, stream);
        if (error) return error;
        const Program program{static_cast<const T*>(layout.data[by_id]),
                              static_cast<const T*>(problem.dy.data),
                              static_cast<const State*>(workspace),
                              layout.width(),
                              ids,
                              Locator(problem.places)};
        return maps_vectors(problem)
                   ? MapKernel<Program, Vector<T>, 1>::start(program, problem.output, stream)
                   : MapKernel<Program, Scalar<T>, 4>::start(program, problem.output, stream);
    }

  private:
    static std::size_t state_bytes(const SegmentLayout& layout) {
        return padded(static_cast<std::size_t>(layout.elements(by_segment)) * sizeof(State));
    }

    static RuntimeError reduce(const SoftmaxProblem& problem, void* states, void* workspace,
                               Stream stream) {
        SegmentProblem totals = problem;
        totals.layout.data[by_segment] = states;
        if constexpr (Formula::has_dy) {
            return Reduction::run_with(
                totals, SortedOutput::states, workspace, stream,
                [&](const auto& pass) { return pass.reduce_scaled_rows(problem.dy, nullptr); });
        } else {
            return Reduction::run_to_states(totals, workspace, stream);
        }
    }

    static bool maps_vectors(const SoftmaxProblem& problem) {
        constexpr int width = Vector<T>::size;
        const auto& places = problem.places;
        const auto is_whole = [&](int operand, const void* first) {
            return places.is_made_of_vectors(width, operand) && is_aligned(first);
        };
        return problem.output.is_made_of_vectors(width) && problem.output.is_aligned() &&
               places.batch[0].stride[SoftmaxProblem::of_ids] == 0 &&
               is_whole(SoftmaxProblem::of_states, nullptr) &&
               is_whole(SoftmaxProblem::of_data, problem.layout.data[by_id]) &&
               is_whole(SoftmaxProblem::of_dy, problem.dy.data);
    }
};

}  // namespace ops::detail
