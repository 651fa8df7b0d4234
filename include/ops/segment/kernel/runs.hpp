// The load of the kernels that go from the rows to their segments. A thread takes one column of
// consecutive rows, so that it can reduce each run of equal ids before it turns to atomics. With 2
// threads per row and 8 items:
//
//   row         0 ...  7  8 ... 15
//   column 0   t0 ... t0 t2 ... t2
//   column 1   t1 ... t1 t3 ... t3
#pragma once

#include <cstdint>
#include <type_traits>

#include "ops/core/vector_io.hpp"
#include "ops/segment/kernel/terms.hpp"
#include "ops/segment/kernel/validate.hpp"

namespace ops::detail {

/// A thread's items. One whose key is negative does not count.
template <class Key, class Value, int Items>
struct KeyedItems {
    Array<Key, Items> keys;
    Array<Value, Items> values;

    /// Reduce by key: the last item of each run of equal keys takes the whole run.
    template <class Merge>
    OPS_DEVICE void reduce_runs(const Merge& merge) {
        OPS_UNROLL
        for (int d = 1; d < Items; ++d) {
            if (keys[d] != keys[d - 1]) continue;
            values[d] = merge(values[d - 1], values[d]);
            keys[d - 1] = -1;
        }
    }
};

/// The elements at `count` consecutive places from `first` on. The other items are 0.
template <int Items, class E, class Index>
OPS_DEVICE Array<Scalar<E>, Items> load_blocked(const E* data, const Batch<1>& places, Index first,
                                                int count) {
    Array<Scalar<E>, Items> items{};
    if (places.rank > 1) [[unlikely]] {
        OPS_NO_UNROLL
        for (int d = 0; d < Items; ++d) {
            shift_down(items, d < count ? Scalar<E>::load(data + places.offset(0, first + d))
                                        : Scalar<E>{});
        }
        return items;
    }
    const std::int64_t stride = places.batch[0].stride[0];
    const E* address = data + first * stride;
    if (stride == 1 && count == Items && is_aligned(address)) {
        constexpr int size = Vector<E>::size;
        const auto vectors = generate_array<Items / size>(
            [&](int v) { return Vector<E>::load(address + v * size); });
        return generate_array<Items>([&](int d) { return vectors[d / size].scalar(d % size); });
    }
    OPS_UNROLL
    for (int d = 0; d < Items; ++d) {
        const E* current = advance(address, stride);
        if (d < count) items[d] = Scalar<E>::load(current);
    }
    return items;
}

/// The same of ids, with -1 for each that is dropped or absent. `Key` holds any segment.
template <class Key, int Items, class Index>
OPS_DEVICE Array<Key, Items> load_keys(const SegmentIds& ids, Index first, int count) {
    const auto load = [&](const auto* data) {
        const auto read = load_blocked<Items>(data, ids.places, first, count);
        return generate_array<Items>([&](int d) {
            return d < count && ids.keeps(read[d].word) ? static_cast<Key>(read[d].word) : Key{-1};
        });
    };
    return ids.wide ? load(static_cast<const std::int64_t*>(ids.data))
                    : load(static_cast<const std::int32_t*>(ids.data));
}

/// Reports a row's id, or any source that the terms give it, if that is an error.
template <class Terms, class Index>
OPS_DEVICE void validate_row(const SegmentIds& ids, const Terms& terms, Index row,
                             const Reporter& reporter) {
    validate_id(ids, ids.at(row), reporter);
    if constexpr (requires { terms.sources; }) {
        validate_id(terms.sources, terms.sources.at(row), reporter);
    }
}

/// Reads `PlainRows` or gathered `ScaledRows`, and validates their ids and sources.
template <class T, class Terms>
struct RunReader {
    static constexpr int items = 8;
    static constexpr bool gathers = !std::is_same_v<Terms, PlainRows>;
    using Value = accumulator_t<T>;

    SegmentLayout layout;
    Terms terms;
    Reporter reporter;

    /// The terms of a column from row `first` on, keyed by their segments. The column and that row
    /// must exist.
    template <class Key>
    OPS_DEVICE KeyedItems<Key, Value, items> read(Key first, Key column) const {
        const int count = clamp_count(layout.ids.count() - first, items);
        const T* data =
            static_cast<const T*>(layout.data[by_id]) + layout.columns.offset(by_id, column);
        KeyedItems<Key, Value, items> own;
        bool drops = false;
        if constexpr (gathers) {
            const auto weights = load_weights(first, count, column);
            const auto sources = load_keys<std::int64_t, items>(terms.sources, first, count);
            const std::int64_t stride = layout.rows.batch[0].stride[0];
            const auto read =
                load_if<items>([&](int d) { return sources[d] >= 0; },
                               [&](int d) { return Scalar<T>::load(data + sources[d] * stride); });
            own.keys = load_keys<Key, items>(layout.ids, first, count);
            OPS_UNROLL
            for (int d = 0; d < items; ++d) {
                own.values[d] = sources[d] >= 0 ? weights[d].value() * read[d].value() : 0;
                drops |= sources[d] < 0;
            }
        } else {
            const auto read = load_blocked<items>(data, layout.rows, first, count);
            own.keys = load_keys<Key, items>(layout.ids, first, count);
            own.values = generate_array<items>([&](int d) { return read[d].value(); });
        }
        OPS_UNROLL
        for (const Key key : own.keys.items) drops |= key < 0;
        if (drops && column == 0) [[unlikely]] {
            OPS_NO_UNROLL
            for (int d = 0; d < count; ++d) validate_row(layout.ids, terms, first + d, reporter);
        }
        return own;
    }

    OPS_DEVICE void check_plan() const { validate_plan(layout.ids, layout.ids.count(), reporter); }

  private:
    template <class Index>
    OPS_DEVICE auto load_weights(Index first, int count, Index column) const {
        const Factors& weight = terms.factors;
        if (weight.data == nullptr) {
            const auto one = Scalar<T>::generate([](int /*i*/) { return Value{1}; });
            return generate_array<items>([&](int /*d*/) { return one; });
        }
        const T* data = static_cast<const T*>(weight.data) + weight.columns.offset(0, column);
        return load_blocked<items>(data, weight.rows, first, count);
    }
};

}  // namespace ops::detail
