// The gradient of a broadcast gate: a sum of the reduce engine, over terms db_t · h_{t-1} that are
// worked out as they are read.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "ops/core/locator.hpp"
#include "ops/reduce/instances.hpp"
#include "ops/scan/carried.hpp"
#include "ops/scan/recurrence_problem.hpp"

namespace ops::detail {

/// An input of the reduce engine. A vector along the steps has its earlier h in its own aligned
/// vector of h, but for one element.
template <class T>
class GateTerms {
    using Problem = GateSumProblem;
    using Value = accumulator_t<T>;

  public:
    using Element = T;
    using Cursor = std::int64_t;

    template <class Unit>
    struct Operands {
        Unit db, h;
        Scalar<T> beside;      // the element of h next to that vector
        std::int64_t initial;  // the offset of element 0's line
        int starts;            // the element that is its line's first step, or all if it is -1
    };

    explicit GateTerms(const Problem& problem)
        : db_(static_cast<const T*>(problem.db)),
          h_(static_cast<const T*>(problem.h)),
          initial_(problem.initial),
          first_step_(problem.first_step),
          back_(problem.back),
          places_(problem.places) {}

    static constexpr int in_flight(int wanted) { return wanted / 2; }

    OPS_HOST_DEVICE static Cursor at(std::int64_t place) { return place; }

    OPS_HOST_DEVICE static std::uintptr_t position(Cursor place) {
        return static_cast<std::uintptr_t>(place);
    }

    template <class Unit>
    OPS_DEVICE Operands<Unit> read(Cursor place) const {
        const auto offsets = places_.at(place).offsets;
        const T* h = h_ + offsets[Problem::of_h];
        Operands<Unit> unit{Unit::load(db_ + offsets[Problem::of_db]),
                            {},
                            {},
                            offsets[Problem::of_initial],
                            Unit::size};
        if (is_along<Unit>()) {
            const int edge = back_ < 0 ? 0 : Unit::size - 1;
            unit.h = Unit::load(h);
            if (offsets[Problem::of_step] + edge == first_step_) {
                unit.starts = edge;
            } else {
                unit.beside = Scalar<T>::load(h + edge + back_);
            }
        } else if (offsets[Problem::of_step] == first_step_) {
            unit.starts = -1;
        } else {
            unit.h = Unit::load(h + back_);
        }
        return unit;
    }

    template <class Unit>
    OPS_DEVICE Value value(const Operands<Unit>& unit, int i) const {
        constexpr int last = Unit::size - 1;
        Value earlier = unit.h.get(i);
        if (is_along<Unit>()) {
            const Value below = i > 0 ? unit.h.get(i > 0 ? i - 1 : 0) : unit.beside.value();
            const Value above = i < last ? unit.h.get(i < last ? i + 1 : i) : unit.beside.value();
            earlier = back_ < 0 ? below : above;
        }
        if (initial_.given && (unit.starts == i || unit.starts < 0)) [[unlikely]] {
            const std::int64_t line = unit.initial + i * places_.step(Problem::of_initial);
            earlier = static_cast<Value>(LineState<T>{initial_, line}.get());
        }
        return unit.db.get(i) * earlier;
    }

  private:
    template <class Unit>
    OPS_DEVICE bool is_along() const {
        return Unit::size > 1 && places_.step(Problem::of_step) != 0;
    }

    const T *db_, *h_;
    StateTensor initial_;
    std::int64_t first_step_, back_;
    Locator<Problem::operands> places_;
};

/// Feeds a sum with those terms.
template <class T>
struct FromGateTerms {
    using Problem = GateSumProblem;

    static Footprint footprint(const Problem& /*problem*/) {
        Footprint footprint = footprint_of<Summing<T>>;
        footprint.tensors = 2;
        return footprint;
    }

    static bool has_vectors(const Problem& problem) {
        return problem.places.is_made_of_vectors(Vector<T>::size, Problem::of_db) &&
               problem.places.is_made_of_vectors(Vector<T>::size, Problem::of_h);
    }

    static RuntimeError read(const Problem& problem, const FirstPass<Summing<T>>& pass) {
        const GateTerms<T> terms(problem);
        if (pass.plan.reading == Reading::elements || !is_aligned(problem.db) ||
            !is_aligned(problem.h)) {
            return pass.in_elements(terms);
        }
        return pass.plan.reading == Reading::rows ? pass.in_rows(terms) : pass.in_columns(terms);
    }
};

/// Reads elements, since vectors of terms need aligned tensors.
inline ReducePlan plan_invariant_terms(const ReduceLayout& layout, const Footprint& /*footprint*/) {
    return plan_as_if_alone(layout, default_loads(Reading::elements), 1, block_threads, true);
}

/// The one of its plans that suits a problem. Only sums along each line can be `invariant`.
template <class T>
Pick<GateSumProblem> pick_gate_sum(const GateSumProblem& problem, bool invariant) {
    using Strategy = ReduceStrategy<Summing<T>, FromGateTerms<T>>;
    static constexpr auto by_line = reduce_instance<Strategy, plan_invariant_terms>("invariant");
    if (invariant && has_contiguous_lines(problem.layout)) {
        return {{}, &by_line, by_line.estimate(problem)};
    }
    static constexpr std::array all{
        reduce_instance<Strategy, plan_elements>("strided"),
        reduce_instance<Strategy, plan_rows<block_threads, true>>("split_rows"),
        reduce_instance<Strategy, plan_columns<true>>("split_columns")};
    const std::span usable(all.data(), FromGateTerms<T>::has_vectors(problem) ? all.size() : 1);
    Described<GateSumProblem> described;
    described.problem = problem;
    return pick<GateSumProblem>(usable, described, {});
}

}  // namespace ops::detail
