#pragma once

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

}  // namespace ops::detail
