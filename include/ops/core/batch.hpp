// A set of dims that a kernel counts through with one index.
#pragma once

#include <cstdint>
#include <span>
#include <type_traits>

#include "ops/core/array.hpp"
#include "ops/core/integer.hpp"
#include "ops/core/types.h"

namespace ops::detail {

/// One dimension of `N` tensors.
template <int N>
struct Axis {
    std::int64_t length;
    Array<std::int64_t, N> stride;
};

/// Whether `outer` takes up exactly where `inner` ends, in every operand.
template <int N>
bool continues(const Axis<N>& inner, const Axis<N>& outer) {
    for (int k = 0; k < N; ++k) {
        if (outer.stride[k] != inner.stride[k] * inner.length) return false;
    }
    return true;
}

/// A place in each of `N` tensors, and how many places the fastest dim has from there on.
template <int N, class Index>
struct Coordinate {
    Array<Index, N> offsets;
    Index left;
};

/// `count` places in each of `N` tensors.
template <int N>
struct Batch {
    std::int64_t count;
    int rank;                            // at least 1
    Array<Axis<N>, OPS_MAX_RANK> batch;  // the fastest first

    Array<Divisor, OPS_MAX_RANK - 1> divisors;  // the lengths, if `count` is below 2^31

    /// Counts through `axes`, the first fastest, in as few dims as their strides allow.
    static Batch of(std::span<const Axis<N>> axes) {
        Batch all{};
        all.count = all.batch[0].length = 1;
        for (const Axis<N>& axis : axes) {
            if (axis.length == 1) continue;
            all.count *= axis.length;
            if (all.rank > 0 && continues(all.batch[all.rank - 1], axis)) {
                all.batch[all.rank - 1].length *= axis.length;
            } else {
                all.batch[all.rank++] = axis;
            }
        }
        if (all.rank == 0) all.rank = 1;
        for (int dim = 0; dim < all.rank - 1 && all.count <= INT32_MAX; ++dim) {
            all.divisors[dim] = Divisor(all.batch[dim].length);
        }
        return all;
    }

    /// The offset of a place, in elements. An `int` is the faster `Index`.
    template <class Index>
    OPS_HOST_DEVICE std::int64_t offset(int operand, Index place) const {
        if (rank == 1) return along(0, operand, place);
        return offsets(operand, Array<Index, 1>{{place}})[0];
    }

    /// The offsets of several places, worked out side by side.
    template <class Index, int K>
    OPS_HOST_DEVICE Array<std::int64_t, K> offsets(int operand, Array<Index, K> places) const {
        Array<std::int64_t, K> sums{};
        OPS_NO_UNROLL
        for (int dim = 0; dim < rank - 1; ++dim) {
            const auto length = static_cast<Index>(batch[dim].length);
            OPS_UNROLL
            for (int k = 0; k < K; ++k) {
                const Index above = divide(dim, places[k]);
                sums[k] += along(dim, operand, places[k] - above * length);
                places[k] = above;
            }
        }
        OPS_UNROLL
        for (int k = 0; k < K; ++k) sums[k] += along(rank - 1, operand, places[k]);
        return sums;
    }

    /// The offsets of a place in every operand.
    OPS_DEVICE Coordinate<N, std::int64_t> locate(std::int64_t place) const {
        Coordinate<N, std::int64_t> at{};
        OPS_NO_UNROLL
        for (int dim = 0; dim < rank; ++dim) {
            const std::int64_t above = dim < rank - 1 ? divide(dim, place) : 0;
            const std::int64_t index = place - above * batch[dim].length;
            if (dim == 0) at.left = batch[dim].length - index;
            OPS_UNROLL
            for (int k = 0; k < N; ++k) at.offsets[k] += index * batch[dim].stride[k];
            place = above;
        }
        return at;
    }

    /// `place` over the length of a dim that is not the last.
    template <class Index>
    OPS_HOST_DEVICE Index divide(int dim, Index place) const {
        return sizeof(Index) == sizeof(int) || count <= INT32_MAX
                   ? divisors[dim].divide(static_cast<int>(place))
                   : place / static_cast<Index>(batch[dim].length);
    }

    /// Whether the dims from `first` on move an operand by multiples of `elements`.
    bool moves_by(std::int64_t elements, int operand, int first = 0) const {
        for (int dim = first; dim < rank; ++dim) {
            if (batch[dim].stride[operand] % elements != 0) return false;
        }
        return true;
    }

    /// Whether an operand's places make vectors of `width`, if its first element is aligned.
    bool is_made_of_vectors(int width, int operand) const {
        return batch[0].stride[operand] == 1 && batch[0].length % width == 0 &&
               moves_by(width, operand, 1);
    }

  private:
    template <class Index>
    OPS_HOST_DEVICE std::int64_t along(int dim, int operand, Index index) const {
        return static_cast<std::int64_t>(static_cast<std::make_unsigned_t<Index>>(index)) *
               batch[dim].stride[operand];
    }
};

}  // namespace ops::detail
