// Making, filling and reading tensors of any dtype and strides.
#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "ops/core/device_buffer.hpp"
#include "ops/core/tensor_view.hpp"

namespace ops::profiler {

constexpr bool is_integer(ops_dtype dtype) {
    return dtype == OPS_I8 || dtype == OPS_I32 || dtype == OPS_I64;
}

/// A strided tensor that owns its device memory, which starts with every bit set.
class DeviceTensor {
  public:
    /// The lowest address is `misalign` elements past an aligned one.
    DeviceTensor(ops_dtype dtype, const Dims& lengths, const Dims& strides, int misalign = 0);

    const OutputTensor& view() const { return view_; }

  private:
    DeviceBuffer<std::byte> memory_;
    OutputTensor view_;
};

/// By default, roughly standard normal values, or integers of any size.
struct Distribution {
    std::uint32_t seed;
    float deviation = 1;
    bool has_ties = false;
    bool are_labels = false;   // a third 0, a third 1 and the rest between
    std::int64_t factors = 0;  // if not 0, so many have a modest product that is not 0
};

void randomize(const InputTensor& tensor, const Distribution& distribution);

/// Sets every bit of each element, which makes NaN or -1.
void poison(const InputTensor& tensor);

/// Copies the elements of a tensor of the same shape and dtype.
void copy_elements(const InputTensor& to, const InputTensor& from);

/// Writes values that are in row-major order.
void write_elements(const InputTensor& tensor, const std::vector<std::int64_t>& values);

enum class Memory { device, host };

/// Copies out `count` lines, one after another, as `double` or `std::int64_t`. A line runs through
/// the dims in `steps`. Both lines and steps count in row-major order.
template <class Value>
std::vector<Value> read_lines(const InputTensor& tensor, std::bitset<OPS_MAX_RANK> steps,
                              std::int64_t first, std::int64_t count,
                              Memory memory = Memory::device);

/// The bytes of its elements. A broadcast one counts once, however often it is used.
double distinct_bytes(const InputTensor& tensor);

/// Puts a copy of `bytes` bytes, a multiple of 16, on the stream: the yardstick for every kernel.
RuntimeError copy_vectors(void* to, const void* from, std::size_t bytes, Stream stream);

/// The same for writing zeros.
RuntimeError zero_vectors(void* to, std::size_t bytes, Stream stream);

}  // namespace ops::profiler
