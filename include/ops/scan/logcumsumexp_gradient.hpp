// The gradient of logcumsumexp, from x and dy: dx_i = Σ_{j≥i} dy_j · exp(x_i - y_j).
//
// With running maxima m_j and sums s_j, y_j = m_j + ln s_j, this is dx_i = exp(x_i - m_i) · g_i for
//
//     g_i = dy_i / s_i + exp(m_i - m_{i+1}) · g_{i+1}.
//
// One of the two exponentials of a step is 1, and the forward scan needs the other anyway. No
// exponent is positive and no logarithm is taken. A thread uses the recurrence as it stands, or in
// a long line the form of pending_gradient.hpp. Between threads g has an exponent, since a long
// product of factors would pile up error.
//
// While a line has held only -inf, s is 0 and g is not finite. That reaches only earlier steps,
// whose x is -inf too, and the gradient at any -inf is set to 0 at the end. +inf takes part
// as the largest finite number, so that a finite x gets nothing from it, and its own gradient is
// set to NaN.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "ops/reduce/log_add_exp.hpp"
#include "ops/scan/pending_gradient.hpp"
#include "ops/scan/program.hpp"
#include "ops/scan/scaled_sum.hpp"

namespace ops::detail {

/// The initial state is one more x before the line, and its `State` here is the g of that step.
template <class T>
struct LogCumSumExpGradientCarry {
    using Element = T;
    using Value = accumulator_t<T>;
    using State = Value;

    struct Start {
        typename ScaledSum<Value>::State initial;
        Value d_final;
    };

    /// The sum keeps what an exponent of `Value` has lost of the state. Past e^40 it only
    /// matters on which side of that exponent the state lies.
    OPS_DEVICE static Start open(const LineStates<T>& states) {
        constexpr Value floor = ScaledSum<Value>::floor;
        const double initial = states.forward.get_or(lowest<double>);
        const Value rounded = std::fmin(std::fmax(static_cast<Value>(initial), floor), -floor);
        const auto lost = static_cast<Value>(std::fmin(std::fmax(initial - rounded, -40.0), 40.0));
        const Value sum = initial == lowest<double> ? 0
                          : is_nan(initial)         ? static_cast<Value>(initial)
                                                    : fast_exp(lost);
        return {{rounded, sum}, static_cast<Value>(states.entering.get_or(0))};
    }

    OPS_DEVICE static void close(const LineStates<T>& states, const State* g) {
        const double initial = states.forward.get_or(lowest<double>);
        const double slope =
            g != nullptr ? *g * open(states).initial.sum : states.entering.get_or(0);
        states.leaving.set(initial == lowest<double> ? 0 : slope + 0 * initial);
    }
};

/// Operands 0 and 1 are x and dy; operand 2 becomes dx. The registers for a state would cost every
/// call up to a tenth of its speed, so only the program that `Carries` takes one.
template <class T, bool Carries = false>
struct LogCumSumExpGradient : Reads<T, 2> {
    using Problem = ScanProblem<3>;
    using Value = accumulator_t<T>;
    using PrefixOp = ScaledSum<Value>;
    using SuffixOp = ScaledSum<Value>;
    using Carry = LogCumSumExpGradientCarry<T>;
    using WithState = LogCumSumExpGradient<T, true>;
    static constexpr Pass pass = Pass::gradient;
    static constexpr bool reads_checkpoints = true;
    static constexpr int instructions = ScanProgram<T, reduce::LogAddExp>::instructions;

    bool exclusive;
    std::int64_t unused_step;  // the last one if that is in no output, else -1
    Checkpoints<Value> checkpoints;
    Carried<Carry> carried{};

    OPS_DEVICE auto preload(auto load) const {
        return load(exclusive, unused_step, checkpoints, carried);
    }

    static LogCumSumExpGradient of(const Problem& problem) {
        return {{},
                problem.exclusive,
                problem.exclusive ? problem.lines.step.length - 1 : -1,
                {problem.saved}};
    }

    template <class Operands>
    struct Inputs {
        typename Checkpoints<Value>::State checkpoint;
        Operands operands;
    };

