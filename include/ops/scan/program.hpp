// A program is what each thread does with its run. It knows nothing of layouts or of blocks:
//
//   of(problem)                 makes one
//   load(tile)                  starts reading the inputs
//   program(tile, inputs, rest) computes and stores the outputs. `rest.before(tile, total)` trades
//                               the run's total for the state of all earlier steps of its line, and
//                               `rest.after(tile, total)` for that of all later ones.
//
// `Forward` and `Backward` name the monoids of those two trades. `instructions` is about how many
// an item takes. A program that takes and leaves a state has a `Carry`, and a member `carried`.
#pragma once

#include <cstddef>

#include "ops/core/array.hpp"
#include "ops/reduce/monoid.hpp"
#include "ops/scan/carried.hpp"
#include "ops/scan/problem.hpp"
#include "ops/scan/tile/tiling.hpp"

namespace ops::detail {

/// Which way a program's tiles depend on each other.
enum class Pass {
    scan,    // calls `before`
    record,  // calls `before` only to leave each tile's state in the workspace
    unwind,  // calls `before`, served by an earlier pass of its `Recorder`, and then `after`
};

/// The order in which a program's tiles run.
template <class Program>
inline constexpr Direction travel =
    Program::pass == Pass::unwind ? Direction::backward : Direction::forward;

template <class Program>
OPS_HOST_DEVICE auto travelling_monoid() {
    if constexpr (Program::pass == Pass::unwind) {
        return typename Program::Backward{};
    } else {
        return typename Program::Forward{};
    }
}

/// The monoid whose states pass from tile to tile in that order.
template <class Program>
using Travelling = decltype(travelling_monoid<Program>());

/// The fewest steps in a tile for which its carries stay within 1/16 of its input.
template <class Program>
constexpr int steps_for_workspace(std::size_t bytes_per_carry) {
    return static_cast<int>(16 * bytes_per_carry / sizeof(typename Program::Element));
}

/// Loads the first `Count` operands. If the tile can, it starts on all before it waits for one.
template <class T, int Count, class Tile>
OPS_DEVICE auto load_operands(const Tile& tile) {
    Array<decltype(tile.template load<T>(0)), Count> runs;
    if constexpr (requires { tile.template fetch<T>(0); }) {
        OPS_UNROLL
        for (int k = 0; k < Count; ++k) runs[k] = tile.template fetch<T>(k);
        OPS_UNROLL
        for (int k = 0; k < Count; ++k) runs[k] = tile.template settle<T>(k, runs[k]);
    } else {
        OPS_UNROLL
        for (int k = 0; k < Count; ++k) runs[k] = tile.template load<T>(k);
    }
    return runs;
}

/// The values of a loaded run, with `nothing` in the places before the line's first step.
template <class Tile, class Loaded, class Value>
OPS_DEVICE auto values_or(const Tile& tile, const Loaded& run, Value nothing) {
    constexpr int most = Tile::items < 8 ? Tile::items : 7;  // a lead is less than a vector
    auto items = run.values();
    if (tile.lead() > 0) {
        OPS_UNROLL
        for (int i = 0; i < most; ++i) {
            items[i] = i < tile.lead() ? nothing : items[i];
        }
    }
    return items;
}

/// The two passes of a thread over its run, with the monoid `M`.
template <class M>
struct RunScan {
    using State = typename M::State;

    /// The state of the run's last line. If lines are short, it lies in the last few items.
    template <class Values>
    OPS_DEVICE static State total(Starts starts, const Values& x) {
        constexpr int chunk = Values::size < 8 ? Values::size : 8;
        State state = M::identity();
        OPS_UNROLL
        for (int first = 0; first < Values::size; first += chunk) {
            if (Values::size - (first + chunk) >= starts.longest) continue;
            OPS_UNROLL
            for (int i = first; i < first + chunk; ++i) {
                state = i == 0 ? M::lift(x[0]) : M::append(restart(state, starts, i), x[i]);
            }
        }
        return state;
    }

    template <bool Exclusive, class Values>
    OPS_DEVICE static Values outputs(Starts starts, const Values& x, State state) {
        Values y;
        OPS_UNROLL
        for (int i = 0; i < Values::size; ++i) {
            const State earlier = restart(state, starts, i);
            state = M::append(earlier, x[i]);
            y[i] = M::lower(Exclusive ? earlier : state);
        }
        return y;
    }

  private:
    OPS_DEVICE static State restart(State state, Starts starts, int item) {
        return item > 0 && starts.at(item) ? M::identity() : state;
    }
};

/// Operand 1 becomes the scan of operand 0.
template <class T, class Functor>
struct ScanProgram {
    using Element = T;
    using Problem = ScanProblem<2>;
    using Forward = reduce::Monoid<Functor, accumulator_t<T>>;
    using Carry = FunctorCarry<T, Functor>;
    static constexpr Pass pass = Pass::scan;
    static constexpr bool is_light = sizeof(typename Forward::State) <= sizeof(accumulator_t<T>);
    static constexpr int instructions = is_light ? 4 : sizeof(T) == 8 ? 120 : 25;

    bool exclusive;
    Carried<Carry> carried{};

    static ScanProgram of(const Problem& problem) { return {problem.exclusive}; }

    template <class Tile>
    OPS_DEVICE static auto load(const Tile& tile) {
        return tile.template load<T>(0);
    }

    template <class Tile, class Inputs, class Rest>
    OPS_DEVICE void operator()(const Tile& tile, const Inputs& inputs, Rest& rest) const {
        using Scan = RunScan<Forward>;
        const accumulator_t<T> nothing = Functor::template GetIdentityValue<accumulator_t<T>>();
        auto x = values_or(tile, inputs, nothing);
        carried.pad(tile, x, nothing);
        const Starts starts = tile.starts();
        const auto total = Scan::total(starts, x);
        const auto entering =
            carried.template enter<Forward>(tile, rest.before(tile, total), total);
        // NOLINTBEGIN(misc-redundant-expression): it overlooks the template arguments.
        tile.template store<T>(1, exclusive ? Scan::template outputs<true>(starts, x, entering)
                                            : Scan::template outputs<false>(starts, x, entering));
        // NOLINTEND(misc-redundant-expression)
    }
};

}  // namespace ops::detail
