// Moves a thread's run of consecutive elements in 16-byte vectors.
#pragma once

#include <cstdint>
#include <type_traits>

#include "ops/backend/device.hpp"
#include "ops/core/array.hpp"
#include "ops/core/dtype.hpp"

namespace ops::detail {

/// A lone element as a register holds it.
template <class T>
struct Scalar {
    static constexpr int size = 1;

    std::conditional_t<is_float16<T>, std::uint32_t, T> word;

    OPS_DEVICE static Scalar load(const T* address) {
        if constexpr (is_float16<T>) {
            // Opaque, or the compiler widens it in a later step, which waits for the load.
            return {opaque(std::uint32_t{address->bits})};
        } else {
            return {*address};
        }
    }

    OPS_DEVICE void store(T* address) const {
        if constexpr (is_float16<T>) {
            address->bits = static_cast<std::uint16_t>(word);
        } else {
            *address = word;
        }
    }

    OPS_DEVICE accumulator_t<T> value() const {
        if constexpr (is_float16<T>) {
            return unpack<T>(word, 0);
        } else {
            return word;
        }
    }
};

/// The elements of one load or store. 16-bit floats stay paired in words, as registers hold them.
template <class T>
struct __attribute__((aligned(vector_bytes), may_alias)) Vector {
    using Value = accumulator_t<T>;
    static constexpr int size = vector_bytes / static_cast<int>(sizeof(T));

    std::conditional_t<is_float16<T>, std::uint32_t, T> words[is_float16<T> ? size / 2 : size];

    OPS_DEVICE static Vector load(const T* address) {
        return *reinterpret_cast<const Vector*>(address);
    }
    OPS_DEVICE void store(T* address) const { *reinterpret_cast<Vector*>(address) = *this; }

    OPS_DEVICE Value get(int i) const {
        if constexpr (is_float16<T>) {
            return unpack<T>(words[i / 2], i % 2);
        } else {
            return words[i];
        }
    }

    /// Sets elements `i` and `i` + 1, for an even `i`.
    OPS_DEVICE void set(int i, Value first, Value second) {
        if constexpr (is_float16<T>) {
            words[i / 2] = pack<T>(first, second);
        } else {
            words[i] = static_cast<T>(first);
            words[i + 1] = static_cast<T>(second);
        }
    }

    OPS_DEVICE Scalar<T> element(int i) const {
        if constexpr (is_float16<T>) {
            return {words[i / 2] >> (i % 2 * 16)};
        } else {
            return {words[i]};
        }
    }

    /// Puts a freshly loaded element in a place that is still zero.
    OPS_DEVICE void insert(int i, Scalar<T> loaded) {
        if constexpr (is_float16<T>) {
            words[i / 2] += loaded.word << (i % 2 * 16);
        } else {
            words[i] = loaded.word;
        }
    }

    OPS_DEVICE Vector reversed() const {
        constexpr int last = sizeof(words) / sizeof(words[0]) - 1;
        Vector result;
        OPS_UNROLL
        for (int i = 0; i <= last; ++i) {
            result.words[i] = words[last - i];
            if constexpr (is_float16<T>)
                result.words[i] = words[last - i] << 16 | words[last - i] >> 16;
        }
        return result;
    }
};

/// `K` elements as memory holds them. Converting is a step of its own, so that all of a thread's
/// loads can be in flight before it waits for one.
template <class T, int K>
struct Run {
    using Values = Array<accumulator_t<T>, K>;
    static constexpr int width = Vector<T>::size;
    static_assert(K % width == 0, "a thread's items fill whole vectors");

    Array<Vector<T>, K / width> vectors;
    bool descending;  // the run goes down in memory, so `vectors` holds it back to front

    /// Reads the first `count` elements, a whole number of vectors, of the run whose lowest address
    /// is `lowest`. The rest are zero.
    OPS_DEVICE static Run load(const void* lowest, int count, bool descending) {
        Run run{{}, descending};
        run.for_vectors(count,
                        [&](int v) { run.vectors[v] = static_cast<const Vector<T>*>(lowest)[v]; });
        return run;
    }

    OPS_DEVICE void store(void* lowest, int count) const {
        for_vectors(count, [&](int v) { static_cast<Vector<T>*>(lowest)[v] = vectors[v]; });
    }

    OPS_DEVICE Values values() const {
        auto ordered = vectors;
        if (descending) {
            OPS_UNROLL
            for (int v = 0; v <= last; ++v) ordered[v] = vectors[last - v].reversed();
        }
        Values values;
        OPS_UNROLL
        for (int i = 0; i < K; ++i) values[i] = ordered[i / width].get(i % width);
        return values;
    }

    OPS_DEVICE static Run of(const Values& values, bool descending) {
        Run run{{}, descending};
        const auto fill = [&](int first, int direction) {
            OPS_UNROLL
            for (int i = 0; i < K; i += 2) {
                const int item = first + direction * i;
                run.vectors[i / width].set(i % width, values[item], values[item + direction]);
            }
        };
        if (descending) {
            fill(K - 1, -1);
        } else {
            fill(0, 1);
        }
        return run;
    }

  private:
    static constexpr int last = K / width - 1;

    template <class Action>
    OPS_DEVICE void for_vectors(int count, const Action& action) const {
        if (count >= K) {
            OPS_UNROLL
            for (int v = 0; v <= last; ++v) action(v);
        } else if (count > 0) {
            OPS_UNROLL
            for (int v = 0; v <= last; ++v) {
                if ((descending ? last - v : v) * width < count) action(v);
            }
        }
    }
};

/// Where the runs of an operand lie when its stride is 1 or -1: run r of the line at `offset` has
/// its lowest address at `lowest` + `offset` elements + r · `spacing` bytes.
struct RunLayout {
    std::uintptr_t lowest = 0;
    int spacing = 0;

    RunLayout() = default;
    RunLayout(const void* first, int element_size, std::int64_t direction, int items)
        : lowest(reinterpret_cast<std::uintptr_t>(first) -
                 static_cast<std::uintptr_t>(direction < 0 ? (items - 1) * element_size : 0)),
          spacing(direction < 0 ? -items * element_size : items * element_size) {}

    OPS_HOST_DEVICE bool descending() const { return spacing < 0; }

    template <class T, class Index>
    OPS_DEVICE T* run(std::int64_t offset, Index r) const {
        const std::int64_t bytes = offset * std::int64_t{sizeof(T)} + std::int64_t{r} * spacing;
        return opaque(reinterpret_cast<T*>(lowest + static_cast<std::uintptr_t>(bytes)));
    }
};

/// Returns `address` and moves it on. The new value is hidden from the compiler, which would
/// otherwise work each address of a series out afresh, at three times the cost.
template <class T>
OPS_DEVICE T* advance(T*& address, std::int64_t stride) {
    T* current = address;
    address = opaque(address + stride);
    return current;
}

}  // namespace ops::detail
