// The units of a load or store: one element, or a 16-byte vector.
#pragma once

#include <cstdint>
#include <type_traits>

#include "ops/backend/device.hpp"
#include "ops/core/array.hpp"
#include "ops/core/dtype.hpp"

namespace ops::detail {

/// What a register holds: an element, or as many narrow ones as fit.
template <class T>
using Word = std::conditional_t<sizeof(T) < 4, std::uint32_t, T>;

/// The positions from `first` up to `end`. Either may lie outside what they index.
struct Range {
    int first;
    int end;

    OPS_DEVICE bool holds(int i) const { return first <= i && i < end; }
    OPS_DEVICE bool covers(int size) const { return first <= 0 && end >= size; }
    OPS_DEVICE bool cuts(int size) const { return first < size && end > 0 && !covers(size); }
    OPS_DEVICE bool is_ragged(int size) const { return ((first | end) & (size - 1)) != 0; }
    OPS_DEVICE Range from(int origin) const { return {first - origin, end - origin}; }
    OPS_DEVICE Range mirrored(int size) const { return {size - end, size - first}; }
};

/// Returns `address` and moves it on. The new value is hidden from the compiler, which would
/// otherwise work each address of a series out afresh, at three times the cost.
template <class T>
OPS_DEVICE T* advance(T*& address, std::int64_t stride) {
    T* current = address;
    address = opaque(address + stride);
    return current;
}

/// A lone element.
template <class T>
struct Scalar {
    static constexpr int size = 1;

    Word<T> word;

    OPS_DEVICE static Scalar load(const T* address) {
        if constexpr (is_float16<T>) {
            // Opaque, or the compiler widens it in a later step, which waits for the load.
            return {opaque(std::uint32_t{address->bits})};
        } else {
            return {static_cast<Word<T>>(*address)};
        }
    }

    OPS_DEVICE void store(T* address) const {
        if constexpr (is_float16<T>) {
            address->bits = static_cast<std::uint16_t>(word);
        } else {
            *address = static_cast<T>(word);
        }
    }

    /// As those of `Vector`, though a lone element takes no hint.
    OPS_DEVICE static Scalar load_once(const T* address) { return load(address); }
    OPS_DEVICE void store_once(T* address) const { store(address); }

    /// The element whose value is `value_at(0)`.
    template <class ValueAt>
    OPS_DEVICE static Scalar generate(const ValueAt& value_at) {
        if constexpr (is_float16<T>) {
            return {pack<T>(value_at(0), 0.0F)};
        } else {
            return {value_at(0)};
        }
    }

    /// Takes the bits of another element.
    OPS_DEVICE void insert(int /*i*/, Scalar element) { word = element.word; }

    OPS_DEVICE accumulator_t<T> get(int /*i*/) const { return value(); }

    OPS_DEVICE accumulator_t<T> value() const {
        if constexpr (is_float16<T>) {
            return unpack<T>(used_here(word), 0);
        } else {
            return static_cast<accumulator_t<T>>(word);
        }
    }
};

/// The elements of one load or store. Of i8 it cannot be set, scattered or reversed.
template <class T>
struct __attribute__((aligned(vector_bytes), may_alias)) Vector {
    using Value = accumulator_t<T>;
    static constexpr int size = vector_bytes / static_cast<int>(sizeof(T));
    static constexpr int word_count = vector_bytes / static_cast<int>(sizeof(Word<T>));
    static constexpr int per_word = size / word_count;

    Word<T> words[word_count];

    OPS_DEVICE static Vector of(const Array<Scalar<T>, size>& elements) {
        Vector vector{};
        OPS_UNROLL
        for (int i = 0; i < size; ++i) {
            vector.words[i / per_word] = joined(vector.words[i / per_word], i, elements[i]);
        }
        return vector;
    }

    /// The vector whose i-th value is `value_at(i)`.
    template <class ValueAt>
    OPS_DEVICE static Vector generate(const ValueAt& value_at) {
        Vector vector;
        OPS_UNROLL
        for (int i = 0; i < size; i += 2) vector.set(i, value_at(i), value_at(i + 1));
        return vector;
    }

    OPS_DEVICE static Vector load(const T* address) {
        return *reinterpret_cast<const Vector*>(address);
    }

    OPS_DEVICE void store(T* address) const { *reinterpret_cast<Vector*>(address) = *this; }

    /// The same for memory that will not be used again, and so should leave the cache first.
    OPS_DEVICE static Vector load_once(const T* address) {
        return load_streaming(reinterpret_cast<const Vector*>(address));
    }

    OPS_DEVICE void store_once(T* address) const {
        store_streaming(reinterpret_cast<Vector*>(address), *this);
    }

    /// Reads, one by one, the elements in `range`, which lie `spacing` apart. The rest are zero.
    OPS_DEVICE static Vector gather(const T* address, int spacing = 1, Range range = {0, size}) {
        return of(load_if<size>([&](int i) { return range.holds(i); },
                                [&](int i) { return Scalar<T>::load(address + i * spacing); }));
    }

    template <class Spacing = int>
    OPS_DEVICE void scatter(T* address, Spacing spacing = 1, Range range = {0, size}) const {
        OPS_UNROLL
        for (int i = 0; i < size; ++i) {
            if (range.holds(i)) scalar(i).store(address + i * spacing);
        }
    }

    /// The upper half of a 16-bit element's word may hold its neighbour.
    OPS_DEVICE Scalar<T> scalar(int i) const {
        Scalar<T> one{words[i * word_count / size]};
        if constexpr (is_float16<T>) one.word >>= i % 2 * 16;
        return one;
    }

    OPS_DEVICE Value get(int i) const {
        if constexpr (is_float16<T>) {
            return unpack<T>(words[i / 2], i % 2);
        } else if constexpr (sizeof(T) == 1) {
            return static_cast<T>(words[i / 4] >> i % 4 * 8);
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

    /// Sets the bits of element `i`, which are zero. It may be chosen at run time.
    OPS_DEVICE void insert(int i, Scalar<T> element) {
        const Word<T> bits = joined(0, i, element);
        OPS_UNROLL
        for (int w = 0; w < word_count; ++w) {
            words[w] |= static_cast<unsigned>(i) / per_word == static_cast<unsigned>(w) ? bits : 0;
        }
    }

    OPS_DEVICE Vector reversed() const {
        Vector result;
        OPS_UNROLL
        for (int i = 0; i < word_count; ++i) {
            Word<T> word = words[word_count - 1 - i];
            if constexpr (is_float16<T>) word = word << 16 | word >> 16;
            result.words[i] = word;
        }
        return result;
    }

  private:
    /// The word of element `i` with that element in it, where it had zeros.
    OPS_DEVICE static Word<T> joined(Word<T> word, int i, Scalar<T> element) {
        if constexpr (per_word == 1) {
            return element.word;
        } else {
            const std::uint32_t bits = sizeof(T) == 1 ? element.word & 0xffU : element.word;
            return word + (bits << (i & (per_word - 1)) * (32 / per_word));
        }
    }
};

}  // namespace ops::detail
