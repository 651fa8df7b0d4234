// The gradients of reductions, as arithmetic on one line or segment. A *derivative* has
//
//   of(constants)            makes one, if it has members
//   slope(line)              what all the elements of a line share, from its `LineGradient`
//   gradient(slope, x)       the gradient of one; without `reads_x`, it is given the index
//   plain(slope)             optional: one number that serves as the slope, or NaN if none does
//
// If it needs `words` of the line, it also says how a forward pass finds them:
//
//   M, key(x)                a monoid, and the value that it takes for an element
//   result(state)            the result of the reduction
//   save(state)              those words
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "ops/reduce/monoid.hpp"
#include "ops/reduce/saved.hpp"
#include "ops/reduce/scaled.hpp"

namespace ops::detail {

template <class T, class Word = T>
struct LineGradient {
    Array<Word, most_saved_words> saved;
    T dy, dmean;

    template <int Words>
    OPS_DEVICE static LineGradient of(const Array<Word, Words>& words, T of_result) {
        return {generate_array<most_saved_words>(
                    [&](int i) { return i < Words ? words[i % Words] : 0; }),
                of_result, 0};
    }
};

/// The defaults.
template <class T, int Words>
struct Derivative {
    using Word = T;
    static constexpr int words = Words;
    static constexpr bool reads_x = true;

    OPS_DEVICE static T key(T x) { return x; }
};

template <class Rule>
Rule make_derivative([[maybe_unused]] const DerivativeConstants& constants) {
    if constexpr (std::is_empty_v<Rule>) {
        return {};
    } else {
        return Rule::of(constants);
    }
}

/// dy over a divisor, which is 1 for a sum.
template <class T>
struct SumDerivative : Derivative<T, 0> {
    static constexpr bool reads_x = false;

    T divisor;

    static SumDerivative of(const DerivativeConstants& constants) {
        return {{}, static_cast<T>(constants.divisor)};
    }

    OPS_DEVICE T slope(const LineGradient<T>& line) const { return line.dy / divisor; }
    OPS_DEVICE static T gradient(T slope, std::int64_t /*index*/) { return slope; }
};

/// dy at the index, which is the one word.
template <class T>
struct IndexDerivative : Derivative<T, 1> {
    using Word = std::int64_t;
    using Slope = LineGradient<T, Word>;
    static constexpr bool reads_x = false;

    OPS_DEVICE static Slope slope(const Slope& line) { return line; }

    OPS_DEVICE static T gradient(const Slope& slope, std::int64_t index) {
        return index == slope.saved[0] ? slope.dy : 0;
    }
};

/// dy · sign(x).
template <class T>
struct Norm1Derivative : Derivative<T, 0> {
    OPS_DEVICE static T slope(const LineGradient<T>& line) { return line.dy; }
    OPS_DEVICE static T gradient(T dy, T x) { return x > 0 ? dy : x < 0 ? -dy : 0; }
};

/// dy · x / y, or 0 where y is 0. The words are two factors of 1 / y, of which neither takes x out
/// of range.
template <class T>
struct Norm2Derivative : Derivative<T, saved_words<reduce::Hypot>> {
    using M = reduce::Monoid<reduce::Hypot, T>;

    OPS_DEVICE static T result(typename M::State state) { return M::lower(state); }

    OPS_DEVICE static Array<T, 2> save(typename M::State state) {
        const auto factors = reduce::Hypot::Factorize(state);
        const T half = 1 / std::sqrt(factors.unit);
        return {{half, factors.root == 0 ? 0 : half / factors.root}};
    }

    /// dy may not be finite. Clearing it alone would cost the kernel for columns more registers.
    OPS_DEVICE static LineGradient<T> slope(const LineGradient<T>& line) {
        LineGradient<T> slope = line;
        if (slope.saved[1] == 0) slope = {};
        return slope;
    }

    OPS_DEVICE static T gradient(const LineGradient<T>& slope, T x) {
        return x * slope.saved[0] * slope.saved[1] * slope.dy;
    }
};

/// dy · softmax(x). The largest x stays apart from the sum, as a large y has lost the digits that
/// exp(x - y) needs.
template <class T>
struct LogSumExpDerivative : Derivative<T, saved_words<reduce::LogAddExp>> {
    using M = reduce::Monoid<reduce::LogAddExp, T>;

    struct Slope {
        T max, factor;
    };

    OPS_DEVICE static T result(typename M::State state) { return M::lower(state); }
    OPS_DEVICE static Array<T, 2> save(typename M::State state) {
        return {{state.max, state.tail}};
    }

