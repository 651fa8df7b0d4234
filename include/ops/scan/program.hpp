// A program is what each thread does with its run. It knows nothing of layouts or of blocks:
//
//   load(tile)                  starts reading the inputs
//   program(tile, inputs, rest) computes and stores the outputs. `rest.before(tile, total)` trades
//                               the run's total for the state of all earlier steps of its line, and
//                               `rest.after(tile, total)` for that of all later ones.
//
// `Forward` and `Backward` name the monoids of those two trades.
#pragma once

#include "ops/core/array.hpp"
#include "ops/reduce/monoid.hpp"
#include "ops/scan/problem.hpp"
#include "ops/scan/wave_scan.hpp"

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
auto travelling_monoid() {
    if constexpr (Program::pass == Pass::unwind) {
        return typename Program::Backward{};
    } else {
        return typename Program::Forward{};
    }
}

/// The monoid whose states pass from tile to tile in that order.
template <class Program>
using Travelling = decltype(travelling_monoid<Program>());

/// The state of a run's items since the last start of a line.
template <class M, class Tile, class Values>
OPS_DEVICE typename M::State fold_run(const Tile& tile, const Values& values) {
    auto state = M::lift(values[0]);
    OPS_UNROLL
    for (int i = 1; i < Tile::items; ++i) {
        state = tile.starts_line(i) ? M::lift(values[i]) : M::append(state, values[i]);
    }
    return state;
}

/// Operand 1 becomes the scan of operand 0.
template <class T, class Functor>
struct ScanProgram {
    using Element = T;
    using Problem = ScanProblem<2>;
    using Forward = reduce::Monoid<Functor, accumulator_t<T>>;
    static constexpr Pass pass = Pass::scan;

    bool exclusive;

    template <class Tile>
    OPS_DEVICE static auto load(const Tile& tile) {
        return tile.template load<T>(0);
    }

    template <class Tile, class Inputs, class Rest>
    OPS_DEVICE void operator()(const Tile& tile, const Inputs& inputs, Rest& rest) const {
        using M = Forward;
        auto values = inputs.values();
        const auto entering = rest.before(tile, fold_run<M>(tile, values));

        auto state = entering;
        OPS_UNROLL
        for (int i = 0; i < Tile::items; ++i) {
            state = i > 0 && tile.starts_line(i) ? M::lift(values[i]) : M::append(state, values[i]);
            values[i] = M::lower(state);
        }
        if (exclusive) {
            OPS_UNROLL
            for (int i = Tile::items - 1; i > 0; --i) {
                values[i] = tile.starts_line(i) ? M::lower(M::identity()) : values[i - 1];
            }
            values[0] = M::lower(entering);
        }
        tile.template store<T>(1, values);
    }
};

/// Records the state in which a scan of operand 0 enters each tile.
template <class T, class M>
struct RecordProgram {
    using Forward = M;
    static constexpr Pass pass = Pass::record;

    template <class Tile>
    OPS_DEVICE static auto load(const Tile& tile) {
        return tile.template load<T>(0);
    }

    template <class Tile, class Inputs, class Rest>
    OPS_DEVICE void operator()(const Tile& tile, const Inputs& inputs, Rest& rest) const {
        rest.before(tile, fold_run<M>(tile, inputs.values()));
    }
};

}  // namespace ops::detail
