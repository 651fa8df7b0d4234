// What the kernels share: a thread's serial reduction, and the store of a task's result.
#pragma once

#include <cstdint>

#include "ops/reduce/plan.hpp"
#include "ops/reduce/program.hpp"
#include "ops/tile/striped.hpp"

namespace ops::detail {

/// Where the result of a task goes: to `states` if there are any, and else to the outputs. It is
/// set there, unless it is `added` to what the other parts of its line bring.
template <class State>
struct Destination {
    State* states = nullptr;
    bool added = false;
    Divisor lines{};
};

/// Takes in the first `count` of some consecutive steps, and at least one.
template <class Program, class State, class T, int Size>
OPS_DEVICE State add_steps(const Program& program, State state,
                           const Array<Scalar<T>, Size>& elements, int first_step, int count) {
    if constexpr (Program::adds_batches) {
        const auto element = [&](int i) { return elements[i].value(); };
        return program.template add_batch<Size>(state, element, count);
    } else {
        OPS_UNROLL
        for (int i = 0; i < Size; ++i) {
            if (i > 0 && i >= count) break;
            state = program.add(state, elements[i].value(), first_step + i);
        }
        return state;
    }
}

template <class Program, class Input, class TaskSet = Tasks>
struct ReducePass {
    using Index = typename TaskSet::Index;
    using Cursor = typename Input::Cursor;
    using Local = typename Program::Local;
    using State = typename Local::State;

    Input x;
    TaskSet tasks;
    Destination<typename Program::Global::State> to;
    Program program;

    OPS_DEVICE auto preload(auto load) const {
        return load(x, tasks, to.states, to.added, program);
    }

    OPS_DEVICE Cursor start(Index task) const { return x.at(tasks.start(task)); }

    /// Reduces the units at steps `first`, `first` + `stride` and so on, up to `end`. A unit holds
    /// one step of each of `Width` lines, or else consecutive steps of one.
    template <class Unit, int Width, int Depth>
    OPS_DEVICE Array<State, Width> thread_reduce(Cursor origin, int first, int stride,
                                                 int end) const {
        constexpr int batch_size = Width < Unit::size ? Unit::size : Depth;
        auto totals = generate_array<Width>([](int /*i*/) { return Local::identity(); });
        OPS_NO_UNROLL
        for (; first < end; first += Depth * stride) {
            const auto steps = striped_steps<Depth>(first, stride);
            const auto units = load_striped<Unit>(x, origin, tasks.part, steps, end);
            if constexpr (Program::adds_batches && !TooFewToBatch<Local, batch_size>) {
                add_batches<Unit>(totals, units, steps, end);
            } else if constexpr (Width == 1) {
                // Summing each batch apart keeps the chain of roundings short.
                Array<State, 1> batch{{Local::identity()}};
                add<Unit>(batch, units, steps, end);
                totals[0] = Local::merge(totals[0], batch[0]);
            } else {
                add<Unit>(totals, units, steps, end);
            }
        }
        return totals;
    }

    OPS_DEVICE void store(Index task, State state) const {
        const auto result =
            Program::close(state, [&](int step) { return tasks.index(task, step); });
        if constexpr (Program::adds_atomically) {
            if (to.added) {
                const int line = to.lines.remainder(static_cast<int>(task));
                const bool in_place = to.states == nullptr;
                add_atomic(in_place ? program.output(line) : to.states + line,
                           in_place ? program.scaled(result) : result);
                return;
            }
        }
        if (to.states != nullptr) {
            to.states[task] = result;
        } else {
            program.finish(task, result);
        }
    }

  private:
    template <class Unit, int Width, class Read, int Depth>
    OPS_DEVICE void add(Array<State, Width>& totals, const Array<Read, Depth>& units,
                        const Array<int, Depth>& steps, int end) const {
        OPS_UNROLL
        for (int u = 0; u < Depth; ++u) {
            if (u > 0 && steps[u] >= end) break;
            OPS_UNROLL
            for (int i = 0; i < Unit::size; ++i) {
                State& total = totals[i % Width];
                total = program.add(total, x.value(units[u], i), steps[u] + i / Width);
            }
        }
    }

    /// A batch is the elements of a vector along the line, or else a line's element of each unit.
    template <class Unit, int Width, class Read, int Depth>
    OPS_DEVICE void add_batches(Array<State, Width>& totals, const Array<Read, Depth>& units,
                                const Array<int, Depth>& steps, int end) const {
        if constexpr (Width < Unit::size) {
            OPS_UNROLL
            for (int u = 0; u < Depth; ++u) {
                if (u > 0 && steps[u] >= end) break;
                const auto element = [&](int i) { return x.value(units[u], i); };
                totals[0] = program.template add_batch<Unit::size>(totals[0], element);
            }
        } else {
            int count = 1;
            OPS_UNROLL
            for (int u = 1; u < Depth; ++u) count += steps[u] < end ? 1 : 0;
            OPS_UNROLL
            for (int i = 0; i < Width; ++i) {
                const auto element = [&](int u) { return x.value(units[u], i); };
                totals[i] = program.template add_batch<Depth>(totals[i], element, count);
            }
        }
    }
};

}  // namespace ops::detail
