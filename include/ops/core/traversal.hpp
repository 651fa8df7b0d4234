// Tensors of one shape side by side, whatever their strides. Their elements are counted in one
// order of the dims, and the number of an element is its *place*.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <span>
#include <utility>

#include "ops/core/batch.hpp"
#include "ops/core/tensor_view.hpp"

namespace ops::detail {

/// Whether a vector may start at an address.
OPS_HOST_DEVICE bool is_aligned(const void* address) {
    return reinterpret_cast<std::uintptr_t>(address) % vector_bytes == 0;
}

/// A tensor and the offsets of its places.
struct Traversal {
    const void* data;
    Batch<1> places;
    ops_dtype dtype{};

    std::int64_t stride() const { return places.batch[0].stride[0]; }
    bool is_dense() const { return places.rank == 1 && stride() == 1; }
    bool is_aligned() const { return detail::is_aligned(data); }

    /// Whether each aligned group of `width` places stays within the fastest dim.
    bool divides_into(int width) const {
        return places.rank == 1 || places.batch[0].length % width == 0;
    }

    /// Whether those groups are vectors, if `data` is aligned.
    bool is_made_of_vectors(int width) const {
        return stride() == 1 && divides_into(width) && places.moves_by(width, 0, 1);
    }
};

/// The order in which the dims of a checked tensor lie in its memory. Broadcast dims come last.
class DimOrder {
  public:
    explicit DimOrder(const InputTensor& tensor) : lengths_(tensor.lengths) {
        const auto key = [&](int dim) {
            const bool moves = lengths_[dim] > 1 && tensor.strides[dim] != 0;
            return std::pair(moves ? std::abs(tensor.strides[dim]) : INT64_MAX, -dim);
        };
        const std::span dims(dims_.items, static_cast<std::size_t>(lengths_.size()));
        std::iota(dims.begin(), dims.end(), 0);
        std::ranges::partial_sort(dims, dims.end(), {}, key);  // as in `order_lines`
    }

    /// The strides of a dense tensor in this order, whose offsets are its places.
    Dims dense_strides() const {
        Dims strides = lengths_;
        std::int64_t stride = 1;
        for (int i = 0; i < lengths_.size(); ++i) {
            strides[dims_[i]] = std::exchange(stride, stride * lengths_[dims_[i]]);
        }
        return strides;
    }

    /// The batch of operands with these strides.
    template <class... Strides>
    Batch<sizeof...(Strides)> fold(const Strides&... strides) const {
        Axis<sizeof...(Strides)> axes[OPS_MAX_RANK]{};
        for (int i = 0; i < lengths_.size(); ++i) {
            axes[i] = {lengths_[dims_[i]], {{strides[dims_[i]]...}}};
        }
        return Batch<sizeof...(Strides)>::of({axes, static_cast<std::size_t>(lengths_.size())});
    }

    Traversal traverse(const InputTensor& of) const {
        return {of.data, fold(of.strides), of.dtype};
    }

  private:
    Dims lengths_;
    Array<int, OPS_MAX_RANK> dims_{};  // the fastest first
};

}  // namespace ops::detail
