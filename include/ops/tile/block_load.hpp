// Loads and stores for a user's kernel, in a blocked arrangement: thread t holds the elements from
// t · Items on. Aligned elements are vectorised, and others exchanged through shared memory.
#pragma once

#include <cstdint>

#include "ops/core/integer.hpp"
#include "ops/tile/operands.hpp"
#include "ops/tile/row_iterators.hpp"

namespace ops {

namespace detail {

template <class T, int Threads, int Items>
struct BlockAccess {
    static_assert(Threads % max_wave_size == 0, "a block holds whole waves of any size");
    static_assert(sizeof(T) > 1, "block loads and stores do not take i8");

    using Buffer = RowBuffer<T, Threads, Items>;
    using Exchange = BlockExchange<T, Items, Buffer::capacity>;
    using Loaded = Fragment<T, Items>;

    OPS_DEVICE static bool is_vectorized(const T* data) {
        return !Buffer::wide && reinterpret_cast<std::uintptr_t>(data) % vector_bytes == 0;
    }
    OPS_DEVICE static int own() { return thread_index() * Buffer::thread_pitch; }
    OPS_DEVICE static Range valid(std::int64_t count) {
        return {0, clamp_count(count - std::int64_t{thread_index()} * Items, Items)};
    }
    OPS_DEVICE static StripedIterator<T, Buffer> striped(T* data, std::int64_t count) {
        const int units = ceil_div(clamp_count(count - thread_index(), Threads * Items), Threads);
        return {data + thread_index(), Threads, 0, thread_index(), Threads, units};
    }
};

}  // namespace detail

/// Loads `Threads` × `Items` consecutive elements, at any alignment, as values of the accumulator
/// type of `T`. Only the first `count` are read, and the rest are `padding`. Every thread of the
/// block must make the call, with the same `data` and `count`. It brings its own shared memory.
template <class T, int Threads, int Items>
class BlockLoad {
    using Access = detail::BlockAccess<detail::element_t<T>, Threads, Items>;

  public:
    using Values = typename Access::Loaded::Values;  // `Items` of them, with `operator[]`

    OPS_DEVICE static Values load(const T* data, std::int64_t count,
                                  accumulator_t<detail::element_t<T>> padding = 0) {
        auto* first = reinterpret_cast<detail::element_t<T>*>(const_cast<T*>(data));
        const auto items =
            Access::is_vectorized(first)
                ? Access::Loaded::load(first + thread_index() * Items, false, Access::valid(count))
                : Access::Exchange::load(Access::striped(first, count), false, Access::own());
        return detail::pad_items(items.values(), Access::valid(count), padding);
    }
};

/// Rounds to `T` and stores what `BlockLoad` loads. Only the first `count` elements are written.
template <class T, int Threads, int Items>
class BlockStore {
    using Access = detail::BlockAccess<detail::element_t<T>, Threads, Items>;

  public:
    using Values = typename Access::Loaded::Values;

    OPS_DEVICE static void store(T* data, std::int64_t count, const Values& values) {
        auto* first = reinterpret_cast<detail::element_t<T>*>(data);
        const auto items = Access::Loaded::of(values, false);
        if (Access::is_vectorized(first)) {
            items.store(first + thread_index() * Items, Access::valid(count));
        } else {
            Access::Exchange::store(Access::striped(first, count), false, Access::own(), items);
        }
    }
};

}  // namespace ops
