// Moves runs that vectors cannot reach. Threads touch memory one element at a time, in whatever
// order keeps neighbours on neighbouring addresses, and trade for their runs in shared memory.
#pragma once

#include "ops/backend/device.hpp"
#include "ops/core/vector_io.hpp"

namespace ops::detail {

/// A buffer of `Capacity` elements. Every thread of the block must make each call.
///
/// A thread moves up to `K` elements along its `Path`. The i-th has the place `position(i)` in the
/// buffer; it exists if `present(i)`, and otherwise loads as zero; `next()` gives its address and
/// goes on to the next. `own` is where the thread's run lies in the buffer. An `idle` thread has
/// neither elements nor a run.
template <class T, int K, int Capacity>
struct Staging {
    template <class Path>
    OPS_DEVICE static Run<T, K> load(Path path, bool idle, int own) {
        Array<Scalar<T>, K> moved{};
        OPS_UNROLL
        for (int i = 0; i < K; ++i) {
            const T* address = path.next();
            if (path.present(i)) moved[i] = Scalar<T>::load(address);
        }
        if (!idle) {
            OPS_UNROLL
            for (int i = 0; i < K; ++i) moved[i].store(buffer() + path.position(i));
        }
        sync_block();
        const auto run = Run<T, K>::load(buffer() + (idle ? 0 : own), K, false);
        sync_block();
        return run;
    }

    template <class Path>
    OPS_DEVICE static void store(Path path, bool idle, int own, const Run<T, K>& run) {
        if (!idle) run.store(buffer() + own, K);
        sync_block();
        Array<Scalar<T>, K> moved{};
        if (!idle) {
            OPS_UNROLL
            for (int i = 0; i < K; ++i) moved[i] = Scalar<T>::load(buffer() + path.position(i));
        }
        sync_block();
        OPS_UNROLL
        for (int i = 0; i < K; ++i) {
            T* address = path.next();
            if (path.present(i)) moved[i].store(address);
        }
    }

  private:
    struct alignas(vector_bytes) Buffer {
        T elements[Capacity];
    };

    OPS_DEVICE static T* buffer() { return shared<Buffer>().elements; }
};

}  // namespace ops::detail
