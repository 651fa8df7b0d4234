// The arithmetic and the instances of the variances and their gradients.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "ops/reduce/gradient_instances.hpp"
#include "ops/reduce/variance.hpp"

namespace ops::detail {

/// The count, the mean and the sum of squared deviations, merged as Chan, Golub and LeVeque do.
///
/// The mean is two floats, as deviations may be as small as the last digit of one. It is that of
/// the halved values, whose differences cannot overflow. The squares are added at three scales, one
/// of which is always in range.
template <class T>
struct Moments {
    using Value = T;

    struct State {
        T count, high, low;
        T shrunk, plain, grown;
    };

    OPS_DEVICE static State identity() { return {}; }
    OPS_DEVICE static State lift(T value) { return {1, value / 2, 0, 0, 0, 0}; }
    OPS_DEVICE static State append(State state, T value) { return merge(state, lift(value)); }

    OPS_DEVICE static State merge(State a, State b) {
        if (a.count == 0) return b;
        const T count = a.count + b.count;
        const T share = b.count * reciprocal(count);
        const T gap = (b.high - a.high) + (b.low - a.low);
        const T move = gap * share + a.low;
        const bool is_finite = std::fabs(gap) < highest<T>;
        const T high = a.high + (is_finite ? move : b.high);
        const T weight = a.count * share;
        const T down = gap * (1 / scale());
        const T up = gap * (share > 0 ? scale() : 0);
        return {count,
                high,
                is_finite ? move - (high - a.high) : 0,
                down * weight * down + (a.shrunk + b.shrunk),
                gap * weight * gap + (a.plain + b.plain),
                up * weight * up + (a.grown + b.grown)};
    }

    /// The deviations of a few values are taken from the first, which is near enough to their mean
    /// that the sum of squares keeps its digits. It nearly always needs no scale.
    template <int Size>
    OPS_DEVICE static State append_batch(State state, const Array<T, Size>& values, int count) {
        static_assert(Size <= 8);
        T sum = 0;
        T squares = 0;
        OPS_UNROLL
        for (int i = 1; i < Size; ++i) {
            const T deviation = i < count ? values[i] - values[0] : 0;
            sum += deviation;
            squares += deviation * deviation;
        }
        if (squares >= small() && squares < highest<T>) [[likely]] {
            const auto terms = static_cast<T>(count < Size ? count : Size);
            const T half = sum * (reciprocal(terms) / 2);
            const T plain = squares / 4 - half * (sum / 2);
            return merge(state, {terms, values[0] / 2, half, plain * (1 / scale()) * (1 / scale()),
                                 plain, highest<T>});
        }
        return merge(state, exactly(values, count));
    }

    /// The variance, or its square root.
    OPS_DEVICE static T spread(State state, T freedom, bool root) {
        const bool underflows = state.plain < small() / 64;  // which no batch above does
        const bool overflows = !(state.plain < highest<T>);
        const T unit = underflows ? 2 / scale() : overflows ? 2 * scale() : 2;
        const T squares = underflows ? state.grown : overflows ? state.shrunk : state.plain;
        const T quotient = squares / freedom + 0 * mean(state);
        return root ? std::sqrt(quotient) * unit : quotient * unit * unit;
    }

    /// The words of `VarianceDerivative`.
    OPS_DEVICE static Array<T, variance_words> save(State state, T freedom) {
        const T half = spread(state, 4 * freedom, true);  // of the deviation
        return {{state.high, state.low, half == 0 ? 0 : 1 / std::sqrt(half)}};
    }

    OPS_DEVICE static T mean(State state) {
        return state.count > 0 ? 2 * (state.high + state.low) : state.count / state.count;
    }

  private:
    OPS_DEVICE static constexpr T scale() {
        return static_cast<T>(sizeof(T) == 4 ? 0x1p90 : 0x1p600);
    }

    /// Below this, 2^37 squares that underflow could matter.
    OPS_DEVICE static constexpr T small() {
        return static_cast<T>(sizeof(T) == 4 ? 0x1p-56 : 0x1p-900);
    }

