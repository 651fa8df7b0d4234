// A thread's consecutive items, moved in 16-byte vectors (CUB's BLOCK_LOAD_VECTORIZE).
#pragma once

#include <cstdint>

#include "ops/core/vector_io.hpp"
#include "ops/tile/pairs.hpp"

namespace ops::detail {

/// `K` elements as memory holds them. Converting is a step of its own, so that all of a thread's
/// loads can be in flight before it waits for one.
template <class T, int K>
struct Fragment {
    using Values = Array<accumulator_t<T>, K>;
    static constexpr int width = Vector<T>::size;
    static constexpr int count = K / width;
    static_assert(K % width == 0, "a thread's items must make a multiple of 16 bytes");

    Array<Vector<T>, count> vectors;
    bool descending;  // the items go down in memory, so `vectors` holds them back to front

    /// Reads `items`, and leaves the rest zero. `lowest` is the lowest address of all K, aligned.
    OPS_DEVICE static Fragment load(const T* lowest, bool descending, Range items = {0, K}) {
        Fragment result{{}, descending};
        result.visit(
            items, [&](int v) { result.vectors[v] = Vector<T>::load(lowest + v * width); },
            [&](int v, Range part) {
                result.vectors[v] = Vector<T>::gather(lowest + v * width, 1, part);
            });
        return result;
    }

    OPS_DEVICE void store(T* lowest, Range items = {0, K}) const {
        visit(
            items, [&](int v) { vectors[v].store(lowest + v * width); },
            [&](int v, Range part) { vectors[v].scatter(lowest + v * width, 1, part); });
    }

    /// A copy that stays in registers.
    OPS_DEVICE Fragment copy() const {
        if (copies_stay_in_registers) return *this;
        Fragment result{{}, descending};
        OPS_UNROLL
        for (int i = 0; i < count * words; ++i) {
            result.vectors[i / words].words[i % words] = vectors[i / words].words[i % words];
        }
        return result;
    }

    OPS_DEVICE Values values() const {
        const auto ordered = flipped();
        return generate_array<K>([&](int i) { return ordered[i / width].get(i % width); });
    }

    OPS_DEVICE Pairs<T, K> pairs() const {
        const auto ordered = flipped();
        return {generate_array<K / 2>([&](int i) { return ordered[i / words].words[i % words]; })};
    }

    OPS_DEVICE static Fragment of(const Pairs<T, K>& pairs, bool descending) {
        Fragment ordered{{}, descending};
        OPS_UNROLL
        for (int i = 0; i < K / 2; ++i) {
            ordered.vectors[i / words].words[i % words] = pairs.words[i];
        }
        return {ordered.flipped(), descending};
    }

    OPS_DEVICE static Fragment of(const Values& values, bool descending) {
        Fragment result{{}, descending};
        const auto fill = [&](int first, int direction) {
            OPS_UNROLL
            for (int i = 0; i < K; i += 2) {
                const int item = first + direction * i;
                result.vectors[i / width].set(i % width, values[item], values[item + direction]);
            }
        };
        if (descending) {
            fill(K - 1, -1);
        } else {
            fill(0, 1);
        }
        return result;
    }

  private:
    static constexpr int words = Vector<T>::word_count;

    /// The vectors, back to front if the items descend.
    OPS_DEVICE Array<Vector<T>, count> flipped() const {
        auto result = vectors;
        if (descending) {
            OPS_UNROLL
            for (int v = 0; v < count; ++v) result[v] = vectors[count - 1 - v].reversed();
        }
        return result;
    }

    /// Visits the full vectors among `items`, and then the partial ones, which are slow to read.
    template <class Full, class Partial>
    OPS_DEVICE void visit(Range items, const Full& full, const Partial& partial) const {
        if (items.covers(K)) {
            OPS_UNROLL
            for (int v = 0; v < count; ++v) full(v);
            return;
        }
        const Range in_memory = descending ? items.mirrored(K) : items;
        OPS_UNROLL
        for (int v = 0; v < count; ++v) {
            if (in_memory.from(v * width).covers(width)) full(v);
        }
        if (!items.is_ragged(width)) return;
        OPS_UNROLL
        for (int v = 0; v < count; ++v) {
            if (const Range part = in_memory.from(v * width); part.cuts(width)) partial(v, part);
        }
    }
};

/// Where the fragments of an operand lie when its stride is 1 or -1: fragment i of the line at
/// `offset` has its lowest address at `lowest` + `offset` elements + i · `spacing` bytes.
struct FragmentLayout {
    std::uintptr_t lowest = 0;
    int spacing = 0;

    FragmentLayout() = default;
    FragmentLayout(const void* first, int element_size, std::int64_t direction, int items)
        : lowest(reinterpret_cast<std::uintptr_t>(first) -
                 static_cast<std::uintptr_t>(direction < 0 ? (items - 1) * element_size : 0)),
          spacing(direction < 0 ? -items * element_size : items * element_size) {}

    OPS_DEVICE auto preload(auto load) const { return load(lowest, spacing); }

    OPS_HOST_DEVICE bool descending() const { return spacing < 0; }
    int misalignment() const { return static_cast<int>(lowest % vector_bytes); }  // in bytes

    template <class T, class Index>
    OPS_DEVICE T* address(std::int64_t offset, Index i) const {
        const std::int64_t bytes = offset * std::int64_t{sizeof(T)} + std::int64_t{i} * spacing;
        // NOLINTNEXTLINE(performance-no-int-to-ptr): `lowest` may lie just outside the tensor.
        return opaque(reinterpret_cast<T*>(lowest + static_cast<std::uintptr_t>(bytes)));
    }
};

}  // namespace ops::detail
