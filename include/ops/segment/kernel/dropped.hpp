// Counts the ids that name no segment.
#pragma once

#include <cstdint>

#include "ops/core/zero.hpp"
#include "ops/reduce/block_reduce.hpp"
#include "ops/reduce/functors.hpp"
#include "ops/segment/layout.hpp"

namespace ops::detail {

template <class Count>
struct DroppedKernel {
    static constexpr int threads = 256;
    static constexpr int items = 8;

    SegmentIds ids;
    Count* total;

    static RuntimeError start(const SegmentIds& ids, Count* total, Stream stream) {
        if (auto error = zero_async(total, sizeof(Count), stream)) return error;
        const auto blocks = ceil_div<std::int64_t>(ids.count(), threads * items);
        return launch(DroppedKernel{ids, total}, static_cast<std::uint32_t>(blocks), stream);
    }

    OPS_DEVICE void operator()() const {
        const std::int64_t first = std::int64_t{block_index()} * (threads * items) + thread_index();
        const int left = clamp_count(ids.count() - first, threads * items);
        Array<std::int64_t, items> rows;
        OPS_UNROLL
        for (int k = 0; k < items; ++k) rows[k] = k * threads < left ? first + k * threads : 0;
        const auto read = ids.at(rows);
        int own = 0;
        OPS_UNROLL
        for (int k = 0; k < items; ++k) own += k * threads < left && !ids.keeps(read[k]) ? 1 : 0;

        using Sum = BlockReduce<reduce::Add, int, threads>;
        const int dropped = Sum::reduce(own, shared<typename Sum::Storage>());
        if (thread_index() == 0 && dropped > 0) add_atomic(total, Count{dropped});
    }
};

}  // namespace ops::detail
