// Carries a state into a call and out of it. A short launch before the scan puts each line's start
// in the workspace, in the form that the kernels compute in. The scan leaves there the total of the
// line alone, and a short launch after it merges that into the caller's state at full precision.
//
// A program's `Carry` says how:
//
//   Element, Start, State
//   open(states)           a line's `Start`
//   close(states, total)   writes its leaving state; `total` is null if it has no steps
//
// With offsets each segment has states. A boundary's slot (tile/boundaries.hpp) then holds, for
// each line, the starts of the segments after it and before it, and the total that is left there.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ops/core/for_each.hpp"
#include "ops/core/instance.hpp"
#include "ops/scan/monotone.hpp"
#include "ops/scan/state.hpp"
#include "ops/tile/segmented_tile.hpp"

namespace ops::detail {

/// One line's state in a caller's tensor.
template <class T>
struct LineState {
    using Word = scan_state_t<T>;

    const StateTensor& tensor;
    std::int64_t offset;

    OPS_DEVICE bool is_given() const { return tensor.given; }

    OPS_DEVICE Word get(int word = 0) const {
        return tensor.narrow ? convert<Word>(*at<T>(word)) : *at<Word>(word);
    }

    OPS_DEVICE Word get_or(Word absent, int word = 0) const {
        return is_given() ? get(word) : absent;
    }

    OPS_DEVICE void set(Word value, int word = 0) const {
        if (tensor.narrow) {
            *at<T>(word) = convert<T>(value);
        } else {
            *at<Word>(word) = value;
        }
    }

  private:
    template <class U>
    OPS_DEVICE U* at(int word) const {
        return static_cast<U*>(tensor.data) + (offset + word * tensor.word_stride);
    }
};

/// Those of a line, or of one segment of it.
template <class T>
struct LineStates {
    LineState<T> entering, forward, leaving;
    std::int64_t steps;
    bool reverse;
    bool is_segment;
    std::int64_t first_step;   // among those of the whole line
    std::int64_t first_index;  // the same along the axis
};

/// Calls `action(i)` for each bit that is set. A thread has few, so the loop is not unrolled.
template <class Bits, class Action>
OPS_DEVICE void for_each_bit(Bits bits, const Action& action) {
    OPS_NO_UNROLL
    for (; bits != 0; bits &= bits - 1) action(lowest_bit(bits));
}

/// What a program sees of it.
template <class Carry>
struct Carried {
    using Start = typename Carry::Start;
    using State = typename Carry::State;

    Start* starts = nullptr;
    State* totals = nullptr;
    std::int64_t steps = 0;
    std::int64_t lines = 0;
    Boundaries boundaries{};

    OPS_DEVICE bool any() const { return starts != nullptr || totals != nullptr; }

    /// Where a line's states lie, at the boundary before a step.
    OPS_DEVICE std::int64_t place(std::int64_t step, std::int64_t line) const {
        return boundaries.slot(step) * lines + line;
    }

    /// A bit for each item that is the first of a segment that has a start, or the last.
    template <class Tile>
    OPS_DEVICE ItemBits<Tile::items> firsts_with_start(const Tile& tile) const {
        if constexpr (HasSegments<Tile>) {
            if (starts != nullptr) return tile.firsts();
        }
        return 0;
    }

    template <HasSegments Tile>
    OPS_DEVICE ItemBits<Tile::items> lasts_with_start(const Tile& tile) const {
        return starts != nullptr ? tile.lasts() : 0;
    }

    /// The start of the segment of such an item.
    template <class Tile>
    OPS_DEVICE Start start_of_first(const Tile& tile, int item) const {
        return starts[2 * place(tile.first_step() + item, tile.line())];
    }

    template <class Tile>
    OPS_DEVICE Start start_of_last(const Tile& tile, int item) const {
        return starts[2 * place(tile.first_step() + item + 1, tile.line()) + 1];
    }

