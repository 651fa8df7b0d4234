// Loads that stay in the striped arrangement (CUB's BLOCK_LOAD_STRIPED). A commutative reduction
// does not care which thread takes which step, so it needs no exchange. They read an *input*
// (input.hpp) in units that are a `Scalar` or a `Vector`. With three lanes and two loads in flight:
//
//     unit    0 1 2 3 4 5 | 6 7 8 9 10 11
//     lane    0 1 2 0 1 2 | 0 1 2 0  1  2
//             first batch | second batch
#pragma once

#include "ops/core/batch.hpp"
#include "ops/tile/input.hpp"
#include "ops/tile/peel.hpp"

namespace ops::detail {

template <int Loads>
OPS_DEVICE Array<int, Loads> striped_steps(int first, int stride) {
    Array<int, Loads> steps;
    OPS_UNROLL
    for (int u = 0; u < Loads; ++u) steps[u] = first + u * stride;
    return steps;
}

/// Issues the loads of the units at those `steps` that are below `end`, of the line at `origin`.
template <class Unit, class Input, int Loads>
OPS_DEVICE auto load_striped(const Input& x, typename Input::Cursor origin, const Batch<2>& layout,
                             const Array<int, Loads>& steps, int end) {
    const auto offsets = layout.offsets(0, steps);
    Array<decltype(x.template read<Unit>(origin)), Loads> units{};
    OPS_UNROLL
    for (int u = 0; u < Loads; ++u) {
        if (steps[u] < end) units[u] = x.template read<Unit>(origin + offsets[u]);
    }
    return units;
}

/// Copies `size` contiguous elements to an aligned `buffer` in shared memory, with up to `Loads`
/// vectors a thread, and holds a barrier. The copy, which it returns, starts after the peel.
template <int Threads, int Loads, class Input, int InFlight = Input::in_flight(Loads)>
OPS_DEVICE const auto* load_to_shared(const Input& x, typename Input::Cursor origin, int size,
                                      typename Input::Staged* buffer) {
    using Unit = Vector<typename Input::Element>;
    constexpr int stride = Threads * Unit::size;
    const PeeledSpan<typename Input::Element> span(Input::position(origin), size);
    auto* copy = buffer + span.peel;
    OPS_NO_UNROLL
    for (int done = 0; done < Loads; done += InFlight) {
        const int own = thread_index() * Unit::size + done * stride;
        const auto each_vector = [&](const auto& action) {
            OPS_UNROLL
            for (int u = 0; u < InFlight; ++u) {
                if (own + u * stride < span.body) action(u, u * stride);
            }
        };
        const auto source = origin + (span.head + own);
        Array<decltype(x.template read<Unit>(source)), InFlight> units{};
        each_vector([&](int u, int at) { units[u] = x.template read<Unit>(source + at); });
        if (done == 0 && thread_index() < span.ends) {
            copy[span.end(thread_index())] = x.staged(origin + span.end(thread_index()));
        }
        auto* target = copy + (span.head + own);
        each_vector([&](int u, int at) { x.stage(units[u], target + at); });
    }
    sync_block();
    return copy;
}

}  // namespace ops::detail
