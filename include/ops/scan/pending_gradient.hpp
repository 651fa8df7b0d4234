// A thread's part of the gradient of a long logcumsumexp, up to its wait for later steps. It holds
// two values an item through that wait, and one multiply-add an item is left to do.
//
// The maximum seldom rises by much, so most threads keep the one that they have
// after their first item, m, and rescale nothing:
//
//     e_i = exp(x_i - m)        s_i = s_{i-1} + e_i        dx_i = e_i · Σ_{j≥i} dy_j / s_j
//
// The others follow the running maximum, by the recurrence of logcumsumexp_gradient.hpp. A thread's
// own items and prefix decide, so no other line has a say.
#pragma once

#include <cmath>

#include "ops/core/array.hpp"
#include "ops/reduce/log_add_exp.hpp"

namespace ops::detail {

template <class Value, int K>
class PendingGradient {
    using Values = Array<Value, K>;

  public:
    /// `max` and `sum` are those of the earlier steps, and `most` is the largest of x.
    OPS_DEVICE PendingGradient(const Values& x, const Values& dy, Value most, Value max, Value sum,
                               bool exclusive) {
        if (most - std::fmax(max, x[0]) > greatest_rise) [[unlikely]] {
            at_running_max(x, dy, max, sum, exclusive);
        } else if (exclusive) {
            at_fixed_max<true>(x, dy, most, max, sum);
        } else {
            at_fixed_max<false>(x, dy, most, max, sum);
        }
    }

    /// The sum that earlier threads get, at the scale of `max`. That of `later` steps is at the
    /// scale of this thread's last maximum.
    OPS_DEVICE Value handed_back(Value later) const { return handed_back_ + decay_ * later; }

    /// dx.
    OPS_DEVICE Values finish(Value later) const {
        const Value scaled = scale_ * later;
        return generate_array<K>([&](int i) { return local_[i] + weights_[i] * scaled; });
    }

  private:
    /// The error of a term grows with its distance above the fixed maximum.
    static constexpr Value greatest_rise = 8;

    template <bool Exclusive>
    OPS_DEVICE void at_fixed_max(const Values& x, const Values& dy, Value most, Value max,
                                 Value sum) {
        const Value fixed = std::fmax(max, x[0]);
        const Value to_fixed = fast_exp(max - fixed);
        const Value spill = Exclusive ? dy[0] * reciprocal(sum) : 0;
        sum *= to_fixed;
        Values terms;
        OPS_UNROLL
        for (int i = 0; i < K; ++i) {
            weights_[i] = fast_exp(x[i] - fixed);
            sum += weights_[i];
            terms[i] = !Exclusive  ? dy[i] * reciprocal(sum)
                       : i + 1 < K ? dy[(i + 1) % K] * reciprocal(sum)
                                   : 0;
        }
        Value suffix = 0;
        OPS_UNROLL
        for (int i = K - 1; i >= 0; --i) {
            suffix += terms[i];
            local_[i] = weights_[i] * suffix;
        }
        handed_back_ = spill + to_fixed * suffix;
        scale_ = fast_exp(std::fmin(fixed - most, Value{0}));
        decay_ = to_fixed * scale_;
    }

    /// One of the two factors of a step is 1, so it keeps the other, with the sign of the rise.
    OPS_DEVICE void at_running_max(const Values& x, const Values& dy, Value max, Value sum,
                                   bool exclusive) {
        Values factors, terms;
        OPS_UNROLL
        for (int i = 0; i < K; ++i) {
            const Value before = sum;
            factors[i] = std::copysign(fast_exp(-std::fabs(x[i] - max)), x[i] - max);
            max = std::fmax(max, x[i]);
            sum = sum * kept(factors[i]) + own(factors[i]);
            terms[i] = dy[i] * reciprocal(exclusive ? before : sum);
        }
        OPS_UNROLL
        for (int i = K - 1; i >= 0; --i) {
            if (!exclusive) handed_back_ += terms[i];
            local_[i] = own(factors[i]) * handed_back_;
            weights_[i] = own(factors[i]) * decay_;
            handed_back_ *= kept(factors[i]);
            decay_ *= kept(factors[i]);
            if (exclusive) handed_back_ += terms[i];
        }
    }

    /// exp(x_i - m_i) and exp(m_{i-1} - m_i).
    OPS_DEVICE static Value own(Value factor) { return std::signbit(factor) ? -factor : 1; }
    OPS_DEVICE static Value kept(Value factor) { return std::signbit(factor) ? 1 : factor; }

    Values local_, weights_;
    Value decay_ = 1;  // from `max` to the last maximum
    Value scale_ = 1;  // the part of that which the weights lack
    Value handed_back_ = 0;
};

}  // namespace ops::detail
