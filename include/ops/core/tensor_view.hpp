// Tensors as the caller describes them. Nothing is checked here: the operation that receives a
// view reports what is wrong with it.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ostream>
#include <ranges>
#include <type_traits>

#include "ops/core/dtype.hpp"

namespace ops {

/// The lengths or the strides of a tensor, from a braced list or a range of any integer types.
/// `size()` is the number given; only the first `OPS_MAX_RANK` are kept.
class Dims {
  public:
    Dims() = default;

    template <std::integral... Integers>
    Dims(Integers... values) {
        (push_back(static_cast<std::int64_t>(values)), ...);
    }

    template <std::ranges::input_range Range>
        requires std::integral<std::ranges::range_value_t<Range>>
    Dims(const Range& values) {
        for (const auto value : values) push_back(static_cast<std::int64_t>(value));
    }

    void push_back(std::int64_t value) {
        if (size_ < OPS_MAX_RANK) (*this)[size_] = value;
        ++size_;
    }

    int size() const { return size_; }
    std::int64_t& operator[](int dim) { return values_[static_cast<std::size_t>(dim)]; }
    std::int64_t operator[](int dim) const { return values_[static_cast<std::size_t>(dim)]; }
    const std::int64_t* begin() const { return values_.data(); }
    const std::int64_t* end() const { return begin() + std::min<int>(size_, OPS_MAX_RANK); }
    bool operator==(const Dims&) const = default;

    friend std::ostream& operator<<(std::ostream& out, const Dims& dims) {
        out << '[';
        for (const std::int64_t& value : dims) out << (&value == dims.begin() ? "" : ", ") << value;
        return out << ']';
    }

  private:
    std::array<std::int64_t, OPS_MAX_RANK> values_{};
    int size_ = 0;
};

/// The strides of a dense row-major tensor of these lengths.
inline Dims contiguous_strides(const Dims& lengths) {
    Dims strides = lengths;
    std::uint64_t stride = 1;  // may wrap: such lengths are refused before the strides are used
    for (int dim = std::min<int>(lengths.size(), OPS_MAX_RANK) - 1; dim >= 0; --dim) {
        strides[dim] = static_cast<std::int64_t>(stride);
        stride *= static_cast<std::uint64_t>(std::max<std::int64_t>(lengths[dim], 1));
    }
    return strides;
}

/// A tensor in device memory that the view does not own. `data` points at the element whose
/// indices are all 0. Strides count elements and may be negative, or 0 in an input; without them
/// the tensor is dense and row-major.
template <class T>
struct TensorView {
    T* data;
    Dims lengths;
    Dims strides;

    TensorView(T* first, const Dims& shape) : TensorView(first, shape, contiguous_strides(shape)) {}
    TensorView(T* first, const Dims& shape, const Dims& steps)
        : data(first), lengths(shape), strides(steps) {}

    /// Lengths go in braces. Two bare integers would be taken for a length and a stride.
    template <std::integral A, std::integral B>
    TensorView(T*, A, B) = delete;

    template <class U>
        requires std::is_same_v<const U, T>
    TensorView(const TensorView<U>& other) : TensorView(other.data, other.lengths, other.strides) {}
};

/// A tensor to read, with its dtype as a run-time value. Any `TensorView` converts to it.
struct InputTensor {
    const void* data;
    ops_dtype dtype;
    Dims lengths;
    Dims strides;

    InputTensor(const void* first, ops_dtype type, const Dims& shape, const Dims& steps)
        : data(first), dtype(type), lengths(shape), strides(steps) {}

    template <class T>
    InputTensor(const TensorView<T>& view)
        : InputTensor(view.data, dtype_of<T>, view.lengths, view.strides) {}
};

/// A tensor to write, with its dtype as a run-time value. A `TensorView` of non-const elements
/// converts to it.
struct OutputTensor : InputTensor {
    OutputTensor(void* first, ops_dtype type, const Dims& shape, const Dims& steps)
        : InputTensor(first, type, shape, steps) {}

    template <class T>
    OutputTensor(const TensorView<T>& view) : InputTensor(view) {
        static_assert(!std::is_const_v<T>, "an output tensor cannot be const");
    }
};

namespace detail {

/// The address so many elements past the first, or null for a tensor with no data.
inline void* moved(const InputTensor& tensor, std::int64_t elements) {
    auto* first = static_cast<std::byte*>(const_cast<void*>(tensor.data));
    return first == nullptr ? nullptr : first + elements * dtype_size(tensor.dtype);
}

}  // namespace detail
}  // namespace ops
