// Moves a thread's run of consecutive elements in 16-byte vectors.
#pragma once

#include <cstdint>
#include <type_traits>

#include "ops/backend/device.hpp"
#include "ops/core/array.hpp"
#include "ops/core/dtype.hpp"

namespace ops::detail {

inline constexpr int vector_bytes = 16;

/// The elements of one load or store. 16-bit floats stay paired in words, as registers hold them.
template <class T>
struct __attribute__((aligned(vector_bytes), may_alias)) Vector {
    using Value = accumulator_t<T>;
    static constexpr int size = vector_bytes / static_cast<int>(sizeof(T));

    std::conditional_t<is_float16<T>, std::uint32_t, T> words[is_float16<T> ? size / 2 : size];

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

/// Whether a run that starts at `first` and moves by `direction` (1 or -1) fills whole vectors.
OPS_HOST_DEVICE bool starts_vector(const void* first, int element_size, std::int64_t direction) {
    const auto past = static_cast<std::uintptr_t>(direction < 0 ? element_size : 0);
    return (reinterpret_cast<std::uintptr_t>(first) + past) % vector_bytes == 0;
}

/// `K` elements as memory holds them. Converting is a step of its own, so that all of a thread's
/// loads can be in flight before it waits for one.
template <class T, int K>
struct Run {
    using Values = Array<accumulator_t<T>, K>;
    static constexpr int width = Vector<T>::size;
    static_assert(K % width == 0, "a thread's items fill whole vectors");

    Array<Vector<T>, K / width> vectors;
    bool descending;  // the run goes down in memory, so `vectors` holds it back to front

    /// Reads the first `count` elements, a whole number of vectors. The rest are zero.
    OPS_DEVICE static Run load(const T* first, int count, bool descending) {
        Run run{{}, descending};
        const auto* source = reinterpret_cast<const Vector<T>*>(first - (descending ? K - 1 : 0));
        run.for_vectors(count, [&](int v) { run.vectors[v] = source[v]; });
        return run;
    }

    OPS_DEVICE void store(T* first, int count) const {
        auto* target = reinterpret_cast<Vector<T>*>(first - (descending ? K - 1 : 0));
        for_vectors(count, [&](int v) { target[v] = vectors[v]; });
    }

    OPS_DEVICE Values values() const {
        const Run ordered = flipped_if_descending();
        Values values;
        OPS_UNROLL
        for (int i = 0; i < K; ++i) values[i] = ordered.vectors[i / width].get(i % width);
        return values;
    }

    OPS_DEVICE static Run of(const Values& values, bool descending) {
        Run run{{}, descending};
        OPS_UNROLL
        for (int i = 0; i < K; i += 2)
            run.vectors[i / width].set(i % width, values[i], values[i + 1]);
        return run.flipped_if_descending();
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

    OPS_DEVICE Run flipped_if_descending() const {
        Run run = *this;
        if (descending) {
            OPS_UNROLL
            for (int v = 0; v <= last; ++v) run.vectors[v] = vectors[last - v].reversed();
        }
        return run;
    }
};

/// A pointer that advances by a stride. It hides its value from the compiler, which would otherwise
/// work each address out afresh, at three times the cost.
template <class T>
struct Cursor {
    T* address;

    OPS_DEVICE T* advance(std::int64_t stride) {
        T* current = address;
        address = opaque(address + stride);
        return current;
    }
};

/// A lone element as a register holds it.
template <class T>
struct Scalar {
    std::conditional_t<is_float16<T>, std::uint32_t, T> word;

    OPS_DEVICE static Scalar load(const T* address) {
        if constexpr (is_float16<T>) {
            return {address->bits};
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

}  // namespace ops::detail
