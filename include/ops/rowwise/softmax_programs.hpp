// The arithmetic and the instances of the softmaxes and their gradients.
#pragma once

#include "ops/rowwise/exponentials.hpp"
#include "ops/rowwise/softmax.hpp"
#include "ops/rowwise/tunings.hpp"

namespace ops::detail {

template <class T>
struct SoftmaxProgram : RowProgram<T> {
    using Value = accumulator_t<T>;
    using M = ExpSum<Value>;

    struct Result {
        Value peak, normaliser;
    };

    bool is_log;

    explicit SoftmaxProgram(const RowSoftmaxProblem& problem) : is_log(problem.is_log) {}

    OPS_DEVICE static typename M::State accumulate(const auto& tile, Nothing, const auto& in) {
        return sum_exponentials(tile, in[of_x]);
    }

    OPS_DEVICE Result finish(const Row<T>& /*row*/, Nothing, typename M::State state) const {
        const auto sum = normaliser_of(state);
        return {sum.peak, is_log ? sum.logarithm() : sum.inverse()};
    }

    OPS_DEVICE void map(const auto& tile, Result row, const auto& in, auto& /*sums*/) const {
        tile.store(of_y, tile.fill([&](int i) {
            const Value gap = in[of_x][i] - row.peak;
            return is_log ? gap - row.normaliser : fast_exp(gap) * row.normaliser;
        }));
    }
};

/// Where y is 0 the gradient is 0 and dy counts for nothing, even if that is not finite.
template <class T>
struct SoftmaxGradient : RowProgram<T> {
    using Value = accumulator_t<T>;
    using State = Array<Value, 1>;
    static constexpr int inputs = 2;

    explicit SoftmaxGradient(const RowProblem& /*problem*/) {}

    OPS_DEVICE static State accumulate(const auto& tile, Nothing, const auto& in) {
        return span_sums<1>(tile, [&](State& dot, int i) {
            if (in[of_x][i] != 0) dot[0] += in[of_x][i] * in[of_dy][i];
        });
    }

    OPS_DEVICE static Value finish(const Row<T>& /*row*/, Nothing, State dot) { return dot[0]; }

    OPS_DEVICE static void map(const auto& tile, Value dot, const auto& in, auto& /*sums*/) {
        tile.store(of_dx, tile.fill([&](int i) {
            const Value y = in[of_x][i];
            return y == 0 ? 0 : y * (in[of_dy][i] - dot);
        }));
    }
};

template <class T>
struct LogSoftmaxGradient : RowProgram<T> {
    using Value = accumulator_t<T>;
    static constexpr int inputs = 2;

    struct M {
        struct State {
            typename ExpSum<Value>::State exponentials;
            Value dy;
        };

        OPS_DEVICE static State identity() { return {ExpSum<Value>::identity(), 0}; }
        OPS_DEVICE static State merge(State a, State b) {
            return {ExpSum<Value>::merge(a.exponentials, b.exponentials), a.dy + b.dy};
        }
    };

    struct Result {
        Value peak, factor;
    };

    explicit LogSoftmaxGradient(const RowProblem& /*problem*/) {}

    OPS_DEVICE static typename M::State accumulate(const auto& tile, Nothing, const auto& in) {
        const auto add_dy = [&](auto& sums, int i, auto&&...) { sums[0] += in[of_dy][i]; };
        const auto found = sum_exponentials<1>(tile, in[of_x], Value{1}, add_dy);
        return {found.state, found.extra[0]};
    }

    OPS_DEVICE static Result finish(const Row<T>& /*row*/, Nothing, typename M::State state) {
        const auto sum = normaliser_of(state.exponentials);
        return {sum.peak, state.dy * sum.inverse()};
    }

    OPS_DEVICE static void map(const auto& tile, Result row, const auto& in, auto& /*sums*/) {
        tile.store(of_dx, tile.fill([&](int i) {
            return in[of_dy][i] - fast_exp(in[of_x][i] - row.peak) * row.factor;
        }));
    }
};

template <class T, bool IsLog>
struct InstanceList<AnySoftmax<T, IsLog>>
    : RowInstances<RowSoftmaxProblem, SoftmaxProgram<T>, one_input_tuning<T>> {};

template <class T>
struct InstanceList<SoftmaxBackward<T>>
    : RowInstances<RowProblem, SoftmaxGradient<T>, two_input_tuning<T>> {};

template <class T>
struct InstanceList<LogSoftmaxBackward<T>>
    : RowInstances<RowProblem, LogSoftmaxGradient<T>, two_input_tuning<T>> {};

}  // namespace ops::detail
