// Moves runs that a thread cannot move well alone. Threads touch memory in whatever order keeps
// neighbours on neighbouring addresses, and trade for their runs in shared memory.
#pragma once

#include "ops/backend/device.hpp"
#include "ops/core/vector_io.hpp"

namespace ops::detail {

/// A buffer of `Capacity` elements. Every thread of the block must make each call.
///
/// A thread moves `K` elements along its `Path`, in units of `Path::Unit`. `read` and `write` move
/// them all from and to memory; `put` and `take` move the i-th to and from the buffer. `own` is
/// where the thread's run lies in the buffer. An `idle` thread has neither units nor a run.
template <class T, int K, int Capacity>
struct Staging {
    template <class Path>
    OPS_DEVICE static Run<T, K> load(Path path, bool idle, int own, bool descending = false) {
        return trade(path, path.template read<Units<Path>::size>(), idle, own, descending);
    }

    /// The second half of a load, for units that have been read.
    template <class Path, class Read>
    OPS_DEVICE static Run<T, K> trade(const Path& path, const Read& units, bool idle, int own,
                                      bool descending = false) {
        if (!idle) {
            OPS_UNROLL
            for (int i = 0; i < Units<Path>::size; ++i) path.put(i, units[i], buffer());
        }
        sync_block();
        const auto run = Run<T, K>::load(buffer() + (idle ? 0 : own), descending);
        sync_block();
        return run;
    }

    template <class Path>
    OPS_DEVICE static void store(Path path, bool idle, int own, const Run<T, K>& run) {
        if (!idle) run.store(buffer() + own);
        sync_block();
        Units<Path> units{};
        if (!idle) {
            OPS_UNROLL
            for (int i = 0; i < Units<Path>::size; ++i) units[i] = path.take(i, buffer());
        }
        sync_block();
        path.write(units);
    }

  private:
    template <class Path>
    using Units = Array<typename Path::Unit, K / Path::Unit::size>;

    struct alignas(vector_bytes) Buffer {
        T elements[Capacity];
    };

    OPS_DEVICE static T* buffer() { return shared<Buffer>().elements; }
};

/// A path of whole units, made from a `Course` that gives, for each i in turn, the `address(i)` in
/// memory, the `position(i)` in the buffer, and whether it is `present(i)`. A unit that is not
/// reads as zero, unless the course is `always_readable`.
template <class T, class U, class Course>
struct PlainPath : Course {
    using Unit = U;

    template <int N>
    OPS_DEVICE Array<Unit, N> read() {
        constexpr bool unguarded = requires { Course::always_readable; };
        Array<Unit, N> units{};
        OPS_UNROLL
        for (int i = 0; i < N; ++i) {
            const T* address = Course::address(i);
            if (unguarded || Course::present(i)) units[i] = Unit::load(address);
        }
        return units;
    }

    template <int N>
    OPS_DEVICE void write(const Array<Unit, N>& units) {
        OPS_UNROLL
        for (int i = 0; i < N; ++i) {
            T* address = Course::address(i);
            if (Course::present(i)) units[i].store(address);
        }
    }

    OPS_DEVICE void put(int i, const Unit& unit, T* buffer) const {
        unit.store(buffer + Course::position(i));
    }

    OPS_DEVICE Unit take(int i, const T* buffer) const {
        return Unit::load(buffer + Course::position(i));
    }
};

template <class T, class Course>
using ScalarPath = PlainPath<T, Scalar<T>, Course>;

}  // namespace ops::detail
