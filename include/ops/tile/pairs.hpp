// A thread's 16-bit items, kept two to a register and widened wherever one is read. That costs an
// instruction a read, and lets twice as many bytes be in flight.
//
// The functions below take these or an `Array`, so that a scan is written once for both.
#pragma once

#include <cstdint>

#include "ops/core/vector_io.hpp"

namespace ops::detail {

template <class T, int K>
struct Pairs {
    static constexpr int size = K;

    Array<std::uint32_t, K / 2> words;

    OPS_DEVICE float operator[](int i) const { return unpack<T>(words[i / 2], i % 2); }
    OPS_DEVICE Scalar<T> element(int i) const { return {words[i / 2] >> i % 2 * 16}; }

    // As what a tile has loaded.
    OPS_DEVICE Pairs pairs() const { return *this; }
    OPS_DEVICE Array<float, K> values() const {
        return generate_array<K>([&](int i) { return (*this)[i]; });
    }
};

/// Items of the same kind, from `item(0)`, `item(1)` and so on, in that order.
template <class Value, int K, class Item>
OPS_DEVICE Array<Value, K> generate_like(const Array<Value, K>& /*kind*/, const Item& item) {
    return generate_array<K>(item);
}

template <class T, int K, class Item>
OPS_DEVICE Pairs<T, K> generate_like(const Pairs<T, K>& /*kind*/, const Item& item) {
    return {generate_array<K / 2>([&](int i) {
        const float low = item(2 * i);
        return pack<T>(low, item(2 * i + 1));
    })};
}

/// The items for one more pass. It widens them anew, where the compiler would keep the values of
/// an earlier pass.
template <class Value, int K>
OPS_DEVICE const Array<Value, K>& again(const Array<Value, K>& items) {
    return items;  // NOLINT(bugprone-return-const-ref-from-parameter): callers pass no temporary
}

template <class T, int K>
OPS_DEVICE Pairs<T, K> again(const Pairs<T, K>& items) {
    return {generate_array<K / 2>([&](int i) { return renewed(items.words[i]); })};
}

}  // namespace ops::detail
