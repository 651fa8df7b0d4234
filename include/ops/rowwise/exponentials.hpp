// The sum of a row's exponentials, which softmax and cross-entropy share. It is kept as the state
// of `LogAddExp`: the largest logit, and the sum of the other terms relative to that one's.
#pragma once

#include <cmath>

#include "ops/reduce/log_add_exp.hpp"
#include "ops/reduce/monoid.hpp"
#include "ops/tile/span.hpp"

namespace ops::detail {

template <class Value>
using ExpSum = StatefulMonoid<reduce::LogAddExp, Value>;

/// Far enough below 0 that its exponential is 0, and finite, so that 0 times it is too.
template <class Value>
inline constexpr Value vanishing_exponent = -1e4;

/// What to take from the logits of a span. If all are -inf, the differences are too.
template <class Value>
OPS_DEVICE Value finite_floor(Value peak) {
    return max_or_nan(
        peak, static_cast<Value>(sizeof(Value) == 4 ? -0x1.fffffep127 : -0x1.fffffffffffffp1023));
}

/// The state of a span's logits `x` times `scale`, with `Extra` more sums. `add(sums, i, gap,
/// term)` adds an item to those, given its scaled distance below the peak, and the exponential of
/// that. The peak is not scaled.
template <int Extra, class Tile, class Items, class Value, class Add>
OPS_DEVICE auto sum_exponentials(const Tile& tile, const Items& x, Value scale, const Add& add) {
    const Value peak = span_max<false>(tile, x, lowest<Value>);
    const Value floor = finite_floor(peak);
    // The 1 of each tie is counted apart, so that small terms are not lost in it.
    const auto sums = span_sums<Extra + 2>(tile, [&](auto& all, int i) {
        const Value gap = (x[i] - floor) * scale;
        const Value term = fast_exp(gap);
        if constexpr (backend == Backend::hip) {
            // Without predicates, this is shorter than two selects.
            const Value tie = std::floor(saturate(term));
            all[Extra] += saturate(term) - tie;
            all[Extra + 1] += tie;
        } else if (gap < 0) {
            all[Extra] += term;
        } else {
            all[Extra + 1] += 1;
        }
        add(all, i, gap, term);
    });
    struct {
        typename ExpSum<Value>::State state;
        Array<Value, Extra + 2> extra;
    } found{{peak, sums[Extra] + (sums[Extra + 1] - 1)}, sums};
    return found;
}

template <class Tile>
OPS_DEVICE auto sum_exponentials(const Tile& tile, const typename Tile::Items& x) {
    return sum_exponentials<0>(tile, x, typename Tile::Value{1}, [](auto&&...) {}).state;
}

/// A whole row's sum is 1 + `tail`. Without a finite peak it has no softmax, and these are NaN.
template <class Value>
struct Normaliser {
    Value peak, tail;

    OPS_DEVICE Value inverse() const { return reciprocal(1 + tail) + 0 * peak; }
    OPS_DEVICE Value logarithm() const { return add_log1p(0 * peak, tail); }
};

template <class Value>
OPS_DEVICE Normaliser<Value> normaliser_of(reduce::LogAddExp::State<Value> state) {
    return {state.max, state.tail};
}

}  // namespace ops::detail