    template <class Tile>
    OPS_DEVICE auto load(const Tile& tile) const {
        using Operands = decltype(Reads<T, 2>::load(tile));
        return Inputs<Operands>{checkpoints.load(tile), Reads<T, 2>::load(tile)};
    }

    template <class Tile>
    OPS_DEVICE void load(const Prefetcher<Tile>& prefetcher) const {
        checkpoints.prefetch(prefetcher.tile);
        Reads<T, 2>::load(prefetcher);
    }

    struct PrefixPass : Reads<T> {
        using PrefixOp = ScaledSum<Value>;
        static constexpr Pass pass = Pass::upsweep;

        Carried<Carry> carried;

        template <class Tile, class Operands, class Callback>
        OPS_DEVICE void operator()(const Tile& tile, const Operands& inputs,
                                   Callback& callback) const {
            auto x = pad_peel(tile, inputs[0], lowest<Value>);
            set_aside(tile, x, [] { return 0U; });
            callback.before(tile, from_start(tile, carried, PrefixOp::fold(tile, x)));
        }
    };

    /// Both programs share the kernels of one.
    using Upsweep = typename LogCumSumExpGradient<T>::PrefixPass;

    Upsweep upsweep() const { return {{}, carried}; }

    template <class Tile, class Operands, class Callback>
    OPS_DEVICE void operator()(const Tile& tile, const Inputs<Operands>& inputs,
                               Callback& callback) const {
        constexpr int K = Tile::items;
        auto x = pad_peel(tile, inputs.operands[0], lowest<Value>);
        std::int64_t unused = unused_step;
        const auto* start = Carries ? carried.start(tile) : nullptr;
        if (start != nullptr) [[unlikely]] {
            x = pad_items(x, tile.valid_items(), lowest<Value>);
            if (start->d_final != 0) unused = -1;
        }
        const std::uint32_t unused_lasts = unused_in_segments(tile);
        const auto left_out = [&] {
            return HasSegments<Tile> ? unused_lasts : items_at(tile, unused);
        };
        Aside<K> aside = set_aside(tile, x, left_out);
        auto total = PrefixOp::fold(tile, x);
        if constexpr (Carries) total = from_start(tile, carried, total);
        auto entering = prefix(tile, inputs.checkpoint, total, callback);
        if (start != nullptr) [[unlikely]] {
            entering = PrefixOp::merge(start->initial, entering);
        }
        if (Carries && has_bit(carried.firsts_with_start(tile), 0)) [[unlikely]] {
            entering = carried.start_of_first(tile, 0).initial;
        }
        if (is_nan(entering.sum) || (Carries && HasSegments<Tile>)) aside |= left_out();

        const auto dy = inputs.operands[1].values();
        Array<Value, K> dx;
        if constexpr (HasLongLines<Callback> && sizeof(T) < 8) {
            dx = in_long_line(tile, x, dy, entering, total, callback);
        } else {
            dx = by_recurrence(tile, x, dy, entering, callback);
        }
        if (aside != 0) {
            const auto nans = static_cast<std::uint32_t>(aside >> K);
            if (nans != 0) overwrite(dx, nans, not_a_number);
            overwrite(dx, static_cast<std::uint32_t>(aside), 0);
        }
        tile.template store<T>(2, dx);
    }

  private:
    using State = typename PrefixOp::State;

    template <int K>
    struct Recurrence {
        Array<Value, K> own;    // exp(x_i - m_i)
        Array<Value, K> kept;   // exp(m_{i-1} - m_i)
        Array<Value, K> terms;  // dy_i / s_i
        Value spill;            // the term that belongs to the step before item 0
        Value sum;              // the last s_i
    };

    static constexpr Value not_a_number = std::numeric_limits<Value>::quiet_NaN();

    /// Two bits for each of K items: first those that get 0, and then those that get NaN.
    template <int K>
    using Aside = ItemBits<2 * K>;

    template <int K>
    OPS_DEVICE static void overwrite(Array<Value, K>& dx, std::uint32_t items, Value value) {
        OPS_UNROLL
        for (int i = 0; i < K; ++i) dx[i] = (items >> i & 1U) != 0 ? value : dx[i];
    }

