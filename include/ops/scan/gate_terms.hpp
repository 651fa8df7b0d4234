// The terms db_t · h_{t-1} of a broadcast gate's gradient, worked out as they are read.
#pragma once

#include <cstdint>

#include "ops/core/locator.hpp"
#include "ops/scan/carrying.hpp"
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

  protected:
    template <class Unit>
    OPS_DEVICE bool is_along() const {
        return Unit::size > 1 && places_.step(Problem::of_step) != 0;
    }

    const T *db_, *h_;
    StateTensor initial_;
    std::int64_t first_step_, back_;
    Locator<Problem::operands> places_;
};

/// The sum of a call with offsets, whose scan has left its head flags in the workspace.
struct SegmentedGateSum : GateSumProblem {
    Offsets offsets;
    Boundaries boundaries;
    bool mirrored;  // the steps of that scan count from the end of the axis
};

/// The same with offsets. A segment's first step starts from its own state, and padding adds 0.
template <class T>
class SegmentedGateTerms : public GateTerms<T> {
    using Base = GateTerms<T>;
    using Value = accumulator_t<T>;

  public:
    template <class Unit>
    struct Operands {
        typename Base::template Operands<Unit> plain;
        std::int64_t step;              // of element 0
        std::uint32_t firsts, outside;  // a bit for each element
    };

    explicit SegmentedGateTerms(const SegmentedGateSum& problem)
        : Base(problem),
          states_(problem.initial),
          segment_stride_(problem.segment_stride),
          offsets_(problem.offsets),
          boundaries_(problem.boundaries),
          mirrored_(problem.mirrored) {
        this->initial_ = {};
    }

    /// A first step of the recurrence is a last one of the scan that made its gradient.
    template <class Unit>
    OPS_DEVICE Operands<Unit> read(std::int64_t place) const {
        const bool along = this->template is_along<Unit>();
        const int count = along ? Unit::size : 1;
        const std::int64_t step = this->places_.at(place).offsets[GateSumProblem::of_step];
        const std::int64_t lowest = mirrored_ ? offsets_.length - step - count : step;
        const auto words = boundaries_.load<Unit::size>(lowest);
        const auto by_element = [&](std::uint32_t bits) {
            if (!along) return has_bit(bits, 0) ? ~0U : 0U;
            return mirrored_ ? reverse_bits(bits) >> (32 - Unit::size) : bits;
        };
        return {Base::template read<Unit>(place), step, by_element(words.flags_from(lowest, 1)),
                by_element(~words.inside_from(lowest))};
    }

    template <class Unit>
    OPS_DEVICE Value value(const Operands<Unit>& unit, int i) const {
        if (!has_bit(unit.firsts | unit.outside, i)) [[likely]] {
            return Base::value(unit.plain, i);
        }
        if (has_bit(unit.outside, i)) return 0;
        if (!states_.given) return unit.plain.db.get(i) * 0;
        const auto& places = this->places_;
        const std::int64_t segment =
            offsets_.segment_of(unit.step + i * places.step(GateSumProblem::of_step));
        const std::int64_t line = unit.plain.initial + i * places.step(GateSumProblem::of_initial);
        return unit.plain.db.get(i) *
               static_cast<Value>(LineState<T>{states_, line + segment * segment_stride_}.get());
    }

  private:
    StateTensor states_;
    std::int64_t segment_stride_;
    Offsets offsets_;
    Boundaries boundaries_;
    bool mirrored_;
};

}  // namespace ops::detail
