// The arithmetic and the instances of the norms and their gradients. `IsCentred` makes a layer norm
// of an RMS norm.
#pragma once

#include <cmath>
#include <cstdint>

#include "ops/rowwise/norm.hpp"
#include "ops/rowwise/tunings.hpp"

namespace ops::detail {

/// The moments of some values times `scale`, a power of two that brings the largest near 1. So no
/// square overflows, and none that matters underflows. The mean is `high` + `low`, as deviations
/// may be as small as the last digit of one float. The merge is that of Chan, Golub and LeVeque.
template <class Value>
struct ScaledMoments {
    struct State {
        Value count, scale, high, low, squares;
    };

    OPS_DEVICE static State identity() { return {0, scale_for(Value{0}), 0, 0, 0}; }

    /// 2^−exponent, of a magnitude that is brought within the normal numbers.
    OPS_DEVICE static Value scale_for(Value magnitude) {
        using Bits = std::conditional_t<sizeof(Value) == 4, std::uint32_t, std::uint64_t>;
        constexpr Bits unit = Bits{1} << (sizeof(Value) == 4 ? 23 : 52);
        constexpr Bits infinity = ~Bits{0} / 2 - (unit - 1);
        const Bits exponent = bit_cast<Bits>(magnitude) & infinity;
        const Bits mirrored = exponent < infinity - 2 * unit ? infinity - unit - exponent : unit;
        return bit_cast<Value>(exponent == 0 ? mirrored - unit : mirrored);
    }

    OPS_DEVICE static State merge(State a, State b) {
        if (a.count == 0) return b;
        const Value scale = std::fmin(a.scale, b.scale);
        a = rescaled(a, scale);
        b = rescaled(b, scale);
        const Value count = a.count + b.count;
        const Value share = b.count * reciprocal(count);
        const Value gap = (b.high - a.high) + (b.low - a.low);
        const Value move = gap * share + a.low;
        const Value high = a.high + move;
        return {count, scale, high, move - (high - a.high),
                gap * gap * (a.count * share) + (a.squares + b.squares)};
    }

  private:
    OPS_DEVICE static State rescaled(State state, Value scale) {
        const Value ratio = scale * scale_for(state.scale);
        return {state.count, scale, state.high * ratio, state.low * ratio,
                state.squares * ratio * ratio};
    }
};

/// What normalises a row, and what its gradient is given: x̂ = (x / 2 − `half_mean`) · `factor` +
/// `offset`, or without a mean x · `factor`. Halves are never too far apart to subtract.
template <class Value, bool IsCentred>
struct Standardiser {
    static constexpr int words = norm_words(IsCentred);

    Array<Value, words> saved;  // factor, half_mean, offset

    OPS_DEVICE Value inverse_deviation() const { return IsCentred ? saved[0] / 2 : saved[0]; }

    OPS_DEVICE Value operator()(Value x) const {
        if constexpr (IsCentred) {
            return (x / 2 - saved[1]) * saved[0] + saved[2];
        } else {
            return x * saved[0];
        }
    }
};

template <class T, bool IsCentred, bool AddsResidual = false>
struct NormProgram : RowProgram<T> {
    using Value = accumulator_t<T>;
    using M = ScaledMoments<Value>;
    using Result = Standardiser<Value, IsCentred>;
    static constexpr int inputs = AddsResidual ? 2 : 1;

    Value root_eps, inverse_root_eps, per_step;

    explicit NormProgram(const NormProblem& problem)
        : root_eps(static_cast<Value>(std::sqrt(problem.eps))),
          inverse_root_eps(root_eps > 0 ? 1 / root_eps : highest<Value>),
          per_step(1 / static_cast<Value>(std::max<std::int64_t>(problem.lines.step.length, 1))) {}

    OPS_DEVICE static void prepare(const auto& tile, auto& in) {
        if constexpr (AddsResidual) {
            in[of_x] = tile.fill([&](int i) { return in[of_x][i] + in[of_residual][i]; });
        }
    }

    /// Two passes over the registers: for the scale and a value near the mean, and for the rest.
    OPS_DEVICE typename M::State accumulate(const auto& tile, Nothing, const auto& in) const {
        const auto& x = in[of_x];
        const auto count = static_cast<Value>(tile.size());
        const Value scale = M::scale_for(span_max<true>(tile, x, root_eps));
        if constexpr (IsCentred) {
            const Value divisor = std::fmax(count, Value{1});
            const Value first = first_lane(tile, x[0]) * scale;
            const auto gaps =
                span_sums<1>(tile, [&](auto& sum, int i) { sum[0] += x[i] * scale - first; });
            const Value high = first + gaps[0] * reciprocal(divisor);
            const auto sums = span_sums<2>(tile, [&](auto& both, int i) {
                const Value gap = x[i] * scale - high;
                both[0] += gap;
                both[1] += gap * gap;
            });
            const Value low = sums[0] * reciprocal(divisor);
            return {count, scale, high, low, sums[1] - sums[0] * low};
        } else {
            const auto squares = span_sums<1>(
                tile, [&](auto& sum, int i) { sum[0] += (x[i] * scale) * (x[i] * scale); });
            return {count, scale, 0, 0, squares[0]};
        }
    }