    /// A line of only -inf has gradients of 0, whatever its dy.
    OPS_DEVICE static Slope slope(const LineGradient<T>& line) {
        Slope slope{line.saved[0], line.dy * reciprocal(1 + line.saved[1])};
        if (slope.max == lowest<T>) slope = {};
        return slope;
    }

    OPS_DEVICE static T gradient(Slope slope, T x) {
        return fast_exp(x - slope.max) * slope.factor;
    }
};

/// Turns any `Extremum` into the largest key, by clearing or flipping the sign bit.
template <class T>
struct ExtremeKey {
    using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
    static constexpr Bits sign = Bits{1} << (8 * sizeof(T) - 1);

    Bits mask, flip;

    static ExtremeKey of(Extremum extremum) {
        return {extremum == Extremum::largest_magnitude ? ~sign : ~Bits{0},
                extremum == Extremum::smallest ? sign : 0};
    }

    OPS_DEVICE T operator()(T x) const {
        return bit_cast<T>(mask_and_flip(bit_cast<Bits>(x), mask, flip));
    }
};

/// The largest value, and how many values equal it.
template <class T>
struct CountedMax {
    using Value = T;

    struct State {
        T max, ties;
    };

    OPS_DEVICE static State identity() { return {lowest<T>, 0}; }
    OPS_DEVICE static State lift(T value) { return {value, 1}; }
    OPS_DEVICE static State append(State state, T value) { return merge(state, lift(value)); }
    OPS_DEVICE static T lower(State state) { return state.max; }

    OPS_DEVICE static State merge(State a, State b) {
        const T max = max_or_nan(a.max, b.max);
        return {max, (a.max == max ? a.ties : 0) + (b.max == max ? b.ties : 0)};
    }

    template <int Size>
    OPS_DEVICE static State append_batch(State state, const Array<T, Size>& values, int count) {
        RunningMax<T> running{state.max};
        OPS_UNROLL
        for (int i = 0; i < Size; ++i) {
            if (i < count) running.take(values[i]);
        }
        const T max = running.value();
        T ties = state.max == max ? state.ties : 0;
        OPS_UNROLL
        for (int i = 0; i < Size; ++i) {
            if (i < count && values[i] == max) ties += 1;
        }
        return {max, ties};
    }
};

/// Ties share dy evenly. Nothing is below NaN, so its whole line gets a share, which is NaN.
template <class T>
struct ExtremeDerivative : Derivative<T, saved_words<reduce::Max>> {
    using M = CountedMax<T>;
    using Bits = typename ExtremeKey<T>::Bits;

    struct Slope {
        T max, share;
    };

    ExtremeKey<T> keys;

    static ExtremeDerivative of(const DerivativeConstants& constants) {
        return {{}, ExtremeKey<T>::of(constants.extremum)};
    }

    OPS_DEVICE T key(T x) const { return keys(x); }
    OPS_DEVICE T result(typename M::State state) const { return keys(state.max); }
    OPS_DEVICE static Array<T, 2> save(typename M::State state) {
        return {{state.max, state.ties}};
    }

    /// A magnitude has no slope at 0.
    OPS_DEVICE Slope slope(const LineGradient<T>& line) const {
        const T max = line.saved[0];
        const bool is_flat = max == 0 && ~keys.mask != 0;
        return {max, is_nan(max) ? max : is_flat ? 0 : line.dy / line.saved[1]};
    }

    /// The share takes the sign that a magnitude has dropped.
    OPS_DEVICE T gradient(Slope slope, T x) const {
        const Bits share =
            mask_and_flip(bit_cast<Bits>(x), ~keys.mask, bit_cast<Bits>(slope.share));
        return keys(x) < slope.max ? 0 : bit_cast<T>(share);
    }
};

/// A product from which any one factor can be divided out. Zeros and infinities cannot, so they
/// enter by their sign and are counted, up to two. NaN counts as one of each.
template <class T>
struct DivisibleProduct {
    using Value = T;

    enum : std::uint32_t { zero = 1, infinity = 2, once = zero | infinity };  // twice is 4 times

    struct State {
        Scaled<T> regular;
        std::uint32_t specials;
    };

    OPS_DEVICE static std::uint32_t kind_of(T value) {
        return (std::fabs(value) > 0 ? 0U : zero) | (std::fabs(value) < highest<T> ? 0U : infinity);
    }

    OPS_DEVICE static T regular_part(T value) {
        return kind_of(value) == 0 ? value : std::copysign(T{1}, value);
    }

