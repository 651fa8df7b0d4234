#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ops/core/device_buffer.hpp"
#include "ops/core/tensor_view.hpp"

namespace ops::test {

/// Where a tensor lies in its allocation.
struct Placement {
    Dims strides{};    // empty for dense
    int misalign = 0;  // elements
    int guard = 64;    // elements on each side. With none, a sanitizer sees reads past the ends.
};

/// A device tensor whose allocation starts as NaN: the elements, the gaps and the guard bands.
/// Values go in and out as doubles, in row-major order.
class GuardedTensor {
  public:
    GuardedTensor(ops_dtype dtype, const Dims& lengths, const Placement& placement = {});

    const OutputTensor& view() const { return view_; }
    std::size_t size() const { return offsets_.size(); }

    template <class T>
    TensorView<T> as() const {
        return {static_cast<T*>(const_cast<void*>(view_.data)), view_.lengths, view_.strides};
    }

    void write(const std::vector<double>& values);
    std::vector<double> read() const;

    /// Whether every byte that belongs to no element is as it started.
    bool surroundings_intact() const;

    /// Whether every byte is as it started.
    bool untouched() const;

  private:
    std::vector<std::size_t> offsets_;  // in bytes
    DeviceBuffer<std::byte> memory_;
    OutputTensor view_;
};

}  // namespace ops::test
