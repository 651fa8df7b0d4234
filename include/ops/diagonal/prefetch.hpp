// Amid a stream of writes, memory takes as long to turn round for a small read as for a large one.
// So the first threads of each window of the output bring the next window's input into the cache.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/backend/device.hpp"
#include "ops/core/traversal.hpp"

namespace ops::detail {

/// It pays if the input is dense and is used in its own order, and is harmless if not.
template <class T>
class DiagonalPrefetch {
    static constexpr int log2_window = 19;  // in vectors
    static constexpr std::int64_t window = std::int64_t{1} << log2_window;
    static constexpr int line = 64 / sizeof(T);  // what one prefetch brings

  public:
    DiagonalPrefetch(const Traversal& input, std::int64_t output_vectors)
        : data_(static_cast<const T*>(input.data)),
          count_(input.places.count),
          input_per_window_(static_cast<std::int64_t>(static_cast<double>(count_) * window /
                                                      static_cast<double>(output_vectors + 1))),
          lines_(input.is_dense() ? clamp_count(input_per_window_ / line + 1, window) : 0) {}

    OPS_DEVICE void issue(std::uint64_t vector) const {
        const auto own = static_cast<int>(vector % window);
        if (own >= lines_) return;
        const std::int64_t first =
            static_cast<std::int64_t>(vector / window + 1) * input_per_window_;
        if (first + own * line < count_) prefetch(data_ + first + own * line);
    }

  private:
    const T* data_;
    std::int64_t count_;
    std::int64_t input_per_window_;  // the input of a window
    int lines_;
};

}  // namespace ops::detail
