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

/// A line's state is its extreme, the index of that, and the index of the next step. Within a call
/// an index counts steps from the first, so that of an earlier call's extreme is negative. The
/// indices of a segment count along the axis, and its state says how far back an extreme lies.
template <class T, class Functor>
struct ExtremeCarry {
    using Element = T;
    using Value = accumulator_t<T>;
    using Word = scan_state_t<T>;
    using M = LastExtreme<Functor, Value>;
    using State = typename M::State;

    struct Start {
        State state;
        std::int64_t origin;  // the index of the first step
    };

    OPS_DEVICE static Start open(const LineStates<T>& states) {
        if (!states.entering.is_given()) return {M::identity(), states.first_index};
        const std::int64_t origin = index_of(states.entering.get(2));
        const std::int64_t index = index_of(states.entering.get(1));
        return {{static_cast<Value>(states.entering.get(0)),
                 states.reverse ? origin - index : index - origin},
                states.is_segment ? states.first_index : origin};
    }

    /// The last outputs are exact, so here `total` is the whole state.
    OPS_DEVICE static void close(const LineStates<T>& states, const State* total) {
        const Start start = open(states);
        const State last =
            total != nullptr ? State{total->value, total->index - states.first_step} : start.state;
        const std::int64_t direction = states.reverse ? -1 : 1;
        states.leaving.set(static_cast<Word>(last.value), 0);
        states.leaving.set(static_cast<Word>(start.origin + direction * last.index), 1);
        states.leaving.set(static_cast<Word>(start.origin + direction * states.steps), 2);
    }

  private:
    /// What is no index counts as 0.
    OPS_DEVICE static std::int64_t index_of(Word word) {
        constexpr auto limit = static_cast<Word>(std::int64_t{1} << 53);
        return word >= -limit && word <= limit ? static_cast<std::int64_t>(word) : 0;
    }
};

/// Operand 1 becomes the running extreme of operand 0, and operand 2 its index.
template <class T, class Functor>
struct IndexedScanProgram : Reads<T> {
    using Value = accumulator_t<T>;
    using Problem = ScanProblem<3>;
    using PrefixOp = LastExtreme<Functor, Value>;
    using Carry = ExtremeCarry<T, Functor>;
    static constexpr Pass pass = Pass::scan;
    static constexpr int widest_operand = sizeof(std::int64_t);
    static constexpr int instructions = 25;

    bool reverse;
    std::int64_t last_step;
    Carried<Carry> carried{};

    OPS_DEVICE auto preload(auto load) const { return load(reverse, last_step, carried); }

    static IndexedScanProgram of(const Problem& problem) {
        return {{}, problem.reverse, problem.lines.step.length - 1};
    }

    template <class Tile, class Inputs, class Callback>
    OPS_DEVICE void operator()(const Tile& tile, const Inputs& inputs, Callback& callback) const {
        using Scan = SerialScan<PrefixOp>;
        auto values = pad_peel(tile, inputs[0], PrefixOp::identity().value);
        const HeadFlags heads = tile.heads();
        Array<typename PrefixOp::State, Tile::items> items;
        // A merge takes a negative index for none, and a segment's start goes through merges.
        constexpr std::int64_t bias = HasSegments<Tile> ? std::int64_t{1} << 56 : 0;
        std::int64_t step = tile.first_step() + bias;
        OPS_UNROLL
        for (int i = 0; i < Tile::items; ++i, ++step) {
            if (!HasSegments<Tile> && i > 0 && heads.at(i)) step = 0;
            items[i] = {values[i], step};
        }

        // A segment's start joins the total before the scan, and this thread's outputs after it.
        const auto placed = [&](int first, typename Carry::Start start) {
            return typename PrefixOp::State{start.state.value,
                                            start.state.index + tile.first_step() + bias + first};
        };
        auto total = Scan::total(heads, items);
        carried.with_latest_start(tile, [&](int first, typename Carry::Start start) {
            total = PrefixOp::append(placed(first, start), total);
        });
        auto entering = callback.before(tile, total);
        std::int64_t origin = reverse ? last_step + bias : -bias;
        if (const auto* start = carried.start(tile)) {
            entering = PrefixOp::merge(start->state, entering);
            origin = start->origin;
        }
        items = Scan::template outputs<false>(heads, items, entering);
        if constexpr (HasSegments<Tile>) {
            carried.for_each_first(tile, [&](int first, typename Carry::Start start) {
                const auto own = tile.items_of_segment(first);
                OPS_UNROLL
                for (int i = 0; i < Tile::items; ++i) {
                    items[i] =
                        select_value(has_bit(own, i),
                                     PrefixOp::append(placed(first, start), items[i]), items[i]);
                }
            });
        }
        carried.leave(tile, [&] {
            const int count = carried.steps_left(tile);
            auto last = items[0];
            OPS_UNROLL
            for (int i = 1; i < Tile::items; ++i) {
                last = {i < count ? items[i].value : last.value,
                        i < count ? items[i].index : last.index};
            }
            return last;
        });
        carried.leave_at_lasts(tile, [&](int i) {
            const auto last = select_item(items, i);
            return typename PrefixOp::State{last.value, last.index - bias};
        });

        Array<std::int64_t, Tile::items> indices;
        OPS_UNROLL
        for (int i = 0; i < Tile::items; ++i) {
            values[i] = items[i].value;
            indices[i] = reverse ? origin - items[i].index : origin + items[i].index;
        }
        tile.template store<T>(1, values);
        tile.template store<std::int64_t>(2, indices);
    }
};

}  // namespace ops::detail
