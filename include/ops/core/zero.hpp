// Zeroes device memory. On HIP a kernel does: ROCm 7.0 replays a captured memset wrongly.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/core/for_each.hpp"

namespace ops::detail {

template <class Word>
struct ZeroWord {
    Word* words;

    OPS_DEVICE void operator()(std::int64_t i) const { words[i] = 0; }
};

/// `data` and `bytes` are multiples of the size of a word.
template <class Word = std::uint32_t>
RuntimeError zero_async(void* data, std::size_t bytes, Stream stream) {
    if constexpr (backend == Backend::hip) {
        return for_each<8>(static_cast<std::int64_t>(bytes / sizeof(Word)),
                           ZeroWord<Word>{static_cast<Word*>(data)}, stream);
    } else {
        return memset_zero(data, bytes, stream);
    }
}

}  // namespace ops::detail
