// Transposed loads and stores (CUB's BLOCK_LOAD_TRANSPOSE). Threads touch memory in a striped
// arrangement, which coalesces, and exchange it for the blocked one in shared memory.
//
//     element     0 1 2 3 4 5 6 7 8 9 10 11      four threads, three items
//     loaded by   0 1 2 3 0 1 2 3 0 1  2  3
//     held by     0 0 0 1 1 1 2 2 2 3  3  3
//
// An *iterator* describes one thread's striped part, in units that are a `Scalar` or a `Vector`:
//
//   address(i)    of its i-th unit in memory. It is called once for each i, in order
//   valid(i)      whether that unit exists. If not it loads as zero, unless `always_readable`
//   position(i)   where the unit goes in the buffer, unless the iterator has `put` and `take`
#pragma once

#include "ops/backend/device.hpp"
#include "ops/tile/fragment.hpp"

namespace ops::detail {

/// Exchanges through a buffer of `Capacity` elements, in which the thread's items start at `own`.
/// Every thread of the block must make each call, even an `idle` one, which has nothing to move.
template <class T, int Items, int Capacity>
class BlockExchange {
    template <class Iterator>
    using Units = Array<typename Iterator::Unit, Items / Iterator::Unit::size>;

  public:
    template <class Iterator>
    OPS_DEVICE static Fragment<T, Items> load(Iterator from, bool idle, int own,
                                              bool descending = false) {
        return to_blocked(from, load_striped(from), idle, own, descending);
    }

    template <class Iterator>
    OPS_DEVICE static Units<Iterator> load_striped(Iterator from) {
        constexpr bool unguarded = requires { requires Iterator::always_readable; };
        Units<Iterator> units{};
        OPS_UNROLL
        for (int i = 0; i < units.size; ++i) {
            const T* address = from.address(i);
            if (unguarded || from.valid(i)) units[i] = Iterator::Unit::load(address);
        }
        return units;
    }

    template <class Iterator>
    OPS_DEVICE static Fragment<T, Items> to_blocked(const Iterator& from,
                                                    const Units<Iterator>& units, bool idle,
                                                    int own, bool descending = false) {
        if (!idle) {
            OPS_UNROLL
            for (int i = 0; i < Units<Iterator>::size; ++i) {
                if constexpr (requires { &Iterator::put; }) {
                    from.put(i, units[i], buffer());
                } else {
                    units[i].store(buffer() + from.position(i));
                }
            }
        }
        sync_block();
        const auto items = Fragment<T, Items>::load(buffer() + (idle ? 0 : own), descending);
        sync_block();
        return items;
    }

    template <class Iterator>
    OPS_DEVICE static void store(Iterator to, bool idle, int own, const Fragment<T, Items>& items) {
        if (!idle) items.store(buffer() + own);
        sync_block();
        Units<Iterator> units{};
        if (!idle) {
            OPS_UNROLL
            for (int i = 0; i < units.size; ++i) {
                if constexpr (requires { &Iterator::take; }) {
                    units[i] = to.take(i, buffer());
                } else {
                    units[i] = Iterator::Unit::load(buffer() + to.position(i));
                }
            }
        }
        sync_block();
        OPS_UNROLL
        for (int i = 0; i < units.size; ++i) {
            T* address = to.address(i);
            if (to.valid(i)) units[i].store(address);
        }
    }

  private:
    struct alignas(vector_bytes) Buffer {
        T elements[Capacity];
    };

    OPS_DEVICE static T* buffer() { return shared<Buffer, BlockExchange>().elements; }
};

}  // namespace ops::detail
