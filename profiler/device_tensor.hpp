#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "ops/core/device_buffer.hpp"
#include "ops/core/tensor_view.hpp"

namespace ops::profiler {

/// A strided tensor that owns its device memory.
class DeviceTensor {
  public:
    /// The lowest address is `misalign` elements past an aligned one.
    DeviceTensor(ops_dtype dtype, const Dims& lengths, const Dims& strides, int misalign = 0);

    const OutputTensor& view() const { return view_; }

    /// Fills the memory with roughly standard normal values.
    void randomize(std::uint32_t seed) const;

    /// Fills the memory with NaN.
    void poison() const;

    /// Copies out `count` lines along `dim`, one after another. Lines count in row-major order.
    std::vector<double> read_lines(int dim, std::int64_t first, std::int64_t count) const;

  private:
    DeviceBuffer<std::byte> memory_;
    OutputTensor view_;
};

/// Puts a copy of `bytes` bytes, a multiple of 16, on the stream: the yardstick for every kernel.
RuntimeError copy_vectors(void* to, const void* from, std::size_t bytes, Stream stream);

}  // namespace ops::profiler
