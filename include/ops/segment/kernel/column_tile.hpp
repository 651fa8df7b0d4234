// Serial reduction of a list of rows, in registers. A block covers one *column tile*, in a striped
// arrangement of units, which are vectors or single elements. Threads never communicate.
// With 4 threads in a task, each loading 2 vectors of a row:
//
//   unit of a row     0  1  2  3  4  5  6  7 | 8 ...
//   rows of task 0   t0 t1 t2 t3 t0 t1 t2 t3 | the next column tile
//   rows of task 1   t4 t5 t6 t7 t4 t5 t6 t7 |
#pragma once

#include <cstdint>
#include <type_traits>

#include "ops/core/vector_io.hpp"
#include "ops/reduce/monoid.hpp"
#include "ops/segment/kernel/terms.hpp"
#include "ops/segment/program.hpp"

namespace ops::detail {

inline constexpr int log2_segment_threads = 7;
inline constexpr int segment_threads = 1 << log2_segment_threads;

inline constexpr int rows_in_flight = 4;  // of a thread

/// Divides a block into groups of consecutive threads, each of which has one task.
struct SegmentThreadMap {
    int log2_threads_per_row;

    /// Just enough threads per row for `width` columns, at `items` per thread.
    static SegmentThreadMap covering(std::int64_t width, int items) {
        return {log2_to_hold(ceil_div<std::int64_t>(width, items), log2_segment_threads)};
    }

    OPS_HOST_DEVICE int threads_per_row() const { return 1 << log2_threads_per_row; }
    OPS_HOST_DEVICE int tasks_per_block() const { return segment_threads >> log2_threads_per_row; }
    OPS_DEVICE int thread_column() const { return thread_index() & (threads_per_row() - 1); }
    OPS_DEVICE int task_in_block() const { return thread_index() >> log2_threads_per_row; }

    std::int64_t column_tiles(std::int64_t width, int items) const {
        return ceil_div<std::int64_t>(width, threads_per_row() * items);
    }

    std::int64_t row_tiles(std::int64_t tasks) const {
        return ceil_div<std::int64_t>(tasks, tasks_per_block());
    }
};

/// The states of a unit's columns. Those of a vector move as vectors, if they fill them.
template <class State, int Size>
struct __attribute__((may_alias)) UnitStates {
    static constexpr bool fills_vectors = Size > 1 && Size * sizeof(State) % vector_bytes == 0;
    alignas(fills_vectors ? vector_bytes : alignof(State)) Array<State, Size> all;
};

/// Whether a state takes so many registers that a thread holds half as many columns.
template <class State>
inline constexpr bool is_bulky = sizeof(State) >= 24;

/// Reduces units of `Element` in the monoid `M`. A unit is a `Scalar` or a `Vector`.
template <class M, class Element, class Unit, int Vectors = 2>
class ColumnTileReduce {
    using State = typename M::State;
    static constexpr int size = Unit::size;
    static constexpr int units =  // loads per row
        is_bulky<State> ? (size == 1 ? 2 : 1) : (size == 1 ? 4 : Vectors);

  public:
    static constexpr int columns = units * size;
    using Totals = Array<State, columns>;

    /// Which of three register budgets suits the totals, or 0 for no cap. The kernels are
    /// latency-bound, so they gain from occupancy.
    static constexpr int register_budget(int small, int many_totals, int wide_states) {
        if (sizeof(Totals) > 64 || is_bulky<State>) return 0;
        if (sizeof(State) > 4) return wide_states;
        return sizeof(Totals) > 32 ? many_totals : small;
    }

    OPS_DEVICE ColumnTileReduce(const SegmentLayout& layout, SegmentThreadMap map,
                                std::int64_t index)
        : layout_(layout),
          stride_(map.threads_per_row() * size),
          first_(index * (units * stride_) + map.thread_column() * size),
          left_(clamp_count(layout.width() - first_, units * stride_)) {}