    /// Calls `action(item, start)` for each of them.
    template <class Tile, class Action>
    OPS_DEVICE void for_each_first(const Tile& tile, const Action& action) const {
        if constexpr (HasSegments<Tile>) {
            for_each_bit(firsts_with_start(tile),
                         [&](int i) { action(i, start_of_first(tile, i)); });
        }
    }

    template <class Tile, class Action>
    OPS_DEVICE void for_each_last(const Tile& tile, const Action& action) const {
        if constexpr (HasSegments<Tile>) {
            for_each_bit(lasts_with_start(tile), [&](int i) { action(i, start_of_last(tile, i)); });
        }
    }

    /// Calls `action(item, start)` if the thread's last segment begins in it, and has a start.
    template <class Tile, class Action>
    OPS_DEVICE void with_latest_start(const Tile& tile, const Action& action) const {
        if constexpr (HasSegments<Tile>) {
            const auto firsts = firsts_with_start(tile);
            if (firsts != 0) action(highest_bit(firsts), start_of_first(tile, highest_bit(firsts)));
        }
    }

    /// The total that is left at the boundary before an item. The call must want totals.
    template <class Tile>
    OPS_DEVICE State& total_before(const Tile& tile, int item) const {
        return totals[place(tile.first_step() + item, tile.line())];
    }

    /// Leaves `total(item)` for each item that is the last of a segment, or in a gradient the
    /// first.
    template <class Tile, class Total>
    OPS_DEVICE void leave_at_lasts(const Tile& tile, const Total& total) const {
        if constexpr (HasSegments<Tile>) {
            for_each_bit(totals != nullptr ? tile.lasts() : 0,
                         [&](int i) { total_before(tile, i + 1) = total(i); });
        }
    }

    template <class Tile, class Total>
    OPS_DEVICE void leave_at_firsts(const Tile& tile, const Total& total) const {
        if constexpr (HasSegments<Tile>) {
            for_each_bit(totals != nullptr ? tile.firsts() : 0,
                         [&](int i) { total_before(tile, i) = total(i); });
        }
    }

    /// The start of this thread's line, or null if the call has none.
    template <class Tile>
    OPS_DEVICE const Start* start(const Tile& tile) const {
        if constexpr (LineTile<Tile>) {
            if (starts != nullptr && tile.coord().valid) return starts + tile.line();
        }
        return nullptr;
    }

    /// How many items lie before the line's end, or one more than all if it goes on.
    template <class Tile>
    OPS_DEVICE int steps_left(const Tile& tile) const {
        return clamp_count(steps - tile.first_step(), Tile::items + 1);
    }

    /// Puts `identity` for the zeros after the line's last step, if the total of its last thread is
    /// wanted.
    template <class Tile, class Value>
    OPS_DEVICE void pad(const Tile& tile, Array<Value, Tile::items>& items, Value identity) const {
        if (!LineTile<Tile> || totals == nullptr) return;
        const int count = steps_left(tile);
        OPS_UNROLL
        for (int i = 1; i < Tile::items; ++i) items[i] = i < count ? items[i] : identity;
    }

    /// The items that are neither before the line's first step nor, if that matters, after its
    /// last.
    template <class Tile>
    OPS_DEVICE Range steps_in(const Tile& tile) const {
        return {tile.peel(), LineTile<Tile> && totals != nullptr ? steps_left(tile) : Tile::items};
    }

    /// Leaves `total()` if this thread has the line's last step.
    template <class Tile, class Total>
    OPS_DEVICE void leave(const Tile& tile, const Total& total) const {
        if constexpr (LineTile<Tile>) {
            if (totals == nullptr || !tile.coord().valid) return;
            const int count = steps_left(tile);
            if (count > 0 && count <= Tile::items) totals[tile.line()] = total();
        }
    }

    /// For a gradient, which ends at the line's first step: leaves `total()` if this thread has it.
    template <class Tile, class Total>
    OPS_DEVICE void leave_at_first_step(const Tile& tile, const Total& total) const {
        if constexpr (LineTile<Tile>) {
            if (totals != nullptr && tile.coord().valid && tile.first_step() <= 0) {
                totals[tile.line()] = total();
            }
        }
    }

