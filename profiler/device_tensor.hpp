#pragma once

#include <bitset>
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

    /// Fills the memory with roughly standard normal values, or with integers of any size. Given a
    /// number of `factors`, it makes values of which so many have a modest product that is not 0.
    void randomize(std::uint32_t seed, std::int64_t factors = 0) const;

    /// Fills floating-point memory with labels: a third 0, a third 1 and the rest between.
    void randomize_labels(std::uint32_t seed) const;

    /// Sets every bit, which makes NaN or -1.
    void poison() const;

  private:
    DeviceBuffer<std::byte> memory_;
    OutputTensor view_;
};

/// The bytes of its elements. A broadcast one counts once, however often it is used.
double distinct_bytes(const InputTensor& tensor);

std::vector<OutputTensor> views_of(const std::vector<DeviceTensor>& tensors);

/// Copies out `count` lines, one after another, as `double` or `std::int64_t`. A line runs through
/// the dims in `steps`. Both lines and steps count in row-major order.
template <class Value>
std::vector<Value> read_lines(const InputTensor& tensor, std::bitset<OPS_MAX_RANK> steps,
                              std::int64_t first, std::int64_t count);

/// Puts a copy of `bytes` bytes, a multiple of 16, on the stream: the yardstick for every kernel.
RuntimeError copy_vectors(void* to, const void* from, std::size_t bytes, Stream stream);

/// The same for writing zeros.
RuntimeError zero_vectors(void* to, std::size_t bytes, Stream stream);

}  // namespace ops::profiler