    /// 1, 0, inf or NaN.
    OPS_DEVICE static T product_of(std::uint32_t specials) {
        return ((specials & zero) != 0 ? 0 : T{1}) * ((specials & infinity) != 0 ? highest<T> : 1);
    }

    OPS_DEVICE static State identity() { return {Product<T>::identity(), 0}; }
    OPS_DEVICE static State lift(T value) { return append(identity(), value); }

    OPS_DEVICE static State merge(State a, State b) {
        return {Product<T>::merge(a.regular, b.regular), count(a.specials, b.specials)};
    }

    OPS_DEVICE static State append(State state, T value) {
        return {Product<T>::append(state.regular, regular_part(value)),
                count(state.specials, kind_of(value))};
    }

    template <int Size>
    OPS_DEVICE static State append_batch(State state, Array<T, Size> values, int count) {
        if (Product<T>::append_moderate(state.regular, values, count)) [[likely]] {
            return state;
        }
        OPS_NO_UNROLL
        for (int i = 0; i < count && i < Size; ++i) state = append(state, shift_down(values, T{}));
        return state;
    }

    OPS_DEVICE static T lower(State state) {
        const Scaled<T> all = state.regular;
        return Scaled<T>{all.mantissa * product_of(state.specials), all.exponent}.value();
    }

  private:
    OPS_DEVICE static std::uint32_t count(std::uint32_t a, std::uint32_t b) {
        return a | b | (a & b & once) << 2;
    }
};

/// dy times the product of the other factors.
template <class T>
struct ProductDerivative : Derivative<T, saved_words<reduce::Mul>> {
    using M = DivisibleProduct<T>;
    using Exponent = typename Scaled<T>::Exponent;

    struct Slope {
        Scaled<T> regular;  // with the exponent of dy
        T dy;               // its mantissa
        std::uint32_t specials;
    };

    OPS_DEVICE static T result(typename M::State state) { return M::lower(state); }

    /// An exponent that a float cannot hold is far beyond any result but 0 and inf.
    OPS_DEVICE static Array<T, 3> save(typename M::State state) {
        const Scaled<T> all = state.regular.normalized();
        return {{all.mantissa, static_cast<T>(all.exponent), static_cast<T>(state.specials)}};
    }

    OPS_DEVICE static Slope slope(const LineGradient<T>& line) {
        const auto whole = [](T word) { return std::fmin(std::fmax(word, T{-0x1p20}), T{0x1p20}); };
        const Scaled<T> dy = Scaled<T>::of(line.dy).normalized();
        return {{line.saved[0], static_cast<Exponent>(whole(line.saved[1])) + dy.exponent},
                dy.mantissa,
                static_cast<std::uint32_t>(static_cast<int>(whole(line.saved[2])))};
    }

    OPS_DEVICE static T gradient(Slope slope, T x) {
        if (slope.specials != 0) [[unlikely]] {
            slope.dy *= M::product_of((slope.specials & ~M::kind_of(x)) | slope.specials >> 2);
            x = M::regular_part(x);
        }
        const Scaled<T> own = Scaled<T>::of(x);
        const Scaled<T> others{quotient(slope.regular.mantissa, own.mantissa),
                               slope.regular.exponent - own.exponent};
        return others.mantissa * slope.dy * others.root() * others.root();
    }

    /// dy times the whole product.
    OPS_DEVICE static T plain(Slope slope) {
        const T all =
            slope.regular.mantissa * slope.dy * slope.regular.root() * slope.regular.root();
        const bool fits = slope.dy == 0 || are_moderate(std::fabs(all), std::fabs(all));
        return slope.specials == 0 && fits ? all : static_cast<T>(NAN);
    }

    OPS_DEVICE static T gradient(T all, T x) {
        const T scale = Scaled<T>::normalizer(x);
        return quotient(all, x * scale) * scale;
    }
};

/// The derivative of a reduction with a functor that reads x.
template <class Functor, class T>
using DerivativeOf = std::conditional_t<
    std::is_same_v<Functor, reduce::Mul>, ProductDerivative<T>,
    std::conditional_t<
        std::is_same_v<Functor, reduce::LogAddExp>, LogSumExpDerivative<T>,
        std::conditional_t<std::is_same_v<Functor, reduce::Hypot>, Norm2Derivative<T>,
                           std::conditional_t<std::is_same_v<Functor, reduce::AbsAdd>,
                                              Norm1Derivative<T>, ExtremeDerivative<T>>>>>;

}  // namespace ops::detail
