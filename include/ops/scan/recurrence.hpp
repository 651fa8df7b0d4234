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

#include "ops/scan/program.hpp"

namespace ops::detail {

/// The maps h → scale · h + shift, one after another.
template <class T>
struct Affine {
    struct State {
        T scale, shift;
    };

    OPS_DEVICE static State identity() { return {1, 0}; }

    OPS_DEVICE static State merge(State first, State then) {
        return {then.scale * first.scale, then.scale * first.shift + then.shift};
    }

    /// The first step also multiplies the 0 before it, which keeps a NaN there.
    OPS_DEVICE static State lift(State step) { return merge(identity(), step); }
    OPS_DEVICE static State append(State first, State step) { return merge(first, step); }
    OPS_DEVICE static State lower(State state) { return state; }
};

/// A line starts from the map that gives h, and so its `shift` is always the value so far.
template <class T>
struct RecurrenceCarry {
    using Element = T;
    using Value = accumulator_t<T>;
    using State = typename Affine<Value>::State;
    using Start = State;

    OPS_DEVICE static Start open(const LineStates<T>& states) {
        return {0, static_cast<Value>(states.entering.get_or(0))};
    }

    OPS_DEVICE static void close(const LineStates<T>& states, const State* total) {
        const State map = total != nullptr ? *total : Affine<Value>::identity();
        const double kept = states.entering.is_given() ? map.scale * states.entering.get() : 0;
        states.leaving.set(kept + map.shift);
    }
};

/// Operands 0 and 1 are a and b; operand 2 becomes h.
template <class T>
struct RecurrenceProgram {
    using Element = T;
    using Value = accumulator_t<T>;
    using Problem = ScanProblem<3>;
    using Forward = Affine<Value>;
    using Carry = RecurrenceCarry<T>;
    static constexpr Pass pass = Pass::scan;
    static constexpr int instructions = 7;

    Carried<Carry> carried{};

    static RecurrenceProgram of(const Problem& /*problem*/) { return {}; }

    template <class Tile>
    OPS_DEVICE static auto load(const Tile& tile) {
        return load_operands<T, 2>(tile);
    }

    template <class Tile, class Inputs, class Rest>
    OPS_DEVICE void operator()(const Tile& tile, const Inputs& inputs, Rest& rest) const {
        using Scan = RunScan<Forward>;
        auto a = values_or(tile, inputs[0], Value{1});
        carried.pad(tile, a, Value{1});
        auto b = values_or(tile, inputs[1], Value{0});
        Array<typename Forward::State, Tile::items> maps;
        OPS_UNROLL
        for (int i = 0; i < Tile::items; ++i) maps[i] = {a[i], b[i]};

        const Starts starts = tile.starts();
        const auto total = Scan::total(starts, maps);
        const auto entering =
            carried.template enter<Forward>(tile, rest.before(tile, total), total);
        maps = Scan::template outputs<false>(starts, maps, entering);
        OPS_UNROLL
        for (int i = 0; i < Tile::items; ++i) b[i] = maps[i].shift;
        tile.template store<T>(2, b);
    }
};

template <class T>
struct RecurrenceGradientCarry : RecurrenceCarry<T> {
    using Base = RecurrenceCarry<T>;

    struct Start : Base::State {
        typename Base::Value initial;  // the h before the first step, which is the last one here
    };

    OPS_DEVICE static Start open(const LineStates<T>& states) {
        return {Base::open(states), static_cast<typename Base::Value>(states.forward.get_or(0))};
    }
};

/// Operands 0 to 2 are a, h and dh; 3 and 4 become da and db. The steps run from last to first, so
/// h_{t-1} is the next item.
template <class T>
struct RecurrenceGradient {
    using Element = T;
    using Value = accumulator_t<T>;
    using Problem = ScanProblem<5>;
    using Forward = Affine<Value>;
    using Carry = RecurrenceGradientCarry<T>;
    static constexpr Pass pass = Pass::scan;
    static constexpr int instructions = 12;

    Carried<Carry> carried{};

    static RecurrenceGradient of(const Problem& /*problem*/) { return {}; }

    template <class Loaded>
    struct Operands {
        Scalar<T> next_h;
        Loaded a, h, dh;
    };

    template <class Tile>
    OPS_DEVICE static auto load(const Tile& tile) {
        const auto next = tile.template load_next<T>(1);
        const auto runs = load_operands<T, 3>(tile);
        return Operands<decltype(tile.template load<T>(0))>{next, runs[0], runs[1], runs[2]};
    }

    template <class Tile, class Inputs, class Rest>
    OPS_DEVICE void operator()(const Tile& tile, const Inputs& inputs, Rest& rest) const {
        using Scan = RunScan<Forward>;
        auto a = values_or(tile, inputs.a, Value{1});
        carried.pad(tile, a, Value{1});
        auto g = values_or(tile, inputs.dh, Value{0});
        Array<typename Forward::State, Tile::items> maps;
        OPS_UNROLL
        for (int i = 0; i < Tile::items; ++i) maps[i] = {a[i], a[i] * g[i]};

        const Starts starts = tile.starts();
        const auto total = Scan::total(starts, maps);
        const auto entering =
            carried.template enter<Forward>(tile, rest.before(tile, total), total);
        maps = Scan::template outputs<true>(starts, maps, entering);

        auto da = earlier_h(tile, inputs);
        OPS_UNROLL
        for (int i = 0; i < Tile::items; ++i) {
            g[i] += maps[i].shift;
            da[i] *= g[i];
        }
        tile.template store<T>(3, da);
        tile.template store<T>(4, g);
    }

  private:
    template <class Tile, class Inputs>
    OPS_DEVICE auto earlier_h(const Tile& tile, const Inputs& inputs) const {
        const Starts starts = tile.starts();
        auto h = inputs.h.values();
        OPS_UNROLL
        for (int i = 1; i < Tile::items; ++i) h[i - 1] = starts.at(i) ? 0 : h[i];
        h[Tile::items - 1] = inputs.next_h.value();
        if (const auto* start = carried.start(tile)) {
            const int last = carried.held(tile) - 1;
            const Value initial = start->initial;
            OPS_UNROLL
            for (int i = 0; i < Tile::items; ++i) h[i] = i == last ? initial : h[i];
        }
        return h;
    }
};

}  // namespace ops::detail
