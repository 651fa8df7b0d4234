// The `Carry` (carrying.hpp) of a scan with a functor.
#pragma once

#include <type_traits>

#include "ops/scan/carrying.hpp"

namespace ops::detail {

template <class T, class Functor>
struct FunctorCarry {
    using Element = T;
    using Value = accumulator_t<T>;
    using M = reduce::Monoid<Functor, Value>;
    using State = typename M::State;
    using Start = State;

    OPS_DEVICE static State open(const LineStates<T>& states) {
        if constexpr (words > 0) {
            const auto bits = generate_array<words>([&](int i) { return states.entering.get(i); });
            State state;
            __builtin_memcpy(static_cast<void*>(&state), &bits, sizeof(State));
            return state;
        } else if constexpr (std::is_same_v<State, Scaled<Value>>) {
            return Scaled<double>::of(states.entering.get()).normalized().template as<Value>();
        } else if constexpr (std::is_arithmetic_v<Number>) {
            return static_cast<Number>(states.entering.get());
        } else {
            return M::lift(static_cast<Value>(states.entering.get()));
        }
    }

    OPS_DEVICE static void close(const LineStates<T>& states, const State* total) {
        const State own = total != nullptr ? *total : M::identity();
        const bool goes_on = states.entering.is_given();
        if constexpr (widens) {
            using Wide = reduce::Monoid<Functor, double>;
            const auto wide = widened(own);
            states.leaving.set(
                Wide::lower(goes_on ? Wide::merge(Wide::lift(states.entering.get()), wide) : wide));
        } else if constexpr (words == 0) {
            const Number all = goes_on ? M::merge(open(states), own) : own;
            states.leaving.set(static_cast<scan_state_t<T>>(all));
        } else {
            const State all = goes_on ? M::merge(open(states), own) : own;
            Array<scan_state_t<T>, words> bits{};
            __builtin_memcpy(&bits, &all, sizeof(State));
            OPS_UNROLL
            for (int i = 0; i < words; ++i) states.leaving.set(bits[i], i);
        }
    }

  private:
    using Number = FunctorState<T, Functor>;  // if there are no `words`
    static constexpr int words = scan_state_words<T, Functor>;

    /// These merge in f64, so that no error piles up over the pieces. A user's functor need not
    /// take that type.
    static constexpr bool widens =
        !std::is_integral_v<T> &&
        (ActsAs<Functor, reduce::Add, Value> || ActsAs<Functor, reduce::Mul, Value> ||
         std::is_same_v<Functor, reduce::LogAddExp>);

    OPS_DEVICE static auto widened(State state) {
        if constexpr (std::is_arithmetic_v<State>) {
            return static_cast<double>(state);
        } else if constexpr (std::is_same_v<State, Scaled<Value>>) {
            return state.template as<double>();
        } else {
            return reduce::LogAddExp::State<double>{state.max, state.tail};
        }
    }
};

}  // namespace ops::detail
