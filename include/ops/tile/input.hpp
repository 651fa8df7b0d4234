// An input is what a striped load reads. It need not exist in memory.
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

#include "ops/core/vector_io.hpp"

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

}  // namespace ops::detail
