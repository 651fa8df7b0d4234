// The contract for the term of a loss, and the one that is built in.
#pragma once

#include <cmath>
#include <concepts>
#include <type_traits>

#include "ops/backend/log1p.hpp"
#include "ops/reduce/log_add_exp.hpp"

namespace ops {

/// What a loss adds up: `term(x, target)` for one element, in the accumulator type `T`. It may hold
/// data, which is copied to the device.
template <class Term, class T>
concept LossTerm = std::is_trivially_copyable_v<Term> && requires(const Term term, T x) {
    { term(x, x) } -> std::convertible_to<T>;
};

/// A term that also has `term.gradient(x, target)`, its derivative by x.
template <class Term, class T>
concept DifferentiableLossTerm = LossTerm<Term, T> && requires(const Term term, T x) {
    { term.gradient(x, x) } -> std::convertible_to<T>;
};

namespace detail {

/// ln(1 + t) for t in [0, 1]. The polynomial is a minimax fit, good to 4e-8 of the result.
OPS_HOST_DEVICE float log1p_of_fraction(float t) {
    float sum = 0.00536480364F;
    sum = fused(sum, t, -0.0300657137F);
    sum = fused(sum, t, 0.0792044147F);
    sum = fused(sum, t, -0.137537927F);
    sum = fused(sum, t, 0.191536507F);
    sum = fused(sum, t, -0.248571627F);
    sum = fused(sum, t, 0.333213225F);
    sum = fused(sum, t, -0.49999648F);
    return fused(sum, t, 1.0F) * t;
}

OPS_HOST_DEVICE double log1p_of_fraction(double t) { return inlined_log1p(t); }

/// What softplus(x) and softplus(−x) share. One of them has |x| on top.
template <class T>
OPS_HOST_DEVICE T softplus_tail(T x) {
    return log1p_of_fraction(fast_exp(-std::fabs(x)));
}

/// The factors of softplus(−x) and of softplus(x) in a binary cross-entropy.
template <class T>
struct LabelFactors {
    T positive, negative;
};

/// The binary cross-entropy of a logit, for factors that need not add up to 1.
struct WeightedSoftplus {
    template <class T>
    OPS_HOST_DEVICE T operator()(T x, LabelFactors<T> label) const {
        const T tails = (label.positive + label.negative) * softplus_tail(x);
        const T slope = x > 0 ? label.negative : label.positive;
        return slope == 0 ? tails : slope * std::fabs(x) + tails;
    }

    template <class T>
    OPS_HOST_DEVICE T gradient(T x, LabelFactors<T> label) const {
        const T small = fast_exp(-std::fabs(x));
        return (x > 0 ? label.negative - label.positive * small
                      : label.negative * small - label.positive) *
               reciprocal(1 + small);
    }
};

}  // namespace detail

/// The binary cross-entropy of a logit: t · softplus(−x) + (1 − t) · softplus(x). No exponent is
/// positive, so it holds for logits of any size, and a factor of 0 suppresses even an infinite one.
struct SoftMargin {
    template <class T>
    OPS_HOST_DEVICE T operator()(T x, T target) const {
        const T tail = detail::softplus_tail(x);
        const T slope = (x > 0 ? T{1} : T{0}) - target;
        return slope == 0 ? tail : slope * x + tail;
    }

    /// (1 − t) · sigmoid(x) − t · sigmoid(−x). Unlike sigmoid(x) − t, it keeps its digits near 0.
    template <class T>
    OPS_HOST_DEVICE T gradient(T x, T target) const {
        return detail::WeightedSoftplus{}.gradient(x, detail::LabelFactors<T>{target, 1 - target});
    }
};

}  // namespace ops
