// A thread's part of a long logcumsumexp. The online form rescales its sum to a new maximum at each
// item. Far into a line the maximum seldom rises by much, so each pass here keeps one maximum, as a
// two-pass softmax does, and takes half the instructions. A thread whose values would lose digits
// in that way takes the online form. Its own items and prefix decide, so no other line has a say.
#pragma once

#include <cmath>

#include "ops/scan/thread_scan.hpp"

namespace ops::detail {

template <class Values>
class FixedMaxScan {
    using M = StatefulMonoid<reduce::LogAddExp, float>;
    using State = M::State;
    using Online = SerialScan<M>;

  public:
    OPS_DEVICE explicit FixedMaxScan(const Values& x) : x_(x), max_(max_of(x)) {}

    OPS_DEVICE State total() const {
        float sum = 0;
        OPS_UNROLL
        for (int i = 0; i < Values::size; ++i) sum += fast_exp(x_[i] - max_);
        const State state{max_, sum - 1};
        return keeps_digits(state) ? state : Online::total({}, again(x_));
    }

    OPS_DEVICE const Values& items() const { return x_; }

    OPS_DEVICE Values outputs(State entering, bool exclusive) const {
        const auto& x = again(x_);
        Values y;
        if (keeps_digits(entering) && max_ - entering.max <= greatest_rise) {
            float sum = 1 + entering.tail;
            y = generate_like(x, [&](int i) {
                sum += fast_exp(x[i] - entering.max);
                return add_log(entering.max, sum);
            });
        } else {
            y = Online::template outputs<false>({}, again(x), entering);
        }
        if (exclusive) shift_outputs(y, {}, M::lower(entering), M::identity().max);
        return y;
    }

  private:
    /// The error of a term, and of the logarithm, grows with the distance from the maximum.
    static constexpr float greatest_rise = 8;

    /// Whether 1 + tail is as good as the tail itself: a small one counts only beside a maximum
    /// near 0. A maximum that is not finite makes the test NaN.
    OPS_DEVICE static bool keeps_digits(State state) {
        return state.tail * 32 + std::fabs(state.max) + 0 * state.max >= 1;
    }

    template <class Items>
    OPS_DEVICE static float max_of(const Items& x) {
        RunningMax<float> max{x[0]};
        OPS_UNROLL
        for (int i = 1; i < Items::size; ++i) max.take(x[i]);
        return max.value();
    }

    template <class T, int K>
    OPS_DEVICE static float max_of(const Pairs<T, K>& x) {
        if constexpr (compares_pairs) {
            std::uint32_t both = x.words[0];
            OPS_UNROLL
            for (int i = 1; i < K / 2; ++i) both = max_of_pairs<T>(both, x.words[i]);
            return max_of(Pairs<T, 2>{both}.values());
        } else {
            return max_of(again(x).values());
        }
    }

    const Values& x_;
    float max_;
};

}  // namespace ops::detail
