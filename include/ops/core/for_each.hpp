#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/backend/device.hpp"
#include "ops/core/integer.hpp"

namespace ops::detail {

template <class Action, int Items>
struct ForEach {
    static constexpr int threads = 256;
    Action action;
    std::int64_t size;

    OPS_DEVICE void operator()() const {
        std::int64_t i = std::int64_t{block_index()} * threads * Items + thread_index();
        for (int item = 0; item < Items && i < size; ++item, i += threads) action(i);
    }
};

/// Calls `action(i)` on the device for each i below `size`, `Items` times on each thread.
template <int Items, class Action>
RuntimeError for_each(std::int64_t size, const Action& action, Stream stream = {}) {
    using Kernel = ForEach<Action, Items>;
    const auto blocks = ceil_div(size, std::int64_t{Kernel::threads} * Items);
    return launch(Kernel{action, size}, static_cast<std::uint32_t>(blocks), stream);
}

template <class Word>
struct ZeroWord {
    Word* words;

    OPS_DEVICE void operator()(std::int64_t i) const { words[i] = 0; }
};

/// Zeroes whole words. On HIP a kernel does, since ROCm 7.0 replays a captured memset wrongly. On
/// CUDA a small one takes a microsecond less than a memset. As a template, this keeps that kernel
/// out of the files that do not call it.
template <class Word = std::uint32_t>
RuntimeError zero_async(void* data, std::size_t bytes, Stream stream) {
    if constexpr (backend != Backend::hip) {
        if (backend == Backend::host || bytes > 4 << 20) return memset_zero(data, bytes, stream);
    }
    return for_each<8>(static_cast<std::int64_t>(bytes / sizeof(Word)),
                       ZeroWord<Word>{static_cast<Word*>(data)}, stream);
}

}  // namespace ops::detail
