// Running extremes with their indices.
#pragma once

#include <cstdint>

#include "ops/reduce/indexed.hpp"
#include "ops/scan/program.hpp"

namespace ops::detail {

/// Of equal extremes, the one with the highest index.
template <class Functor, class T>
struct LastExtreme {
    using State = Indexed<T, std::int64_t>;

    OPS_DEVICE static State identity() { return {Functor::template GetIdentityValue<T>(), -1}; }

    OPS_DEVICE static State lift(State item) {
        T key = identity().value;
        Functor{}(key, item.value);
        return {key, item.index};
    }

    /// The functor keeps its first operand in a tie, so it is given the later one first.
    OPS_DEVICE static State append(State earlier, State item) {
        State later = lift(item);
        bool changed = false;
        Functor{}(later.value, earlier.value, changed);
        return {later.value, changed ? earlier.index : later.index};
    }

    /// `later` may be the identity, which must not win a tie.
    OPS_DEVICE static State merge(State earlier, State later) {
        return later.index < 0 ? earlier : append(earlier, later);
    }

    OPS_DEVICE static State lower(State state) { return state; }
};

/// Operand 1 becomes the running extreme of operand 0, and operand 2 its index.
template <class T, class Functor>
struct IndexedScanProgram {
    using Element = T;
    using Value = accumulator_t<T>;
    using Problem = ScanProblem<3>;
    using Forward = LastExtreme<Functor, Value>;
    static constexpr Pass pass = Pass::scan;
    static constexpr int instructions = 25;

    bool reverse;
    std::int64_t last_step;

    static IndexedScanProgram of(const Problem& problem) {
        return {problem.reverse, problem.lines.step.length - 1};
    }

    template <class Tile>
    OPS_DEVICE static auto load(const Tile& tile) {
        return tile.template load<T>(0);
    }

    template <class Tile, class Inputs, class Rest>
    OPS_DEVICE void operator()(const Tile& tile, const Inputs& inputs, Rest& rest) const {
        using Scan = RunScan<Forward>;
        auto values = values_or(tile, inputs, Forward::identity().value);
        const Starts starts = tile.starts();
        Array<typename Forward::State, Tile::items> items;
        std::int64_t step = tile.first_step();
        OPS_UNROLL
        for (int i = 0; i < Tile::items; ++i, ++step) {
            if (i > 0 && starts.at(i)) step = 0;
            items[i] = {values[i], step};
        }

        const auto entering = rest.before(tile, Scan::total(starts, items));
        items = Scan::template outputs<false>(starts, items, entering);
        Array<std::int64_t, Tile::items> indices;
        OPS_UNROLL
        for (int i = 0; i < Tile::items; ++i) {
            values[i] = items[i].value;
            indices[i] = reverse ? last_step - items[i].index : items[i].index;
        }
        tile.template store<T>(1, values);
        tile.template store<std::int64_t>(2, indices);
    }
};

}  // namespace ops::detail