    OPS_DEVICE Result finish(const Row<T>& row, Nothing, typename M::State state) const {
        // Beside a large constant row, the scaled eps underflows.
        const Value floor = root_eps * state.scale;
        const Value scaled = reciprocal_root(state.squares * per_step + floor * floor);
        const Value inverse = state.squares == 0 ? inverse_root_eps : scaled * state.scale;
        Result result{{{inverse}}};
        if constexpr (IsCentred) {
            const Value half_unit = M::scale_for(state.scale) / 2;
            const Value factor = 2 * inverse;
            result = {{{factor, state.high * half_unit, -(state.low * half_unit) * factor}}};
        }
        row.save(result.saved);
        return result;
    }

    OPS_DEVICE static void map(const auto& tile, Result standard, const auto& in, auto& /*sums*/) {
        if constexpr (AddsResidual) tile.store(of_sum, in[of_x]);
        const auto y = [&](Value x, Value weight, Value bias) {
            return IsCentred ? standard(x) * weight + bias : standard(x) * weight;
        };
        tile.store(of_y, tile.template map_weighted<IsCentred ? 2 : 1>(of_weight, in[of_x], y));
    }
};

/// With g = dy · weight, dx = (g − x̂ · mean of g · x̂ − mean of g) / deviation.
template <class T, bool IsCentred>
struct NormGradient : RowProgram<T> {
    using Value = accumulator_t<T>;
    using Standard = Standardiser<Value, IsCentred>;
    using Given = Standard;
    static constexpr int inputs = 2;
    static constexpr int column_sums = IsCentred ? 2 : 1;
    using M = Sums<Value, column_sums>;

    struct Result {
        Standard standard;
        typename M::State means;
    };

    Value per_step;

    explicit NormGradient(const RowProblem& problem)
        : per_step(1 / static_cast<Value>(std::max<std::int64_t>(problem.lines.step.length, 1))) {}

    OPS_DEVICE static Standard read(const Row<T>& row) {
        return {row.template saved<Standard::words>()};
    }

    OPS_DEVICE static void prefetch(const auto& tile) {
        if constexpr (!IsCentred) tile.prefetch(of_dsum, 0);
    }

    OPS_DEVICE static typename M::State accumulate(const auto& tile, Standard standard,
                                                   const auto& in) {
        return span_sums<column_sums>(tile, [&](auto& sums, int i) {
            const Value g = in[of_dy][i] * in[of_weight][i];
            sums[0] += g * standard(in[of_x][i]);
            if constexpr (IsCentred) sums[1] += g;
        });
    }

    OPS_DEVICE Result finish(const Row<T>& /*row*/, Standard standard,
                             typename M::State sums) const {
        return {standard, generate_array<column_sums>([&](int k) { return sums[k] * per_step; })};
    }

    OPS_DEVICE static void map(const auto& tile, Result row, const auto& in, auto& sums) {
        const auto dsum = IsCentred ? decltype(tile.issue(0)){} : tile.template load_or<0>(of_dsum);
        tile.store(of_dx, tile.fill([&](int i) {
            const Value dy = in[of_dy][i];
            const Value standard = row.standard(in[of_x][i]);
            const Value across = dy * in[of_weight][i] - standard * row.means[0];
            sums[i][0] += dy * standard;
            if constexpr (IsCentred) {
                sums[i][1] += dy;
                return (across - row.means[1]) * row.standard.inverse_deviation();
            } else {
                return across * row.standard.inverse_deviation() + dsum[i];
            }
        }));
    }
};

template <class T, bool IsCentred>
struct InstanceList<Norm<T, IsCentred>>
    : RowInstances<NormProblem, NormProgram<T, IsCentred>, norm_tuning<T, IsCentred>> {};

template <class T>
struct InstanceList<AddRmsNorm<T>>
    : RowInstances<NormProblem, NormProgram<T, false, true>, two_input_tuning<T>> {};

template <class T, bool IsCentred>
struct InstanceList<NormBackward<T, IsCentred>>
    : RowInstances<RowProblem, NormGradient<T, IsCentred>, norm_gradient_tuning<T, IsCentred>> {};

}  // namespace ops::detail
