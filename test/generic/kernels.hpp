// The tests' own work on a stream. It spares them copies to the host, which wait for every stream.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/core/device_buffer.hpp"

namespace ops::test {

/// Sets `*differs` if the bytes at `result` are not those `expected`. It then sets all their bits,
/// so that the next run has to write them again.
void compare_and_poison(void* result, const DeviceBuffer<std::byte>& expected, int* differs,
                        Stream stream);

/// Reads and writes all the words as fast as it can. It has fewer blocks than a large GPU has
/// multiprocessors, so the kernels of other streams run beside it, and at an uneven pace.
void churn(const DeviceBuffer<std::uint64_t>& words, Stream stream);

}  // namespace ops::test