    /// The state before a thread's items. A checkpoint enters the scan by the tile's first thread.
    template <class Tile, class Callback>
    OPS_DEVICE State prefix(const Tile& tile, typename Checkpoints<Value>::State checkpoint,
                            State total, Callback& callback) const {
        const bool resumes = checkpoints.precede(tile);
        State saved = PrefixOp::identity();
        if (resumes) {
            saved = PrefixOp::of(checkpoint);
            total = PrefixOp::merge(saved, total);
        }
        const State earlier = callback.before(tile, total);
        return select_value(resumes, saved, earlier);
    }

    /// The gradient of the final state, if this thread has the last step of a line that has one.
    template <class Tile>
    OPS_DEVICE Value d_final(const Tile& tile) const {
        const auto* start = Carries ? carried.start(tile) : nullptr;
        if (start == nullptr) return 0;
        const int left = carried.steps_left(tile);
        return left > 0 && left <= Tile::items ? start->d_final : 0;
    }

    /// The gradients of a thread that is `entering` with that prefix, and has that `total`.
    template <class Tile, int K, class Callback>
    OPS_DEVICE Array<Value, K> in_long_line(const Tile& tile, const Array<Value, K>& x,
                                            const Array<Value, K>& dy, State entering, State total,
                                            Callback& callback) const {
        const PendingGradient<Value, K> pending(x, dy, total.exponent, entering.exponent,
                                                entering.sum, exclusive);
        Value later = d_final(tile);
        if (later != 0) later *= reciprocal(PrefixOp::merge(entering, total).sum);
        later += callback.after(tile, {-entering.exponent, pending.handed_back(later)}).sum;
        if constexpr (Carries) {
            carried.leave_at_first_step(tile, [&] { return pending.handed_back(later); });
        }
        return pending.finish(later);
    }

    /// The same for any tile.
    template <class Tile, int K, class Callback>
    OPS_DEVICE Array<Value, K> by_recurrence(const Tile& tile, const Array<Value, K>& x,
                                             const Array<Value, K>& dy, State entering,
                                             Callback& callback) const {
        auto steps = exclusive ? recurrence<true>(tile, x, dy, entering)
                               : recurrence<false>(tile, x, dy, entering);
        if (const Value last = d_final(tile); last != 0) [[unlikely]] {
            steps.terms[K - 1] += last * reciprocal(steps.sum);
        }

        // Once for what this thread passes to earlier ones, and again with what it receives. The
        // next thread started from this one's last maximum, so that needs no rescaling.
        const Value handed_back = steps.spill + steps.kept[0] * unwind(tile, steps, 0)[0];
        auto dx = unwind(tile, steps, callback.after(tile, {-entering.exponent, handed_back}).sum);
        if constexpr (Carries) {
            carried.leave_at_first_step(tile, [&] { return steps.spill + steps.kept[0] * dx[0]; });
            carried.leave_at_firsts(tile, [&](int i) {
                const Value g = select_item(steps.kept, i) * select_item(dx, i);
                if (!exclusive || carried.starts == nullptr) return g;
                return g +
                       select_item(dy, i) * reciprocal(carried.start_of_first(tile, i).initial.sum);
            });
        }

        OPS_UNROLL
        for (int i = 0; i < Tile::items; ++i) dx[i] *= steps.own[i];
        return dx;
    }

    /// The `total` of a thread's last segment, with its initial state if it starts here.
    template <class Tile>
    OPS_DEVICE static State from_start(const Tile& tile, const Carried<Carry>& states,
                                       State total) {
        states.with_latest_start(tile, [&](int /*item*/, typename Carry::Start start) {
            total = PrefixOp::merge(start.initial, total);
        });
        return total;
    }

    /// A bit for each item that is the last of a segment, and in neither an output nor a state.
    template <class Tile>
    OPS_DEVICE std::uint32_t unused_in_segments([[maybe_unused]] const Tile& tile) const {
        std::uint32_t bits = 0;
        if constexpr (HasSegments<Tile>) {
            if (!exclusive) return 0;
            bits = tile.lasts();
            if constexpr (Carries) {
                carried.for_each_last(tile, [&](int i, typename Carry::Start start) {
                    if (start.d_final != 0) bits &= ~(1U << i);
                });
            }
        }
        return bits;
    }