    /// For a `Start` that is a state of `M`: the thread's prefix with the line's start merged in.
    /// `total` is that of its own items.
    template <class M, class Tile, class Prefix>
    OPS_DEVICE Prefix enter(const Tile& tile, Prefix earlier, State total) const {
        leave(tile, [&] { return inclusive_prefix<M>(earlier, total); });
        const Start* first = start(tile);
        return first == nullptr ? earlier : M::merge(*first, earlier);
    }
};

/// The two short launches, and their part of the workspace.
template <class Carry>
class Carrying {
    using Start = typename Carry::Start;
    using State = typename Carry::State;

  public:
    /// With offsets, a program may leave its totals at the first step of a segment.
    template <class Problem>
    Carrying(const Problem& problem, void* workspace, const Boundaries& boundaries = {},
             bool leaves_at_first = false)
        : states_(problem.states),
          offsets_{problem.offsets.value_or(Offsets{}), problem.reverse},
          has_segments_(problem.offsets.has_value()),
          leaves_at_first_(leaves_at_first),
          carried_{nullptr, nullptr, problem.lines.step.length, states_.lines.count, boundaries} {
        if (carried_.steps == 0) return;
        auto* next = static_cast<std::byte*>(workspace);
        if (states_.has_start()) carried_.starts = reinterpret_cast<Start*>(next);
        if (states_.has_end()) {
            carried_.totals = reinterpret_cast<State*>(next + start_bytes(problem));
        }
    }

    template <class Problem>
    static std::size_t workspace_bytes(const Problem& problem) {
        return start_bytes(problem) + (problem.states.has_end() ? bytes_of<State>(problem) : 0);
    }

    const Carried<Carry>& carried() const { return carried_; }

    /// Runs `scan()` between the two, unless there are no steps.
    template <class Scan>
    RuntimeError around(Stream stream, const Scan& scan) const {
        const std::int64_t count = carried_.lines * (has_segments_ ? offsets_.given.segments : 1);
        RuntimeError error =
            for_each<1>(carried_.starts != nullptr ? count : 0, Step{*this, true}, stream);
        if (!error && carried_.steps > 0) error = scan();
        return error ? error
                     : for_each<1>(states_.has_end() ? count : 0, Step{*this, false}, stream);
    }

    struct Step;

  private:
    template <class Slot, class Problem>
    static std::size_t bytes_of(const Problem& problem) {
        const std::int64_t slots = problem.offsets ? problem.offsets->segments + 1 : 1;
        return padded(static_cast<std::size_t>(problem.states.lines.count * slots) * sizeof(Slot));
    }

    template <class Problem>
    static std::size_t start_bytes(const Problem& problem) {
        if (!problem.states.has_start()) return 0;
        return problem.offsets ? bytes_of<Array<Start, 2>>(problem) : bytes_of<Start>(problem);
    }

    /// `segment` counts in the order of the steps, and is 0 if there are no offsets.
    OPS_DEVICE LineStates<typename Carry::Element> states_of(std::int64_t line,
                                                             std::int64_t segment) const {
        const bool reverse = offsets_.reverse;
        const std::int64_t entry = reverse ? offsets_.given.segments - 1 - segment : segment;
        const auto in = [&](StateRole role) {
            return LineState<typename Carry::Element>{
                states_.tensors[role],
                states_.lines.offset(role, line) + entry * states_.segment_stride[role]};
        };
        const std::int64_t first = has_segments_ ? offsets_[segment] : 0;
        const std::int64_t end = has_segments_ ? offsets_[segment + 1] : carried_.steps;
        return {in(entering_state),
                in(forward_state),
                in(leaving_state),
                end > first ? end - first : 0,
                reverse,
                has_segments_,
                first,
                reverse ? carried_.steps - 1 - first : first};
    }

