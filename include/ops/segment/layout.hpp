// A segment problem as its kernels see it: a matrix with a row for each id, and a matrix with a row
// for each segment. Rows count through the ids in row-major order.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <utility>

#include "ops/core/batch.hpp"
#include "ops/core/checks.hpp"
#include "ops/core/traversal.hpp"

namespace ops::detail {

/// The places along the first `rank` dims of a tensor; none if it is empty.
inline Batch<1> leading_places(const InputTensor& tensor, int rank) {
    if (is_empty(tensor.lengths)) return {.count = 0, .rank = 1, .batch{}, .divisors{}};
    Array<Axis<1>, OPS_MAX_RANK> axes{};
    for (int dim = 0; dim < rank; ++dim) {
        axes[rank - 1 - dim] = {tensor.lengths[dim], {{tensor.strides[dim]}}};
    }
    return Batch<1>::of({axes.items, static_cast<std::size_t>(rank)});
}

/// `Batch::offsets` for batches that nearly always have one dim. The others take a rolled
/// loop, which spares registers and code.
template <int N, class Index, int K>
OPS_DEVICE Array<std::int64_t, K> offsets_in(const Batch<N>& batch, int operand,
                                             const Array<Index, K>& places) {
    auto offsets = generate_array<K>([&](int k) { return std::int64_t{places[k]}; });
    if (batch.rank == 1) {
        OPS_UNROLL
        for (std::int64_t& offset : offsets.items) offset *= batch.batch[0].stride[operand];
        return offsets;
    }
    OPS_NO_UNROLL
    for (int turn = 0; turn < K; ++turn) {
        const std::int64_t done = batch.offset(operand, static_cast<Index>(offsets[0]));
        OPS_UNROLL
        for (int k = 0; k + 1 < K; ++k) offsets[k] = offsets[k + 1];
        offsets[K - 1] = done;
    }
    return offsets;
}

/// What a call reports of its ids.
enum class Validation : std::uint8_t {
    none,
    ids,         // any that is at or above the number of segments
    sources,     // the same, where the segments are the rows of x
    plan_sizes,  // they are a plan's copy, whose header must be for this call
    plan,        // and must tell of no id out of range
};

/// Ids, for a kernel that works out their offsets itself.
struct IdMemory {
    const void* data;
    std::int64_t segments;
    bool wide;  // i64, not i32
    Validation validation;

    OPS_DEVICE std::int64_t at_offset(std::int64_t offset) const {
        return wide ? static_cast<const std::int64_t*>(data)[offset]
                    : static_cast<const std::int32_t*>(data)[offset];
    }

    /// Whether each id is to be compared with the number of segments.
    OPS_HOST_DEVICE bool validates_each() const {
        return validation == Validation::ids || validation == Validation::sources;
    }

    OPS_HOST_DEVICE bool is_planned() const { return validation >= Validation::plan_sizes; }

    /// Whether an id names a segment. If not, its row is dropped.
    OPS_DEVICE bool keeps(std::int64_t id) const {
        return static_cast<std::uint64_t>(id) < static_cast<std::uint64_t>(segments);
    }
};

struct SegmentIds : IdMemory {
    Batch<1> places;

    static SegmentIds of(const InputTensor& ids, std::int64_t segments,
                         Validation validation = Validation::none) {
        return {{ids.data, segments, ids.dtype == OPS_I64, validation},
                leading_places(ids, ids.lengths.size())};
    }

    OPS_HOST_DEVICE std::int64_t count() const { return places.count; }

    /// Whether a kernel could find an error in them, even in a call that writes nothing.
    bool may_be_invalid() const { return is_planned() || (validates_each() && count() > 0); }

    template <class Row>
    OPS_DEVICE std::int64_t at(Row row) const {
        return at(Array<Row, 1>{{row}})[0];
    }