    /// A bit for each item that is the `last` step of its line, or none if that is -1.
    template <class Tile>
    OPS_DEVICE static std::uint32_t items_at(const Tile& tile, std::int64_t last) {
        if (last < 0) return 0;
        std::uint32_t bits = 0;
        OPS_NO_UNROLL
        for (std::int64_t i = last - tile.first_step(); i >= 0 && i < Tile::items; i += last + 1) {
            bits |= 1U << i;
        }
        return bits;
    }

    /// Finds the items whose gradient the recurrence does not give, and replaces what would spoil
    /// it for the others. Few threads have any. `unused()` has a bit for each item that is in no
    /// output.
    template <class Tile, int K, class Unused>
    OPS_DEVICE static Aside<K> set_aside(const Tile& tile, Array<Value, K>& x,
                                         const Unused& unused) {
        static_assert(K <= 32);
        Value zero = 0;  // unless an item is not finite
        OPS_UNROLL
        for (const Value item : x.items) zero += item * 0;
        if (zero == 0) return 0;

        // Mostly that is padding.
        Aside<K> bits = 0;
        Value most = x[0];
        OPS_UNROLL
        for (int i = 0; i < K; ++i) {
            if (x[i] == lowest<Value>) bits |= 1U << i;
            most = max_or_nan(most, x[i]);
        }
        if (most < highest<Value>) return bits;

        const HeadFlags heads = tile.heads();
        const std::uint32_t left_out = unused();
        bool after_nan = false;
        OPS_UNROLL
        for (int i = 0; i < K; ++i) {
            if (i > 0 && heads.at(i)) after_nan = false;
            if ((left_out >> i & 1U) != 0) x[i] = lowest<Value>;
            after_nan |= is_nan(x[i]);
            if (x[i] == highest<Value> || after_nan) bits |= Aside<K>{1} << (K + i);
            if (x[i] == highest<Value>) x[i] = -PrefixOp::floor;
        }
        return bits | left_out;
    }

    /// An exclusive output is the inclusive one of the step before, so each dy moves back a step.
    template <bool Exclusive, class Tile, int K>
    OPS_DEVICE Recurrence<K> recurrence(const Tile& tile, const Array<Value, K>& x,
                                        const Array<Value, K>& dy, State state) const {
        const HeadFlags heads = tile.heads();
        Recurrence<K> steps;
        steps.spill = Exclusive ? dy[0] * reciprocal(state.sum) : 0;
        OPS_UNROLL
        for (int i = 0; i < K; ++i) {
            if (i > 0 && heads.at(i)) state = PrefixOp::identity();
            if (Carries && i > 0 && has_bit(carried.firsts_with_start(tile), i)) [[unlikely]] {
                state = carried.start_of_first(tile, i).initial;
            }
            const Value scale = fast_exp(-std::fabs(x[i] - state.exponent));
            steps.own[i] = rescaling(x[i], state.exponent, scale);
            steps.kept[i] = rescaling(state.exponent, x[i], scale);
            state = {std::fmax(state.exponent, x[i]), state.sum * steps.kept[i] + steps.own[i]};
            Value weight = !Exclusive ? dy[i] : i + 1 < K && !heads.at(i + 1) ? dy[(i + 1) % K] : 0;
            if constexpr (Carries && HasSegments<Tile>) {
                if (has_bit(carried.lasts_with_start(tile), i)) [[unlikely]] {
                    weight += carried.start_of_last(tile, i).d_final;
                }
            }
            steps.terms[i] = weight * reciprocal(state.sum);
        }
        steps.sum = state.sum;
        return steps;
    }

    /// The g of each step.
    template <class Tile, int K>
    OPS_DEVICE static Array<Value, K> unwind(const Tile& tile, const Recurrence<K>& steps,
                                             Value from_later) {
        const HeadFlags heads = tile.heads();
        Array<Value, K> g = steps.terms;
        g[K - 1] += from_later;
        OPS_UNROLL
        for (int i = K - 1; i > 0; --i) {
            if (!heads.at(i)) g[i - 1] += steps.kept[i] * g[i];
        }
        return g;
    }
};

}  // namespace ops::detail
