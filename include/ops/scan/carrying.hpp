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

#include "ops/core/for_each.hpp"
#include "ops/core/instance.hpp"
#include "ops/scan/carried.hpp"
#include "ops/scan/state.hpp"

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

}  // namespace ops::detail