    ScanStates states_;
    OrderedOffsets offsets_;
    bool has_segments_, leaves_at_first_;
    Carried<Carry> carried_;
};

template <class Carry>
struct Carrying<Carry>::Step {
    Carrying all;
    bool opens;

    OPS_DEVICE void operator()(std::int64_t index) const {
        const Carried<Carry>& carried = all.carried_;
        const std::int64_t segment = all.has_segments_ ? index / carried.lines : 0;
        const std::int64_t line = index - segment * carried.lines;
        const auto states = all.states_of(line, segment);
        const std::int64_t end = states.first_step + states.steps;
        if (!opens) {
            const std::int64_t own =
                !all.has_segments_ || states.steps == 0
                    ? line
                    : carried.place(all.leaves_at_first_ ? states.first_step : end, line);
            Carry::close(states, states.steps > 0 ? carried.totals + own : nullptr);
        } else if (states.steps > 0) {
            const Start start = Carry::open(states);
            carried.starts[all.has_segments_ ? 2 * carried.place(states.first_step, line) : line] =
                start;
            if (all.has_segments_) carried.starts[2 * carried.place(end, line) + 1] = start;
        }
    }
};

/// The `Carry` of a scan with a functor.
template <class T, class Functor>
struct FunctorCarry {
    using Element = T;
    using Value = accumulator_t<T>;
    using M = reduce::Monoid<Functor, Value>;
    using State = typename M::State;
    using Start = State;

    OPS_DEVICE static State open(const LineStates<T>& states) {
        if constexpr (words > 0) {
            const auto bits = generate_array<words>([&](int i) { return states.entering.get(i); });
            State state;
            __builtin_memcpy(static_cast<void*>(&state), &bits, sizeof(State));
            return state;
        } else if constexpr (std::is_same_v<State, Scaled<Value>>) {
            return Scaled<double>::of(states.entering.get()).normalized().template as<Value>();
        } else if constexpr (std::is_arithmetic_v<Number>) {
            return static_cast<Number>(states.entering.get());
        } else {
            return M::lift(static_cast<Value>(states.entering.get()));
        }
    }

    OPS_DEVICE static void close(const LineStates<T>& states, const State* total) {
        const State own = total != nullptr ? *total : M::identity();
        const bool goes_on = states.entering.is_given();
        if constexpr (widens) {
            using Wide = reduce::Monoid<Functor, double>;
            const auto wide = widened(own);
            states.leaving.set(
                Wide::lower(goes_on ? Wide::merge(Wide::lift(states.entering.get()), wide) : wide));
        } else if constexpr (words == 0) {
            const Number all = goes_on ? M::merge(open(states), own) : own;
            states.leaving.set(static_cast<scan_state_t<T>>(all));
        } else {
            const State all = goes_on ? M::merge(open(states), own) : own;
            Array<scan_state_t<T>, words> bits{};
            __builtin_memcpy(&bits, &all, sizeof(State));
            OPS_UNROLL
            for (int i = 0; i < words; ++i) states.leaving.set(bits[i], i);
        }
    }

  private:
    using Number = FunctorState<T, Functor>;  // if there are no `words`
    static constexpr int words = scan_state_words<T, Functor>;

    /// These merge in f64, so that no error piles up over the pieces. A user's functor need not
    /// take that type.
    static constexpr bool widens =
        !std::is_integral_v<T> &&
        (ActsAs<Functor, reduce::Add, Value> || ActsAs<Functor, reduce::Mul, Value> ||
         std::is_same_v<Functor, reduce::LogAddExp>);

    OPS_DEVICE static auto widened(State state) {
        if constexpr (std::is_arithmetic_v<State>) {
            return static_cast<double>(state);
        } else if constexpr (std::is_same_v<State, Scaled<Value>>) {
            return state.template as<double>();
        } else {
            return reduce::LogAddExp::State<double>{state.max, state.tail};
        }
    }
};

}  // namespace ops::detail
