// Zeroes device memory by a kernel. ROCm 7.0 replays a captured memset with the wrong value.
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
    return for_each<8>(static_cast<std::int64_t>(bytes / sizeof(Word)),
                       ZeroWord<Word>{static_cast<Word*>(data)}, stream);
}

}  // namespace ops::detail
