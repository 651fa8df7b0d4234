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
#include <type_traits>

#include "ops/core/array.hpp"
#include "ops/reduce/monoid.hpp"
#include "ops/scan/carried.hpp"
#include "ops/scan/problem.hpp"
#include "ops/scan/thread_scan.hpp"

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

template <class Functor, class Value>
auto choose_scan_monoid() {
    if constexpr (std::is_floating_point_v<Value> && ActsAs<Functor, reduce::Add, Value>) {
        return MonotoneSum<Value>{};
    } else if constexpr (std::is_floating_point_v<Value> && ActsAs<Functor, reduce::Mul, Value>) {
        return NormalizedProduct<Value>{};
    } else {
        return choose_monoid<Functor, Value>();
    }
}

/// Operand 1 becomes the scan of operand 0.
template <class T, class Functor>
struct ScanProgram {
    using Element = T;
    using Problem = ScanProblem<2>;
    using Value = accumulator_t<T>;
    using Forward = decltype(choose_scan_monoid<Functor, Value>());
    using Carry = FunctorCarry<T, Functor>;
    static constexpr Pass pass = Pass::scan;
    static constexpr bool is_light = sizeof(FunctorState<T, Functor>) <= sizeof(Value);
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
        const Value nothing = Functor::template GetIdentityValue<Value>();
        auto x = values_or(tile, inputs, nothing);
        carried.pad(tile, x, nothing);
        Range counted{0, all_items};
        if constexpr (!PadsWithIdentity<Functor, Value>) counted = carried.steps_in(tile);

        const ThreadScan<Forward, Tile::items> run(tile.starts(), x, counted);
        const auto total = run.total();
        const auto entering =
            carried.template enter<Forward>(tile, rest.before(tile, total), total);
        tile.template store<T>(1, run.outputs(entering, exclusive));
    }
};

}  // namespace ops::detail