    /// `rows.next()` gives the numbers of the next `rows_in_flight` rows. Those past `rows.left()`
    /// must be in range, but are not reduced.
    template <class Rows, class Terms = PlainRows>
    OPS_DEVICE Totals reduce(Rows rows, const Terms& terms = {}) const {
        const auto* data = static_cast<const Element*>(layout_.data[by_id]);
        const auto column_offsets = offsets(by_id);
        const auto own_columns = terms.columns(unit_columns());
        Totals totals = generate_array<columns>([](int /*i*/) { return M::identity(); });
        OPS_NO_UNROLL
        while (left_ > 0 && rows.left() > 0) {
            const int valid = rows.left();
            const auto batch = terms.issue(own_columns, rows.next());
            const auto row_offsets = row_offsets_of<Terms>(batch.rows);
            Read read;
            if constexpr (AppendsBatches<M>) read = {};  // it reads even the unused rows
            OPS_UNROLL
            for (int d = 0; d < rows_in_flight; ++d) {
                if (d > 0 && d >= valid) break;
                OPS_UNROLL
                for (int u = 0; u < units; ++u) {
                    const bool exists = batch.has(d) && (u == 0 || holds(u));
                    read[d][u] =
                        exists ? Unit::load(data + column_offsets[u] + row_offsets[d]) : Unit{};
                }
            }
            if constexpr (AppendsBatches<M>) {
                append_batches(totals, batch, read, valid);
            } else {
                append_rows(totals, batch, read, valid);
            }
        }
        return totals;
    }

    /// Writes `finish(total)` to a segment's row of the output, whose elements are of `T`. If it
    /// `Streams`, vectors leave the cache first.
    template <class T, bool Streams = false, class Finish = Lower<M>>
    OPS_DEVICE void store_results(const Totals& totals, std::int64_t segment,
                                  const Finish& finish = {}) const {
        T* row = static_cast<T*>(layout_.data[by_segment]) + segment * layout_.segment_stride;
        const auto column_offsets = offsets(by_segment);
        OPS_UNROLL
        for (int u = 0; u < units; ++u) {
            if (!holds(u)) break;
            const auto result = [&](int i) { return finish(totals[u * size + i]); };
            if constexpr (size == 1 || !std::is_same_v<T, Element>) {
                OPS_UNROLL
                for (int i = 0; i < size; ++i) row[column_offsets[u] + i] = convert<T>(result(i));
            } else if constexpr (Streams) {
                Unit::generate(result).store_once(row + column_offsets[u]);
            } else {
                Unit::generate(result).store(row + column_offsets[u]);
            }
        }
    }

    /// Writes the unrounded states to a dense row.
    OPS_DEVICE void store_states(const Totals& totals, State* row) const {
        OPS_UNROLL
        for (int u = 0; u < units; ++u) {
            States states;
            OPS_UNROLL
            for (int i = 0; i < size; ++i) states.all[i] = totals[u * size + i];
            if (holds(u)) *reinterpret_cast<States*>(row + first_ + u * stride_) = states;
        }
    }

    OPS_DEVICE Totals load_states(const State* row) const {
        return generate_array<columns>([&](int column) {
            const int u = column / size;
            return holds(u) ? row[first_ + u * stride_ + column % size] : M::identity();
        });
    }

    /// A segment's row of the matrix by segment.
    OPS_DEVICE auto load_results(std::int64_t segment) const {
        const auto* row = static_cast<const Element*>(layout_.data[by_segment]) +
                          segment * layout_.segment_stride;
        const auto column_offsets = offsets(by_segment);
        return load_if<units>([&](int u) { return holds(u); },
                              [&](int u) { return Unit::load(row + column_offsets[u]); });
    }

