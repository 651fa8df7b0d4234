// The monoid in which the gradient of logcumsumexp crosses threads.
#pragma once

#include <cmath>
#include <limits>

#include "ops/core/array.hpp"
#include "ops/reduce/log_add_exp.hpp"
#include "ops/tile/tile.hpp"

namespace ops::detail {

/// Signed sums held as sum · exp(exponent). The exponent of an empty sum is finite, so that -inf
/// can be subtracted from it without a guard.
template <class T>
struct ScaledSum {
    static constexpr T floor = std::numeric_limits<T>::lowest();
    static constexpr bool is_slow_in_series = true;

    struct State {
        T exponent;
        T sum;
    };

    OPS_DEVICE static State identity() { return {floor, T{0}}; }

    OPS_DEVICE static State merge(State a, State b) {
        const T scale = fast_exp(-std::fabs(a.exponent - b.exponent));
        const bool rises = b.exponent > a.exponent;
        return {std::fmax(a.exponent, b.exponent),
                (rises ? b.sum : a.sum) + scale * (rises ? a.sum : b.sum)};
    }

    /// The total of `read(i)` for i below `count`, which is at most `Most`. Their maximum comes
    /// first, so no exponential waits for another.
    template <int Most, class Read>
    OPS_DEVICE static State merge_all(int count, const Read& read) {
        const auto all =
            generate_array<Most>([&](int i) { return i < count ? read(i) : identity(); });
        State total = identity();
        OPS_UNROLL
        for (const State& each : all.items) {
            total.exponent = std::fmax(total.exponent, each.exponent);
        }
        OPS_UNROLL
        for (const State& each : all.items) {
            total.sum += each.sum * fast_exp(each.exponent - total.exponent);
        }
        return total;
    }

    /// From a state of the forward scan. +inf becomes the largest finite number, as it does in x.
    OPS_DEVICE static State of(reduce::LogAddExp::State<T> forward) {
        return {std::fmin(std::fmax(forward.max, floor), -floor), is_nan(forward.max) ? forward.max
                                                                  : forward.max == lowest<T>
                                                                      ? 0
                                                                      : 1 + forward.tail};
    }

    /// Σ exp(x) over the last line of a thread. One scale serves a total, as it would not a prefix.
    template <class Tile, class Values>
    OPS_DEVICE static State fold(const Tile& tile, Values x) {
        const HeadFlags heads = tile.heads();
        State total = identity();
        OPS_UNROLL
        for (int i = 0; i < Tile::items; ++i) {
            if (heads.after(i)) x[i] = lowest<T>;
            total.exponent = std::fmax(total.exponent, x[i]);
        }
        OPS_UNROLL
        for (int i = 0; i < Tile::items; ++i) total.sum += fast_exp(x[i] - total.exponent);
        return total;
    }
};

}  // namespace ops::detail
