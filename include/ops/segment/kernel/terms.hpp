// The load fused into a segmented reduction: what `ColumnTileReduce` adds up for each row.
//
//   columns(unit_columns)      what the terms need to know of a thread's columns
//   issue(columns, rows)       issues the loads for a batch of rows, and returns its
//       rows, has(d)           rows of the matrix to read, and whether each exists
//       value(unit, d, u, i)   element i of the term, given the u-th unit that was read of row d
//
// Terms that depend on the segment instead have `of_segment(segment)`, which returns such terms.
#pragma once

#include <cstdint>

#include "ops/core/vector_io.hpp"
#include "ops/segment/layout.hpp"

namespace ops::detail {

template <class Terms>
OPS_DEVICE decltype(auto) terms_of(const Terms& terms, std::int64_t segment) {
    if constexpr (requires { terms.of_segment(segment); }) {
        return terms.of_segment(segment);
    } else {
        return terms;
    }
}

/// Terms that go by position rather than by row, and gather from a matrix of which one column tile
/// stays in the cache.
template <class Terms>
concept CacheBlocked = requires { Terms::is_cache_blocked; };

/// The vectors that a thread loads of each row. Terms may ask for fewer. With two, AMD's compiler
/// takes over 128 registers for the columns of 16-bit rows that are gathered or scaled.
template <class Terms, class Element>
constexpr int vectors_per_row() {
    if constexpr (requires { Terms::vectors; }) {
        return Terms::vectors;
    } else {
        const bool gathers = requires(Terms terms) { terms.sources; };
        return backend == Backend::hip && is_float16<Element> && gathers ? 1 : 2;
    }
}

/// The rows themselves.
struct PlainRows {
    template <class Indices>
    struct Rows {
        Indices rows;

        OPS_DEVICE static constexpr bool has(int /*d*/) { return true; }

        template <class Unit>
        OPS_DEVICE static auto value(const Unit& unit, int /*d*/, int /*u*/, int i) {
            return unit.get(i);
        }
    };

    template <class Columns>
    OPS_DEVICE static Columns columns(const Columns& own) {
        return own;
    }

    template <class Columns, class Indices>
    OPS_DEVICE static Rows<Indices> issue(const Columns& /*columns*/, const Indices& rows) {
        return {rows};
    }
};

/// The same with twice as many threads, each of which has half the columns.
struct SplitRows : PlainRows {
    static constexpr int vectors = 1;
};

/// The keys that a derivative takes for the rows.
template <class Rule>
struct KeyedRows : PlainRows {
    Rule rule;

    template <class Indices>
    struct Rows : PlainRows::Rows<Indices> {
        Rule rule;

        template <class Unit>
        OPS_DEVICE auto value(const Unit& unit, int /*d*/, int /*u*/, int i) const {
            return rule.key(unit.get(i));
        }
    };

    template <class Columns, class Indices>
    OPS_DEVICE Rows<Indices> issue(const Columns& /*columns*/, const Indices& rows) const {
        return {{rows}, rule};
    }
};

/// Rows times their factors, which are 1 if there are none. A `Factor` is a `Scalar` that serves a
/// whole unit, or a `Vector`. If it `gathers`, each row is the one that its source names.
template <class T, class Factor>
struct ScaledRows {
    Factors factors;
    bool gathers;
    SegmentIds sources;

    template <int Depth, int Units>
    struct Rows {
        Array<std::int64_t, Depth> rows;
        Array<Array<Factor, Units>, Depth> factors;

        OPS_DEVICE bool has(int d) const { return rows[d] >= 0; }

        template <class Unit>
        OPS_DEVICE auto value(const Unit& unit, int d, int u, int i) const {
            return factors[d][u].get(i) * unit.get(i);
        }
    };

    template <class Columns>
    OPS_DEVICE Columns columns(const Columns& own) const {
        return factors.data != nullptr ? offsets_in(factors.columns, 0, own) : own;
    }

    /// The rows and the columns are all in range, whether they are used or not.
    template <int Units, int Depth>
    OPS_DEVICE Rows<Depth, Units> issue(const Array<std::int64_t, Units>& offsets,
                                        const Array<std::int64_t, Depth>& rows) const {
        Rows<Depth, Units> batch{gathers ? sources.at(rows) : rows, read(offsets, rows)};
        OPS_UNROLL
        for (int d = 0; d < Depth; ++d) {
            if (!gathers || sources.keeps(batch.rows[d])) continue;
            batch.rows[d] = -1;
            OPS_UNROLL
            for (Factor& factor : batch.factors[d].items) factor = {};
        }
        return batch;
    }

  private:
    template <int Units, int Depth>
    OPS_DEVICE auto read(const Array<std::int64_t, Units>& offsets,
                         const Array<std::int64_t, Depth>& rows) const {
        const auto* data = static_cast<const T*>(factors.data);
        const auto row_offsets = data != nullptr ? offsets_in(factors.rows, 0, rows) : rows;
        const auto one = Factor::generate([](int /*i*/) { return accumulator_t<T>{1}; });
        Array<Array<Factor, Units>, Depth> all;
        OPS_UNROLL
        for (int d = 0; d < Depth; ++d) {
            OPS_UNROLL
            for (int u = 0; u < Units; ++u) {
                all[d][u] =
                    data != nullptr ? Factor::load(data + row_offsets[d] + offsets[u]) : one;
            }
        }
        return all;
    }
};

/// An edge's source, or -1 if it is dropped, and its weight.
template <class Value>
struct alignas(2 * sizeof(Value)) PackedEdge {
    std::int32_t source;
    Value weight;
};

/// The weighted rows of edges that are packed in the order of their ids.
template <class Value>
struct PackedEdges {
    static constexpr bool is_cache_blocked = true;

    const PackedEdge<Value>* edges;

    template <int Depth>
    struct Rows {
        Array<std::int32_t, Depth> rows;
        Array<Value, Depth> weights;

        OPS_DEVICE bool has(int d) const { return rows[d] >= 0; }

        template <class Unit>
        OPS_DEVICE Value value(const Unit& unit, int d, int /*u*/, int i) const {
            return weights[d] * unit.get(i);
        }
    };

    template <class Columns>
    OPS_DEVICE static Columns columns(const Columns& own) {
        return own;
    }

    template <class Columns, int Depth>
    OPS_DEVICE Rows<Depth> issue(const Columns& /*columns*/,
                                 const Array<std::int64_t, Depth>& positions) const {
        const auto read = generate_array<Depth>([&](int d) { return edges[positions[d]]; });
        return {generate_array<Depth>([&](int d) { return read[d].source; }),
                generate_array<Depth>([&](int d) { return read[d].weight; })};
    }
};

}  // namespace ops::detail