    /// Writes `map(column, x)` to the same rows of another matrix. Unless it `Reads`, x is 0.
    /// Vectors are streamed, to leave the cache to the rows that other tasks have yet to read
    /// again.
    template <bool Reads, class Rows, class Map>
    OPS_DEVICE void transform(Rows rows, const Factors& to, const Map& map) const {
        const auto* data = static_cast<const Element*>(layout_.data[by_id]);
        auto* output = static_cast<Element*>(const_cast<void*>(to.data));
        const auto sources = offsets(by_id);
        const auto targets = offsets_in(to.columns, 0, unit_columns());
        OPS_NO_UNROLL
        while (left_ > 0 && rows.left() > 0) {
            const int valid = rows.left();
            const auto batch = rows.next();
            Read read{};
            const auto visit = [&](const Batch<1>& places, const auto& action) {
                const auto row_offsets = offsets_in(places, 0, batch);
                OPS_UNROLL
                for (int d = 0; d < rows_in_flight; ++d) {
                    OPS_UNROLL
                    for (int u = 0; u < units; ++u) {
                        if (d < valid && holds(u)) action(read[d][u], u, row_offsets[d]);
                    }
                }
            };
            if constexpr (Reads) {
                visit(layout_.rows, [&](Unit& unit, int u, std::int64_t row) {
                    unit = Unit::load_once(data + (row + sources[u]));
                });
            }
            visit(to.rows, [&](const Unit& unit, int u, std::int64_t row) {
                const Unit result =
                    Unit::generate([&](int i) { return map(u * size + i, unit.get(i)); });
                result.store_once(output + (row + targets[u]));
            });
        }
    }

  private:
    using States = UnitStates<State, size>;
    using Read = Array<Array<Unit, units>, rows_in_flight>;

    OPS_DEVICE bool holds(int unit) const { return unit * stride_ < left_; }

    OPS_DEVICE Array<std::int64_t, units> unit_columns() const {
        return generate_array<units>([&](int u) { return holds(u) ? first_ + u * stride_ : 0; });
    }

    OPS_DEVICE Array<std::int64_t, units> offsets(int matrix) const {
        return offsets_in(layout_.columns, matrix, unit_columns());
    }

    /// The rows that are gathered lie along one dim.
    template <class Terms, class Indices>
    OPS_DEVICE auto row_offsets_of(const Indices& rows) const {
        if constexpr (CacheBlocked<Terms>) {
            const std::int64_t stride = layout_.rows.batch[0].stride[0];
            return generate_array<rows_in_flight>([&](int d) { return rows[d] * stride; });
        } else {
            return offsets_in(layout_.rows, 0, rows);
        }
    }

    /// Reducing each batch on its own first shortens the chain of roundings.
    template <class Rows>
    OPS_DEVICE static void append_rows(Totals& totals, const Rows& rows, const Read& read,
                                       int valid) {
        OPS_UNROLL
        for (int u = 0; u < units; ++u) {
            auto batch = generate_array<size>(
                [&](int i) { return M::lift(rows.value(read[0][u], 0, u, i)); });
            OPS_UNROLL
            for (int d = 1; d < rows_in_flight; ++d) {
                if (d >= valid) break;
                OPS_UNROLL
                for (int i = 0; i < size; ++i) {
                    batch[i] = M::append(batch[i], rows.value(read[d][u], d, u, i));
                }
            }
            OPS_UNROLL
            for (int i = 0; i < size; ++i) {
                totals[u * size + i] = M::merge(totals[u * size + i], batch[i]);
            }
        }
    }

    template <class Rows>
    OPS_DEVICE void append_batches(Totals& totals, const Rows& rows, const Read& read,
                                   int valid) const {
        OPS_UNROLL
        for (int column = 0; column < columns; ++column) {
            const int u = column / size;
            if (column % size == 0 && u > 0 && !holds(u)) break;
            Array<typename M::Value, rows_in_flight> values;
            OPS_UNROLL
            for (int d = 0; d < rows_in_flight; ++d) {
                values[d] = rows.value(read[d][u], d, u, column % size);
            }
            totals[column] = M::append_batch(totals[column], values, valid);
        }
    }

    const SegmentLayout& layout_;
    int stride_;          // columns from one unit to the next
    std::int64_t first_;  // column
    int left_;            // columns from there on
};

}  // namespace ops::detail
