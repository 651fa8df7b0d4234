// The linear recurrence h_t = a_t · h_{t-1} + b_t is a scan of the maps h → a_t · h + b_t.
//
// So is its gradient, run the other way. With g_t the whole gradient of h_t, and c_t = a_t · g_t
// what step t hands back,
//
//     c_t = a_t · c_{t+1} + a_t · dh_t,    db_t = g_t = dh_t + c_{t+1},    da_t = g_t · h_{t-1}.
//
// That needs no a from another step. It starts from the gradient of the final state, and its last c
// is that of the initial one.
#pragma once

#include <cmath>

#include <type_traits>

#include "ops/reduce/scaled.hpp"
#include "ops/scan/program.hpp"
#include "ops/scan/recurrence_problem.hpp"

namespace ops::detail {

/// The maps h → scale · h + shift, one after another. A shift is part of some h. A scale is not,
/// and may leave the range of `T` where h does not, so it has an exponent of its own.
template <class T>
struct Affine {
    struct State {
        Scaled<T> scale;  // normalized
        T shift;

        OPS_DEVICE T of(T h) const { return scale.times(h) + shift; }
    };

    OPS_DEVICE static State identity() { return {{1, 0}, 0}; }

    OPS_DEVICE static State constant(T h) { return {{0, 0}, h}; }

    OPS_DEVICE static State merge(State first, State then) {
        return {(then.scale * first.scale).normalized(), then.of(first.shift)};
    }

    /// The map of a thread's last line. Its first step also multiplies the 0 before it, which keeps
    /// a NaN there. The scale is a plain product unless that leaves the range.
    template <class Values>
    OPS_DEVICE static State total(HeadFlags heads, const Values& a, const Values& b) {
        T scale = 1;
        T shift = 0;
        T least = 1;
        OPS_UNROLL
        for (int i = 0; i < Values::size; ++i) {
            const bool restarts = i > 0 && heads.at(i);
            scale = restarts ? a[i] : scale * a[i];
            shift = a[i] * (restarts ? 0 : shift) + b[i];
            least = std::fmin(least, std::fabs(scale));
        }
        if (are_moderate(least, std::fabs(scale))) return {Scaled<T>::of(scale), shift};
        return {SerialScan<Product<T>>::total(heads, again(a)).normalized(), shift};
    }

    /// The h after each item, or before it.
    template <bool Exclusive, class Values>
    OPS_DEVICE static Values outputs(HeadFlags heads, const Values& a, const Values& b, T h) {
        return generate_like(b, [&](int i) {
            const T earlier = i > 0 && heads.at(i) ? 0 : h;
            h = a[i] * earlier + b[i];
            return Exclusive ? earlier : h;
        });
    }
};

template <class T>
struct RecurrenceCarry {
    using Element = T;
    using Value = accumulator_t<T>;
    using State = typename Affine<Value>::State;

    struct Start {
        Value h;
    };

    OPS_DEVICE static Start open(const LineStates<T>& states) {
        return {static_cast<Value>(states.entering.get_or(0))};
    }

    /// A segment's start has gone into its first step, and so into its total.
    OPS_DEVICE static void close(const LineStates<T>& states, const State* total) {
        const bool goes_on = states.entering.is_given() && !(states.is_segment && total != nullptr);
        const State map = total != nullptr ? *total : Affine<Value>::identity();
        const Affine<double>::State wide{map.scale.template as<double>(), map.shift};
        states.leaving.set(goes_on ? wide.of(states.entering.get()) : wide.shift);
    }
};

/// Scans the maps h → a · h + b.
template <bool Exclusive, class Carry, class Tile, class Values, class Callback>
OPS_DEVICE Values scan_maps(const Tile& tile, const Values& a, const Values& b,
                            const Carried<Carry>& carried, Callback& callback) {
    using M = Affine<typename Carry::Value>;
    const auto total = M::total(tile.heads(), a, b);
    const auto earlier = callback.before(tile, total);
    carried.leave(tile, [&] { return M::merge(earlier, total); });
    const auto* start = carried.start(tile);
    return M::template outputs<Exclusive>(tile.heads(), again(a), again(b),
                                          start != nullptr ? earlier.of(start->h) : earlier.shift);
}

/// Operands 0 and 1 are a and b, which has elements of `B`; operand 2 becomes h.
template <class T, class B>
struct RecurrenceProgram {
    using Element = T;
    using Value = accumulator_t<T>;
    using Problem = RecurrenceProblem;
    using PrefixOp = Affine<Value>;
    using Carry = RecurrenceCarry<T>;
    static constexpr Pass pass = Pass::scan;
    static constexpr int instructions = 7;

    Carried<Carry> carried{};

    OPS_DEVICE auto preload(auto load) const { return load(carried); }

    static RecurrenceProgram of(const Problem& /*problem*/) { return {}; }

    template <class Gates, class Inputs>
    struct Operands {
        Gates a;
        Inputs b;
    };

    template <class Tile>
    OPS_DEVICE static auto load(const Tile& tile) {
        if constexpr (std::is_same_v<T, B>) {
            const auto both = load_for_pairs<T, 2>(tile);
            using Loaded = std::remove_cvref_t<decltype(both[0])>;
            return Operands<Loaded, Loaded>{both[0], both[1]};
        } else {
            return Operands<decltype(tile.template load<T>(0)), decltype(tile.template load<B>(1))>{
                tile.template load<T>(0), tile.template load<B>(1)};
        }
    }

