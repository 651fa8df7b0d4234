// Moves runs that vectors cannot reach. Threads touch memory one element at a time, in whatever
// order keeps neighbours on neighbouring addresses, and trade for their runs in shared memory.
#pragma once

#include <type_traits>

#include "ops/backend/device.hpp"
#include "ops/core/vector_io.hpp"

namespace ops::detail {

/// A vector whose elements belong to neighbouring lines. They are staged `line_spacing` apart.
template <class T>
struct Bundle : Vector<T> {
    OPS_DEVICE static Bundle load(const T* address) { return {Vector<T>::load(address)}; }
};

/// A buffer of `Capacity` elements. Every thread of the block must make each call.
///
/// A thread moves `K` elements along its `Path`, a `Path::Unit` at a time. The i-th unit has the
/// place `position(i)` in the buffer; it exists if `present(i)`, and otherwise loads as zero;
/// `address(i)`, called once for each i in turn, finds it in memory. `own` is where the thread's
/// run lies in the buffer. An `idle` thread has neither units nor a run.
template <class T, int K, int Capacity>
struct Staging {
    template <class Path>
    OPS_DEVICE static Run<T, K> load(Path path, bool idle, int own, bool descending = false) {
        using Unit = typename Path::Unit;
        constexpr int units = K / Unit::size;
        Array<Unit, units> moved{};
        OPS_UNROLL
        for (int i = 0; i < units; ++i) {
            const T* address = path.address(i);
            if (path.present(i)) moved[i] = Unit::load(address);
        }
        if (!idle) {
            OPS_UNROLL
            for (int i = 0; i < units; ++i) stage(path, moved[i], buffer() + path.position(i));
        }
        sync_block();
        const auto run = Run<T, K>::load(buffer() + (idle ? 0 : own), K, descending);
        sync_block();
        return run;
    }

    template <class Path>
    OPS_DEVICE static void store(Path path, bool idle, int own, const Run<T, K>& run) {
        using Unit = typename Path::Unit;
        constexpr int units = K / Unit::size;
        if (!idle) run.store(buffer() + own, K);
        sync_block();
        Array<Unit, units> moved{};
        if (!idle) {
            OPS_UNROLL
            for (int i = 0; i < units; ++i) moved[i] = unstage(path, buffer() + path.position(i));
        }
        sync_block();
        OPS_UNROLL
        for (int i = 0; i < units; ++i) {
            T* address = path.address(i);
            if (path.present(i)) moved[i].store(address);
        }
    }

  private:
    template <class Path>
    OPS_DEVICE static void stage(const Path& path, const typename Path::Unit& unit, T* place) {
        if constexpr (std::is_same_v<typename Path::Unit, Bundle<T>>) {
            OPS_UNROLL
            for (int i = 0; i < Vector<T>::size; ++i)
                unit.element(i).store(place + i * path.line_spacing);
        } else {
            unit.store(place);
        }
    }

    template <class Path>
    OPS_DEVICE static typename Path::Unit unstage(const Path& path, const T* place) {
        if constexpr (std::is_same_v<typename Path::Unit, Bundle<T>>) {
            Bundle<T> unit{};
            OPS_UNROLL
            for (int i = 0; i < Vector<T>::size; ++i)
                unit.insert(i, Scalar<T>::load(place + i * path.line_spacing));
            return unit;
        } else {
            return Path::Unit::load(place);
        }
    }

    struct alignas(vector_bytes) Buffer {
        T elements[Capacity];
    };

    OPS_DEVICE static T* buffer() { return shared<Buffer>().elements; }
};

}  // namespace ops::detail
