// The gradient of logcumsumexp, from x and dy: dx_i = Σ_{j≥i} dy_j · exp(x_i - y_j).
//
// With the forward states (m_j, s_j), y_j = m_j + ln s_j, this is dx_i = exp(x_i - m_i) · g_i where
//
//     g_i = dy_i / s_i + exp(m_i - m_{i+1}) · g_{i+1}.
//
// One of the two exponentials of a step is 1, and the forward scan has already taken the other. No
// exponent is positive and no logarithm is taken. Within a run the recurrence is used as it stands.
// Between runs g travels with its exponent, since a long product of factors would pile up error.
#pragma once

#include <cstdint>

#include "ops/reduce/log_add_exp.hpp"
#include "ops/scan/program.hpp"

namespace ops::detail {

/// Signed sums held as sum · exp(exponent).
template <class T>
struct ScaledSum {
    struct State {
        T exponent;
        T sum;
    };

    OPS_DEVICE static State identity() { return {lowest<T>, T{0}}; }

    OPS_DEVICE static State merge(State a, State b) {
        const T scale = decay(a.exponent, b.exponent);
        return b.exponent > a.exponent ? State{b.exponent, b.sum + scale * a.sum}
                                       : State{a.exponent, a.sum + scale * b.sum};
    }
};

/// Operands 0 and 1 are x and dy; operand 2 becomes dx.
template <class T>
struct LogCumSumExpGradient {
    using Element = T;
    using Problem = ScanProblem<3>;
    using Value = accumulator_t<T>;
    using Forward = reduce::Monoid<reduce::LogAddExp, Value>;
    using Backward = ScaledSum<Value>;
    using Recorder = RecordProgram<T, Forward>;
    static constexpr Pass pass = Pass::unwind;

    bool exclusive;

    template <class Tile>
    OPS_DEVICE static auto load(const Tile& tile) {
        using Loaded = decltype(tile.template load<T>(0));
        return Array<Loaded, 2>{{tile.template load<T>(0), tile.template load<T>(1)}};
    }

    template <class Tile, class Inputs, class Rest>
    OPS_DEVICE void operator()(const Tile& tile, const Inputs& inputs, Rest& rest) const {
        constexpr int items = Tile::items;
        static_assert(items <= 32, "the padded items are bits of one word");
        const auto x = inputs[0].values();
        const auto entering = rest.before(tile, fold_run<Forward>(tile, x));

        // An exclusive output is the inclusive one of the step before, so each dy moves back a
        // step.
        auto terms = inputs[1].values();
        Value handed_back = 0;
        if (exclusive) {
            handed_back = terms[0] * reciprocal(1 + entering.tail);
            OPS_UNROLL
            for (int i = 1; i < items; ++i) terms[i - 1] = tile.starts_line(i) ? 0 : terms[i];
            terms[items - 1] = 0;
        }

        // Forward: the coefficients of the recurrence.
        Array<Value, items> own;   // exp(x_i - m_i)
        Array<Value, items> kept;  // exp(m_{i-1} - m_i)
        std::uint32_t padded = 0;
        auto state = entering;
        OPS_UNROLL
        for (int i = 0; i < items; ++i) {
            if (i > 0 && tile.starts_line(i)) state.max = lowest<Value>;  // scales the tail to 0
            const Value scale = decay(state.max, x[i]);
            own[i] = x[i] > state.max ? 1 : scale;
            kept[i] = x[i] > state.max ? scale : 1;
            state = {max_or_nan(state.max, x[i]), state.tail * kept[i] + scale};
            terms[i] *= reciprocal(1 + state.tail);
            if (x[i] == lowest<Value>) padded |= 1U << i;
        }

        // Backward: once for what this run hands to earlier ones, once more with what it is handed.
        const auto unwind = [&](Value from_later) {
            Array<Value, items> g;
            g[items - 1] = terms[items - 1] + from_later;
            OPS_UNROLL
            for (int i = items - 1; i > 0; --i) {
                g[i - 1] = tile.starts_line(i) ? terms[i - 1] : terms[i - 1] + kept[i] * g[i];
            }
            return g;
        };
        handed_back += kept[0] * unwind(0)[0];
        // The next run entered at this run's last maximum, so the sum needs no rescaling.
        auto dx = unwind(rest.after(tile, {-entering.max, handed_back}).sum);
        OPS_UNROLL
        for (int i = 0; i < items; ++i) dx[i] *= own[i];

        // Where x is -inf the gradient is 0, even if g is NaN.
        if (padded != 0) {
            OPS_UNROLL
            for (int i = 0; i < items; ++i) dx[i] = (padded >> i & 1U) != 0 ? 0 : dx[i];
        }
        tile.template store<T>(2, dx);
    }
};

}  // namespace ops::detail
