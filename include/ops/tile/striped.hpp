// Loads that stay in the striped arrangement (CUB's BLOCK_LOAD_STRIPED). A commutative reduction
// does not care which thread takes which step, so it needs no exchange. With three lanes and two
// loads in flight:
//
//     unit    0 1 2 3 4 5 | 6 7 8 9 10 11
//     lane    0 1 2 0 1 2 | 0 1 2 0  1  2
//             first batch | second batch
//
// They read an *input*, which need not exist in memory:
//
//   Element               sets the width of a vector
//   at(offset)            a cursor, which offsets can be added to
//   position(cursor)      a multiple of that width where a vector may start
//   read<Unit>(cursor)    starts the loads for a `Scalar` or a `Vector`
//   value(unit, i)        one of the values that they bring
//   in_flight(wanted)     how many of so many units a thread has room for
//   Staged                how values wait in shared memory
//   stage(unit, to)       puts a vector's there; `staged(cursor)` gives a lone one
#pragma once

#include <cstdint>

#include "ops/core/batch.hpp"
#include "ops/tile/peel.hpp"

namespace ops::detail {

/// The input that is a tensor.
template <class T>
struct Stored {
    using Element = T;
    using Cursor = const T*;
    using Staged = T;

    const T* data;

    static constexpr int in_flight(int wanted) { return wanted; }

    OPS_HOST_DEVICE Cursor at(std::int64_t offset) const { return data + offset; }

    OPS_HOST_DEVICE static std::uintptr_t position(Cursor cursor) {
        return reinterpret_cast<std::uintptr_t>(cursor) / sizeof(T);
    }

    template <class Unit>
    OPS_DEVICE static Unit read(Cursor cursor) {
        return Unit::load(cursor);
    }

    template <class Unit>
    OPS_DEVICE static auto value(const Unit& unit, int i) {
        return unit.get(i);
    }

    OPS_DEVICE static void stage(const Vector<T>& unit, T* to) { unit.store(to); }
    OPS_DEVICE static T staged(Cursor cursor) { return *cursor; }
};

template <int Loads>
OPS_DEVICE Array<int, Loads> striped_steps(int first, int stride) {
    return generate_array<Loads>([&](int u) { return first + u * stride; });
}

/// Issues the loads of the units at those `steps` that are below `end`, of the line at `origin`.
template <class Unit, class Input, int Loads>
OPS_DEVICE auto load_striped(const Input& x, typename Input::Cursor origin, const Batch<2>& layout,
                             const Array<int, Loads>& steps, int end) {
    const auto offsets = layout.offsets(0, steps);
    return load_if<Loads>([&](int u) { return steps[u] < end; },
                          [&](int u) { return x.template read<Unit>(origin + offsets[u]); });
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
        const auto valid = [&](int u) { return own + u * stride < span.body; };
        const auto source = origin + (span.head + own);
        const auto units = load_if<InFlight>(
            valid, [&](int u) { return x.template read<Unit>(source + u * stride); });
        if (done == 0 && thread_index() < span.ends) {
            copy[span.end(thread_index())] = x.staged(origin + span.end(thread_index()));
        }
        auto* target = copy + (span.head + own);
        OPS_UNROLL
        for (int u = 0; u < InFlight; ++u) {
            if (valid(u)) x.stage(units[u], target + u * stride);
        }
    }
    sync_block();
    return copy;
}

}  // namespace ops::detail
