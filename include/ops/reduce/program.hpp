// A program is the arithmetic of a reduction. It knows nothing of layouts or of blocks:
//
//   Element                     what it reads
//   Local                       the monoid in which a block gathers its steps
//   add(state, value, step)     takes in one more; steps count from the start of the part
//   adds_batches                whether `add_batch(state, element, count)` is faster for a few
//   Global                      the monoid of `close(state, index_of)`, which outlives the block
//   finish(line, global)        writes the outputs of a line
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "ops/backend/device.hpp"
#include "ops/reduce/functors.hpp"
#include "ops/reduce/indexed.hpp"
#include "ops/reduce/mean.hpp"
#include "ops/reduce/problem.hpp"

namespace ops::detail {

/// Reduces elements of `X` in the type `Value`, with their index if `WithIndex`.
template <class X, class Value, class Functor, class Maps, bool WithIndex>
class ReduceProgram {
    using Plain = reduce::Monoid<Functor, Value>;

    template <class Index>
    using MonoidWith = std::conditional_t<WithIndex, FirstExtreme<Functor, Value, Index>, Plain>;

  public:
    using Element = X;
    using Problem = MappedProblem<Maps>;
    using Local = MonoidWith<int>;
    using Global = MonoidWith<std::int64_t>;

    /// Whether the states of a line's parts may be added up in memory.
    static constexpr bool adds_atomically = AddsAtomically<Functor, Value>;

    static constexpr bool adds_batches = AppendsBatches<Local>;

    static constexpr bool is_exact = WithIndex || std::is_integral_v<Value>;

    /// About how many it takes to add an element.
    static constexpr int instructions = sizeof(typename Local::State) > sizeof(Value) &&
                                                !adds_batches && !std::is_same_v<Functor, MeanSum>
                                            ? 8
                                            : 2;

    explicit ReduceProgram(const Problem& problem)
        : outputs_(problem.outputs),
          maps_(*problem.maps),
          alpha_(factor(problem.alpha)),
          beta_(factor(problem.beta)),
          count_(static_cast<Value>(problem.layout.steps.count)),
          averages_(problem.averages),
          wide_(problem.wide) {}

    template <class T>
    OPS_DEVICE typename Local::State add(typename Local::State state, T element, int step) const {
        const Value value = maps_.before(static_cast<Value>(element));
        if constexpr (WithIndex) {
            return Local::append(state, value, step);
        } else {
            return Local::append(state, value);
        }
    }

    /// Takes in `element(i)` for each i below `count`, which is at least 1.
    template <int Size, class Elements>
    OPS_DEVICE typename Local::State add_batch(typename Local::State state, const Elements& element,
                                               int count = Size) const {
        const auto value = [&](int i) -> Value {
            return maps_.before(static_cast<Value>(element(i)));
        };
        return Local::append_batch(state, generate_array<Size>(value), count);
    }

    template <class IndexOf>
    OPS_DEVICE static typename Global::State close(typename Local::State state,
                                                   const IndexOf& index_of) {
        if constexpr (WithIndex) {
            return {state.value, state.index == Local::none ? Global::none : index_of(state.index)};
        } else {
            return state;
        }
    }

    template <class Line>
    OPS_DEVICE void finish(Line line, typename Global::State state) const {
        if constexpr (WithIndex) {
            *at<std::int64_t>(outputs_.indices, 1, line) =
                state.index == Global::none ? 0 : state.index;
            if (outputs_.values == nullptr) return;
        }
        write(line, lowered(state));
    }

    /// Maps and scales a result, and blends it into the output.
    template <class Line>
    OPS_DEVICE void write(Line line, Value result) const {
        if (std::is_same_v<X, Value> || wide_) {
            blend(at<Value>(outputs_.values, 0, line), mapped(result));
        } else {
            blend(at<X>(outputs_.values, 0, line), mapped(result));
        }
    }

    /// Whether the output itself can gather the parts, because each adds a share of its own to it.
    static bool adds_in_place(const Problem& problem) {
        constexpr bool is_linear = std::is_same_v<decltype(Maps::after), map::PassThrough> &&
                                   (!reduce::StatefulFunctor<Functor, Value> ||
                                    is_any_of<Functor, reduce::AbsAdd, reduce::SquaredAdd>);
        return is_linear && problem.wide && std::isfinite(factor(problem.alpha));
    }

    /// Where a part's `scaled` state is then added.
    OPS_DEVICE Value* output(int line) const { return at<Value>(outputs_.values, 0, line); }

    OPS_DEVICE Value scaled(typename Global::State state) const { return mapped(lowered(state)); }

    OPS_DEVICE auto preload(auto load) const {
        return load(outputs_.values, outputs_.places.rank, outputs_.places.batch[0].stride[0],
                    alpha_, beta_, count_, averages_, wide_);
    }

  private:
    OPS_DEVICE Value mapped(Value result) const {
        result = maps_.after(result);
        reduce::Mul{}(result, alpha_);
        return result;
    }

    static Value factor(double given) {
        using Exact = std::conditional_t<std::is_integral_v<Value>, std::int64_t, double>;
        return static_cast<Value>(static_cast<Exact>(given));
    }

    OPS_DEVICE Value lowered(typename Global::State state) const {
        if constexpr (std::is_same_v<Functor, MeanSum>) {
            return MeanSum::Lower(state, count_);
        } else if constexpr (std::is_floating_point_v<Value> &&
                             std::is_same_v<Functor, reduce::Add>) {
            return averages_ ? state / count_ : state;
        } else if constexpr (std::is_integral_v<X> && std::is_same_v<Functor, reduce::AMax>) {
            const Value result = Global::lower(state);
            return wide_ || result < highest<X> ? result : highest<X>;
        } else {
            return Global::lower(state);
        }
    }

    template <class T, class Line>
    OPS_DEVICE T* at(void* tensor, int operand, Line line) const {
        return static_cast<T*>(tensor) + outputs_.places.offset(operand, line);
    }

    template <class T>
    OPS_DEVICE void blend(T* output, Value result) const {
        if (beta_ != 0) {
            auto prior = convert<Value>(*output);
            reduce::Mul{}(prior, beta_);
            reduce::Add{}(result, prior);
        }
        *output = convert<T>(result);
    }

    ReduceOutputs outputs_;
    Maps maps_;
    Value alpha_, beta_, count_;
    bool averages_, wide_;
};

/// Whether a program's results have the same bits in whatever order it takes the steps.
template <class Program>
concept IsExact = requires { requires Program::is_exact; };

template <class T>
using Summing = ReduceProgram<T, accumulator_t<T>, reduce::Add, Maps<>, false>;

/// The program of the later passes, whose elements are the states that an earlier one left.
template <class Program>
struct Combining : Program {
    using Local = typename Program::Global;
    using Element = typename Local::State;
    static constexpr bool combines = true;
    static constexpr bool adds_atomically = false;
    static constexpr bool adds_batches = false;

    OPS_DEVICE static Element add(Element state, Element part, int /*step*/) {
        return Local::merge(state, part);
    }

    OPS_DEVICE static Element close(Element state, const auto& /*index_of*/) { return state; }
};

}  // namespace ops::detail
