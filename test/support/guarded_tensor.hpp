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
    /// A copy of the whole allocation, on the host.
    using Image = std::vector<std::byte>;

    GuardedTensor(ops_dtype dtype, const Dims& lengths, const Placement& placement = {});

    const OutputTensor& view() const { return view_; }
    std::size_t size() const { return size_; }

    template <class T>
    TensorView<T> as() const {
        return {static_cast<T*>(const_cast<void*>(view_.data)), view_.lengths, view_.strides};
    }

    void write(const std::vector<double>& values) const;
    std::vector<double> read() const { return read(image()); }
    std::vector<double> read(const Image& image) const;

    Image image() const { return memory_.to_host(); }
    void restore(const Image& image) const;
    OutputTensor view_in(const Image& image) const;

    /// Whether every byte that belongs to no element is as it started.
    bool surroundings_intact() const { return surroundings_intact(image()); }
    bool surroundings_intact(Image image) const;

    /// Whether every byte is as it started.
    bool untouched() const;

  private:
    /// Calls `visit` with the first byte of each element.
    void for_each_element(Image& image, const auto& visit) const;

    std::size_t size_ = 1;
    std::ptrdiff_t origin_ = 0;  // in bytes
    DeviceBuffer<std::byte> memory_;
    OutputTensor view_;
};

}  // namespace ops::test
