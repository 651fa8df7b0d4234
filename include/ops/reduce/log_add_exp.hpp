#pragma once

#include <cmath>
#include <type_traits>

#include "ops/backend/log1p.hpp"
#include "ops/backend/math.hpp"
#include "ops/reduce/functors.hpp"

namespace ops::detail {

/// exp(x), at the speed of the hardware in f32.
OPS_HOST_DEVICE float fast_exp(float x) { return fast_exp2(x * 1.44269504F); }
OPS_HOST_DEVICE double fast_exp(double x) { return ::exp(x); }

/// exp(-|a - b|), the factor that brings the smaller exponent to the scale of the larger. The
/// difference comes before the change of base, so large operands lose no digits. A NaN difference
/// gives 0: the operands are equal infinities or hold a NaN, and the maximum is the whole answer.
template <class T>
OPS_HOST_DEVICE T decay(T a, T b) {
    return saturate(fast_exp(-std::fabs(a - b)));
}

/// The factor that brings exponent `a` to the scale of max(a, b), given `scale` = decay(a, b): that
/// if `a` is the smaller, else 1. A comparison would say the same, but at half the rate on
/// NVIDIA's GPUs.
template <class T>
OPS_HOST_DEVICE T rescaling(T a, T b, T scale) {
    if constexpr (backend == Backend::hip) return a > b ? 1 : scale;
    return saturate(scale + saturate((a - b) * T{1e30F}));
}

/// base + ln(x), with an absolute error near x = 1.
OPS_HOST_DEVICE float add_log(float base, float x) {
    constexpr float ln_2 = 0.693147181F;
    return fused(ln_2, fast_log2(x), base);
}

/// base + ln(1 + t) for t ≥ 0. The hardware logarithm has an absolute error near 1, so below 1/32
/// a series takes over; either side of the seam the logarithm is good to 1e-5 of itself.
OPS_HOST_DEVICE float add_log1p(float base, float t) {
    const float series = fused(t, 1.0F + t * (-0.5F + t * 0.327F), base);
    const float logarithm = add_log(base, 1.0F + t);
    return t < 0.03125F ? series : logarithm;
}

OPS_HOST_DEVICE double add_log1p(double base, double t) {
    const double result = base + inlined_log1p(t);
    scheduling_barrier();  // on RDNA, a thread's logarithms would interleave and spill
    return result;
}

}  // namespace ops::detail

namespace ops::reduce {

/// ln(exp(a) + exp(b)) in f32 or f64, without overflow. A merge costs one exponential, and only
/// `Lower` takes a logarithm.
struct LogAddExp : detail::SetOnly {
    using Builtin = LogAddExp;

    /// Stands for max + ln(1 + tail). The largest term's own 1 is left out of `tail`, so terms too
    /// small to change 1 still count.
    template <class T>
    struct State {
        T max;
        T tail;
    };

    template <class T>
    OPS_HOST_DEVICE static constexpr T GetIdentityValue() {
        static_assert(std::is_floating_point_v<T>, "LogAddExp needs a floating-point type");
        return detail::lowest<T>;
    }

    template <class T>
    OPS_HOST_DEVICE static State<T> Lift(T value) {
        return {value, T{0}};
    }

    template <class T>
    OPS_HOST_DEVICE static State<T> Merge(State<T> a, State<T> b) {
        const T scale = detail::decay(a.max, b.max);
        const bool rises = b.max > a.max;
        const T kept = rises ? b.tail : a.tail;
        const T scaled = rises ? a.tail : b.tail;
        return {detail::max_or_nan(a.max, b.max), (kept + scale) + scale * scaled};
    }

    template <class T>
    OPS_HOST_DEVICE static State<T> Append(State<T> a, T value) {
        const T scale = detail::decay(a.max, value);
        return {detail::max_or_nan(a.max, value),
                a.tail * detail::rescaling(a.max, value, scale) + scale};
    }

    template <class T>
    OPS_HOST_DEVICE static T Lower(State<T> state) {
        return detail::add_log1p(state.max, state.tail);
    }

    template <class T>
    OPS_HOST_DEVICE void operator()(T& a, T b) const {
        a = Lower(Append(Lift(a), b));
    }
};

}  // namespace ops::reduce
