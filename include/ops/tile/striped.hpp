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

    OPS_DEVICE auto preload(auto load) const { return load(data); }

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

/// A tensor whose vectors may start at any element, so that no line has a peel. It reads each in
/// narrower loads, which stay within the vector.
template <class T>
struct Unaligned : Stored<T> {
    /// Eight 16-bit elements: three aligned words, the last element, and the one that is left,
    /// which is the first at an odd address. They are joined when used, so that no load is waited
    /// for before the next is issued.
    struct Pieces {
        Array<std::uint32_t, 3> words;
        Scalar<T> last, other;
        int odd;

        OPS_DEVICE accumulator_t<T> get(int i) const {
            if (i == 7) return last.value();
            const auto in_words = [&](int k) { return unpack<T>(words[k / 2], k % 2); };
            const auto if_odd = i == 0 ? other.value() : in_words(i > 0 ? i - 1 : 0);
            const auto if_even = i == 6 ? other.value() : in_words(i < 6 ? i : 0);
            return odd != 0 ? if_odd : if_even;
        }
    };

    OPS_HOST_DEVICE static std::uintptr_t position(const T* /*cursor*/) { return 0; }

    template <class Unit>
    OPS_DEVICE static auto read(const T* cursor) {
        if constexpr (Unit::size == 1) {
            return Unit::load(cursor);
        } else if constexpr (is_float16<T>) {
            const auto odd = static_cast<int>(Stored<T>::position(cursor) % 2);
            const auto* pairs = reinterpret_cast<const Pair*>(cursor + odd);
            return Pieces{generate_array<3>([&](int k) { return pairs[k].word; }),
                          Scalar<T>::load(cursor + 7), Scalar<T>::load(cursor + (odd != 0 ? 0 : 6)),
                          odd};
        } else {
            return Unit::gather(cursor);
        }
    }

  private:
    struct __attribute__((may_alias)) Pair {
        std::uint32_t word;
    };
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

/// The same for steps that are `stride` apart, within 32 bits.
template <class Unit, class Input, int Loads>
OPS_DEVICE auto load_striped(const Input& x, typename Input::Cursor origin, int stride,
                             const Array<int, Loads>& steps, int end) {
    origin = opaque(origin);
    return load_if<Loads>([&](int u) { return steps[u] < end; },
                          [&](int u) {
                              const int offset = steps[u] * stride;
                              return x.template read<Unit>(origin + offset);
                          });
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