    template <class Row, int K>
    OPS_DEVICE Array<std::int64_t, K> at(Array<Row, K> rows) const {
        const auto offsets = offsets_in(places, 0, rows);
        const auto load = [&](const auto* ids) {
            return generate_array<K>([&](int k) { return std::int64_t{ids[offsets[k]]}; });
        };
        return wide ? load(static_cast<const std::int64_t*>(data))
                    : load(static_cast<const std::int32_t*>(data));
    }
};

/// The operands of `SegmentLayout::columns`.
inline constexpr int by_id = 0;
inline constexpr int by_segment = 1;

struct SegmentLayout {
    Array<void*, 2> data;  // the two matrices
    std::int64_t segment_stride;
    int element_size;
    SegmentIds ids;
    Batch<1> rows;
    Batch<2> columns;  // in the order of the memory of the matrix by id

    OPS_DEVICE auto preload(auto load) const {
        return load(data, segment_stride, ids.segments, ids.validation, ids.places.count, rows.rank,
                    rows.batch[0].stride, columns.count, columns.rank, columns.batch[0].stride);
    }

    OPS_HOST_DEVICE std::int64_t width() const { return columns.count; }

    /// Of rows that lie along one dim, as they do under offsets.
    std::int64_t row_stride() const { return rows.batch[0].stride[0]; }
    bool has_dense_columns() const { return row_stride() == 1; }

    /// Whether the ids, the rows and their elements each lie along one dim.
    bool is_evenly_spaced() const {
        return ids.places.rank == 1 && rows.rank == 1 && columns.rank == 1;
    }

    /// Whether every row of both matrices is made of contiguous vectors of `bytes`, which are
    /// aligned if the first is.
    bool is_made_of(int bytes) const {
        const int size = bytes / element_size;
        const Axis<2>& fastest = columns.batch[0];
        return fastest.stride[by_id] == 1 && fastest.stride[by_segment] == 1 &&
               fastest.length % size == 0 && columns.moves_by(size, by_id, 1) &&
               columns.moves_by(size, by_segment, 1) && rows.moves_by(size, 0) &&
               segment_stride % size == 0;
    }

    /// Whether it can be moved in such vectors.
    bool moves_in(int bytes) const {
        const auto addresses =
            reinterpret_cast<std::uintptr_t>(data[0]) | reinterpret_cast<std::uintptr_t>(data[1]);
        return is_made_of(bytes) && addresses % static_cast<std::uintptr_t>(bytes) == 0;
    }

    /// The same with such a vector as its element.
    SegmentLayout in_vectors(int bytes) const {
        SegmentLayout wider = *this;
        const int size = bytes / element_size;
        wider.element_size = bytes;
        wider.segment_stride /= size;
        for (Axis<1>& axis : wider.rows.batch.items) axis.stride[0] /= size;
        auto axes = columns.batch;
        axes[0].length /= size;
        for (int dim = 1; dim < columns.rank; ++dim) {
            for (std::int64_t& stride : axes[dim].stride.items) stride /= size;
        }
        wider.columns = Batch<2>::of({axes.items, static_cast<std::size_t>(columns.rank)});
        return wider;
    }

    /// The same with a dense matrix of `height` rows at `states` in the place of one of the two.
    SegmentLayout with_dense(int matrix, void* states, std::int64_t height) const {
        SegmentLayout other = *this;
        other.data[matrix] = states;
        std::int64_t stride = 1;
        for (int dim = 0; dim < columns.rank; ++dim) {
            other.columns.batch[dim].stride[matrix] = stride;
            stride *= columns.batch[dim].length;
        }
        if (matrix == by_segment) {
            other.segment_stride = stride;
        } else {
            const Axis<1> dense_rows{height, {{stride}}};
            other.rows = Batch<1>::of({&dense_rows, 1});
        }
        return other;
    }

    std::int64_t elements(int matrix) const {
        return (matrix == by_id ? ids.count() : ids.segments) * width();
    }