    template <int Size>
    OPS_DEVICE static State exactly(Array<T, Size> values, int count) {
        State state = lift(values[0]);
        bool is_constant = std::fabs(values[0]) < highest<T>;
        OPS_UNROLL
        for (int i = 1; i < Size; ++i) is_constant &= i >= count || values[i] == values[0];
        count = count < Size ? count : Size;
        if (is_constant) return {static_cast<T>(count), state.high, 0, 0, 0, 0};
        OPS_NO_UNROLL
        for (int done = 1; done < count; ++done) {
            shift_down(values, T{});
            state = append(state, values[0]);
        }
        return state;
    }
};

template <class X>
class VarianceProgram {
    using Value = accumulator_t<X>;

  public:
    using Element = X;
    using Problem = VarianceProblem;
    using Local = Moments<Value>;
    using Global = Local;
    using State = typename Local::State;
    static constexpr bool adds_atomically = false;
    static constexpr bool adds_batches = true;
    static constexpr int instructions = 8;

    /// Its problem, as part of a gradient.
    static Problem saving(const ReduceProblem& forward, const DerivativeConstants& constants) {
        return {forward, Spread::deviation, false, constants.divisor};
    }

    explicit VarianceProgram(const Problem& problem)
        : outputs_(problem.outputs),
          freedom_(static_cast<Value>(problem.freedom)),
          spread_(problem.spread),
          has_mean_(problem.has_mean),
          wide_(problem.wide),
          saved_(problem.saved) {}

    OPS_DEVICE static State add(State state, Value value, int /*step*/) {
        return Local::append(state, value);
    }

    template <int Size, class Elements>
    OPS_DEVICE static State add_batch(State state, const Elements& element, int count = Size) {
        return Local::append_batch(state, generate_array<Size>(element), count);
    }

    OPS_DEVICE static State close(State state, const auto& /*index_of*/) { return state; }

    template <class Line>
    OPS_DEVICE void finish(Line line, State state) const {
        if (saved_.given) {
            saved_.store(line, Local::save(state, freedom_));
            if (outputs_.values == nullptr) return;
        }
        store(outputs_.values, outputs_.places.offset(0, line),
              Local::spread(state, freedom_, spread_ == Spread::deviation));
        if (has_mean_) store(outputs_.indices, outputs_.places.offset(1, line), Local::mean(state));
    }

  private:
    OPS_DEVICE void store(void* tensor, std::int64_t place, Value value) const {
        if (std::is_same_v<X, Value> || wide_) {
            static_cast<Value*>(tensor)[place] = value;
        } else {
            static_cast<X*>(tensor)[place] = convert<X>(value);
        }
    }

    ReduceOutputs outputs_;
    Value freedom_;
    Spread spread_;
    bool has_mean_, wide_;
    SavedLines saved_;
};

/// The words are half the mean, as two floats, and a number whose square is 2 over the deviation,
/// or 0 if that is 0. The square itself may be out of range.
template <class T>
struct VarianceDerivative : Derivative<T, variance_words> {
    struct Slope {
        T high, low, unit, factor, shift;
    };

    T per_freedom, per_step;
    bool of_deviation;

    static VarianceDerivative of(const DerivativeConstants& constants) {
        return {{},
                static_cast<T>((constants.of_deviation ? 1 : 4) / constants.divisor),
                static_cast<T>(1 / constants.steps),
                constants.of_deviation};
    }

    OPS_DEVICE Slope slope(const LineGradient<T>& line) const {
        const T unit = of_deviation ? line.saved[2] : 1;
        const T dy = unit == 0 ? 0 : line.dy;  // which may not be finite
        return {line.saved[0], line.saved[1], unit, line.dy == 0 ? 0 : dy * per_freedom,
                line.dmean * per_step};
    }

    OPS_DEVICE static T gradient(const Slope& slope, T x) {
        const T gap = x / 2 - slope.high - slope.low;
        return (slope.factor == 0 ? 0 : gap * slope.unit * slope.unit * slope.factor) + slope.shift;
    }
};

template <class T, Spread What>
struct InstanceList<Variance<T, What>> : ReduceInstances<VarianceProgram<T>> {};

template <class T, Spread What>
struct InstanceList<VarianceWithMean<T, What>> : ReduceInstances<VarianceProgram<T>> {};

template <class T, Spread What>
struct InstanceList<VarianceBackward<T, What>>
    : GradientInstances<T, VarianceDerivative<accumulator_t<T>>, VarianceProgram<T>> {};

}  // namespace ops::detail
