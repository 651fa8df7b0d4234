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
//
// The stores of one that `streams` leave the cache first. A vector of which only a part exists is
// not `valid`: the caller's `partials(buffer)` moves it, in the thread whose unit it is.
#pragma once

#include "ops/backend/device.hpp"
#include "ops/tile/fragment.hpp"

namespace ops::detail {

/// Exchanges through a buffer of `Capacity` elements, in which the thread's items start at `own`.
/// Every thread of the block must make each call, even an `idle` one, which has nothing to move.
/// With `IsDynamic` the buffer is `dynamic_shared`.
template <class T, int Items, int Capacity, bool IsDynamic = false>
class BlockExchange {
    template <class Iterator>
    static constexpr int count = Items / Iterator::Unit::size;

    /// A batch of them. A lone 16-bit element takes a whole register, so 64 make two batches.
    template <class Iterator>
    using Units = Array<typename Iterator::Unit, count<Iterator> == 64 ? 32 : count<Iterator>>;

    struct NoPartials {
        OPS_DEVICE void operator()(T* /*buffer*/) const {}
    };

  public:
    template <class Iterator>
    OPS_DEVICE static Fragment<T, Items> load(Iterator from, bool idle, int own,
                                              bool descending = false) {
        OPS_UNROLL
        for (int first = 0; first < count<Iterator>; first += Units<Iterator>::size) {
            const auto units = load_batch(from, first);
            if (!idle) put(from, first, units);
        }
        return load_blocked(idle, own, descending);
    }

    /// The same in two steps, for units that make one batch.
    template <class Iterator>
    OPS_DEVICE static Units<Iterator> load_striped(Iterator from) {
        static_assert(Units<Iterator>::size == count<Iterator>);
        return load_batch(from, 0);
    }

    template <class Iterator, class Partials = NoPartials>
    OPS_DEVICE static Fragment<T, Items> to_blocked(const Iterator& from,
                                                    const Units<Iterator>& units, bool idle,
                                                    int own, bool descending = false,
                                                    const Partials& partials = {}) {
        if (!idle) put(from, 0, units);
        partials(buffer());
        return load_blocked(idle, own, descending);
    }

    template <class Iterator, class Partials = NoPartials>
    OPS_DEVICE static void store(Iterator to, bool idle, int own, const Fragment<T, Items>& items,
                                 const Partials& partials = {}) {
        if (!idle) items.store(buffer() + own);
        sync_block();
        partials(buffer());
        OPS_UNROLL
        for (int first = 0; first < count<Iterator>; first += Units<Iterator>::size) {
            const auto units = idle ? Units<Iterator>{} : take(to, first);
            if (first + units.size == count<Iterator>) sync_block();
            OPS_UNROLL
            for (int i = 0; i < units.size; ++i) {
                T* address = to.address(first + i);
                if (!to.valid(first + i)) continue;
                if constexpr (requires { requires Iterator::streams; }) {
                    units[i].store_once(address);
                } else {
                    units[i].store(address);
                }
            }
        }
    }

  private:
    template <class Iterator>
    OPS_DEVICE static Units<Iterator> load_batch(Iterator& from, int first) {
        constexpr bool unguarded = requires { requires Iterator::always_readable; };
        Units<Iterator> units{};
        OPS_UNROLL
        for (int i = 0; i < units.size; ++i) {
            const T* address = from.address(first + i);
            if (unguarded || from.valid(first + i)) units[i] = Iterator::Unit::load(address);
        }
        return units;
    }

    template <class Iterator>
    OPS_DEVICE static void put(const Iterator& from, int first, const Units<Iterator>& units) {
        OPS_UNROLL
        for (int i = 0; i < Units<Iterator>::size; ++i) {
            if constexpr (requires { &Iterator::put; }) {
                from.put(first + i, units[i], buffer());
            } else {
                units[i].store(buffer() + from.position(first + i));
            }
        }
    }

    template <class Iterator>
    OPS_DEVICE static Units<Iterator> take(const Iterator& to, int first) {
        return generate_array<Units<Iterator>::size>([&](int i) {
            if constexpr (requires { &Iterator::take; }) {
                return to.take(first + i, buffer());
            } else {
                return Iterator::Unit::load(buffer() + to.position(first + i));
            }
        });
    }

    OPS_DEVICE static Fragment<T, Items> load_blocked(bool idle, int own, bool descending) {
        sync_block();
        const auto items = Fragment<T, Items>::load(buffer() + (idle ? 0 : own), descending);
        sync_block();
        return items;
    }

    struct alignas(vector_bytes) Buffer {
        T elements[Capacity];
    };

    OPS_DEVICE static T* buffer() {
        if constexpr (IsDynamic) {
            return dynamic_shared<Buffer, BlockExchange>().elements;
        } else {
            return shared<Buffer, BlockExchange>().elements;
        }
    }
};

}  // namespace ops::detail