    double bytes(int matrix) const { return static_cast<double>(elements(matrix) * element_size); }
};

/// A dim of the rows of the two matrices, counted from the first after the ids or the segments.
inline Axis<2> column_axis(const InputTensor& rows, const InputTensor& segments,
                           std::int64_t column) {
    const int of_segments = 1 + static_cast<int>(column);
    const int of_rows = of_segments + rows.lengths.size() - segments.lengths.size();
    Axis<2> axis{rows.lengths[of_rows], {{rows.strides[of_rows], segments.strides[of_segments]}}};
    // An empty tensor's strides are not checked, and so are not used.
    if (is_empty(rows.lengths)) axis.stride[by_id] = axis.stride[by_segment];
    if (is_empty(segments.lengths)) axis.stride[by_segment] = axis.stride[by_id];
    if (axis.length == 1) axis.stride = {};
    return axis;
}

/// Those dims, fastest first. The tensors are checked, and at least one is not empty.
inline Dims order_columns(const InputTensor& rows, const InputTensor& segments) {
    Dims order;
    for (int column = segments.lengths.size() - 2; column >= 0; --column) order.push_back(column);
    const auto gaps = [&](std::int64_t column) {
        const Axis<2> axis = column_axis(rows, segments, column);
        return std::pair(std::abs(axis.stride[by_id]), std::abs(axis.stride[by_segment]));
    };
    const std::span dims(&order[0], static_cast<std::size_t>(order.size()));
    std::ranges::partial_sort(dims, dims.end(), {}, gaps);  // as in `order_lines`
    return order;
}

/// Folds such tensors.
inline SegmentLayout fold_segments(const InputTensor& rows, const InputTensor& ids,
                                   const InputTensor& segments) {
    const Dims order = order_columns(rows, segments);
    Array<Axis<2>, OPS_MAX_RANK> axes{};
    for (int i = 0; i < order.size(); ++i) axes[i] = column_axis(rows, segments, order[i]);
    // An empty one may be null. Kernels form addresses in it all the same, which they do not use.
    const auto data = [](const InputTensor& own, const InputTensor& other) {
        return const_cast<void*>(is_empty(own.lengths) ? other.data : own.data);
    };
    return {{{data(rows, segments), data(segments, rows)}},
            segments.lengths[0] > 1 ? segments.strides[0] : 0,
            dtype_size(rows.dtype),
            SegmentIds::of(ids, segments.lengths[0]),
            leading_places(rows, ids.lengths.size()),
            Batch<2>::of({axes.items, static_cast<std::size_t>(order.size())})};
}

/// A third matrix with a row for each id: the factors of the first, or its gradient.
struct Factors {
    const void* data;  // null if there is none
    Batch<1> rows, columns;

    /// `tensor` has `leading` dims of ids, and then the first few of the dims in `order`.
    /// `segments` is the shape of the matrix by segment.
    static Factors of(const InputTensor& tensor, int leading, const Dims& segments,
                      const Dims& order) {
        Array<Axis<1>, OPS_MAX_RANK> axes{};
        for (int i = 0; i < order.size(); ++i) {
            const auto column = static_cast<int>(order[i]);
            const bool moves = leading + column < tensor.lengths.size();
            axes[i] = {segments[1 + column], {{moves ? tensor.strides[leading + column] : 0}}};
        }
        return {tensor.data, leading_places(tensor, leading),
                Batch<1>::of({axes.items, static_cast<std::size_t>(order.size())})};
    }

    /// It goes by the shape, since a workspace query has no data.
    bool is_one_for_each_row() const {
        return columns.rank <= 1 && columns.batch[0].stride[0] == 0;
    }

    /// Whether one factor serves each vector of `width` columns.
    bool is_broadcast_over(int width) const {
        return data == nullptr ||
               (columns.batch[0].stride[0] == 0 && columns.batch[0].length % width == 0);
    }

    bool moves_in_vectors(int width) const {
        return columns.is_made_of_vectors(width, 0) && rows.moves_by(width, 0) && is_aligned(data);
    }
};

/// How many states a kernel may keep in shared memory: a power of two.
template <class State>
inline constexpr int states_in_shared = static_cast<int>(std::bit_floor(32768 / sizeof(State)));

/// The bits that hold any value from 0 to `largest`.
inline int bits_for(std::int64_t largest) { return log2_ceil(largest + 1); }

/// log2 of the smallest power of two that is at least `count`, or `limit` if that is less.
inline int log2_to_hold(std::int64_t count, int limit) { return std::min(log2_ceil(count), limit); }

}  // namespace ops::detail