    template <class Tile, class Inputs, class Callback>
    OPS_DEVICE void operator()(const Tile& tile, const Inputs& inputs, Callback& callback) const {
        if constexpr (SuitsPairs<Tile, T, 2>) {
            const auto a = pad_items(inputs.a.pairs(), tile.valid_items(), 1.0F);
            const auto b = pad_items(inputs.b.pairs(), tile.valid_items(), 0.0F);
            tile.template store<T>(2, scan_maps<false>(tile, a, b, carried, callback));
        } else {
            auto a = pad_peel(tile, inputs.a, Value{1});
            carried.pad(tile, a, Value{1});
            auto b = pad_peel(tile, inputs.b, Value{0});
            carried.for_each_first(tile, [&](int i, typename Carry::Start start) {
                replace_item(b, i, select_item(a, i) * start.h + select_item(b, i));
                replace_item(a, i, Value{1});
            });
            const auto h = scan_maps<false>(tile, a, b, carried, callback);
            carried.leave_at_lasts(tile,
                                   [&](int i) { return PrefixOp::constant(select_item(h, i)); });
            tile.template store<T>(2, h);
        }
    }
};

template <class T>
struct RecurrenceGradientCarry : RecurrenceCarry<T> {
    using Base = RecurrenceCarry<T>;

    struct Start : Base::Start {
        typename Base::Value initial;  // the h before the first step, which is the last one here
    };

    OPS_DEVICE static Start open(const LineStates<T>& states) {
        return {Base::open(states), static_cast<typename Base::Value>(states.forward.get_or(0))};
    }
};

/// Operands 0 to 2 are a, h and dh; 3 and 4 become da and db, which have elements of `A` and `B`.
/// The steps run from last to first, so h_{t-1} is the next item.
template <class T, class B, class A = T>
struct RecurrenceGradient {
    using Element = T;
    using Value = accumulator_t<T>;
    using Problem = RecurrenceGradientProblem;
    using PrefixOp = Affine<Value>;
    using Carry = RecurrenceGradientCarry<T>;
    static constexpr Pass pass = Pass::scan;
    static constexpr int instructions = 12;
    static constexpr int widest_operand = sizeof(A);

    bool writes_da;
    Carried<Carry> carried{};

    OPS_DEVICE auto preload(auto load) const { return load(writes_da, carried); }

    static RecurrenceGradient of(const Problem& problem) {
        return {!problem.gate_sum || problem.stores_terms()};
    }

    template <class Loaded>
    struct Operands {
        Scalar<T> next_h;
        Loaded a, h, dh;
    };

    template <class Tile>
    OPS_DEVICE auto load(const Tile& tile) const {
        const auto next = writes_da ? tile.template load_halo<T>(1) : Scalar<T>{};
        const auto loaded = load_operands<T, 3>(tile, writes_da ? -1 : 1);
        return Operands<decltype(tile.template load<T>(0))>{next, loaded[0], loaded[1], loaded[2]};
    }

    template <class Tile, class Inputs, class Callback>
    OPS_DEVICE void operator()(const Tile& tile, const Inputs& inputs, Callback& callback) const {
        auto a = pad_peel(tile, inputs.a, Value{1});
        carried.pad(tile, a, Value{1});
        auto g = pad_peel(tile, inputs.dh, Value{0});
        carried.for_each_first(tile, [&](int i, typename Carry::Start start) {
            replace_item(g, i, select_item(g, i) + start.h);
        });
        auto terms = g;
        OPS_UNROLL
        for (int i = 0; i < Tile::items; ++i) terms[i] *= a[i];
        const auto handed_back = scan_maps<true>(tile, a, terms, carried, callback);

        auto da = earlier_h(tile, inputs);
        OPS_UNROLL
        for (int i = 0; i < Tile::items; ++i) {
            g[i] += handed_back[i];
            da[i] *= g[i];
        }
        carried.leave_at_lasts(
            tile, [&](int i) { return PrefixOp::constant(select_item(a, i) * select_item(g, i)); });
        if (writes_da) tile.template store<A>(3, da);
        tile.template store<B>(4, g);
    }

  private:
    template <class Tile, class Inputs>
    OPS_DEVICE auto earlier_h(const Tile& tile, const Inputs& inputs) const {
        const HeadFlags heads = tile.heads();
        auto h = inputs.h.values();
        OPS_UNROLL
        for (int i = 1; i < Tile::items; ++i) h[i - 1] = heads.at(i) ? 0 : h[i];
        h[Tile::items - 1] = inputs.next_h.value();
        if constexpr (HasSegments<Tile>) {
            if (has_bit(tile.lasts(), Tile::items - 1)) h[Tile::items - 1] = 0;
        }
        carried.for_each_last(
            tile, [&](int i, typename Carry::Start start) { replace_item(h, i, start.initial); });
        if (const auto* start = carried.start(tile)) {
            const int last = carried.steps_left(tile) - 1;
            const Value initial = start->initial;
            OPS_UNROLL
            for (int i = 0; i < Tile::items; ++i) h[i] = i == last ? initial : h[i];
        }
        return h;
    }
};

}  // namespace ops::detail
