// A tensor of any size in the emulated device's memory, of which only the pages that are written
// take room.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ops/core/tensor_view.hpp"

namespace ops::emulator {

class LazyTensor {
  public:
    /// It starts as zeros, `misalign` elements past an aligned address. No stride may be negative.
    explicit LazyTensor(const OutputTensor& layout, int misalign = 0);
    LazyTensor(const LazyTensor&) = delete;
    LazyTensor& operator=(const LazyTensor&) = delete;
    ~LazyTensor();

    const OutputTensor& view() const { return view_; }
    void* data() const { return const_cast<void*>(view_.data); }

    /// Random floats from 1/2 to 1, which serve as values, factors and labels alike. Integers stay
    /// 0.
    void fill_with_fractions() const;

    /// Of a dense tensor of i32 or i64.
    void write(const std::vector<std::int64_t>& values) const;

  private:
    std::span<std::byte> pages_;
    OutputTensor view_;
};

}  // namespace ops::emulator
