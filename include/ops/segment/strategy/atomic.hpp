// The instance `atomic`. The sums accumulate in the output itself if it can hold them, and
// otherwise in the workspace, from which a last pass finishes them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "ops/core/for_each.hpp"
#include "ops/segment/cost.hpp"
#include "ops/segment/kernel/scatter.hpp"
#include "ops/segment/program.hpp"
#include "ops/segment/strategy/reader.hpp"

namespace ops::detail {

/// Finishes the output from dense sums, or if those are null from the identity.
template <class M, class T>
struct FinishSums {
    const typename M::State* sums;
    SegmentFinisher<M, T> finisher;

    OPS_DEVICE void operator()(std::int64_t element) const {
        finisher.finish(element, sums != nullptr ? sums[element] : M::identity());
    }
};

template <class M, class T, bool InPlace>
struct Scatter {
    using State = typename M::State;

    template <class Problem>
    static Estimate estimate(const Problem& problem) {
        const SegmentLayout& layout = problem.layout;
        const auto rows = static_cast<double>(layout.ids.count());
        const double sums = static_cast<double>(layout.elements(by_segment)) * sizeof(State);
        const auto terms = static_cast<double>(layout.elements(by_id));
        Work work = with_rows(work_on(plain_or_gathered<Problem>("segment.atomic", "gather.atomic"),
                                      terms, ScatterKernel<M, T, PlainRows>::items),
                              layout, sizeof(T), false);
        work.launches = InPlace ? 2 : 3;
        work.thread.results *= InPlace ? 1 : 3;
        // Atomics on one cache line are serialised.
        const auto segments = static_cast<double>(layout.ids.segments);
        work.thread.waits = rows / std::max(std::min(sums / cache_line_bytes, segments), 1.0);
        work.traffic.stores = std::max(terms * sizeof(State) / sector_bytes, rows);
        work.traffic.reread_bytes = InPlace ? 0 : sums;
        work.traffic.partial_pieces =
            sums > current_gpu().size.cache_bytes ? work.traffic.stores : 0;
        return {nullptr, InPlace ? 0 : static_cast<std::size_t>(sums), work};
    }

    template <class Problem>
    static RuntimeError run(const Problem& problem, void* workspace, Stream stream) {
        const SegmentLayout& layout = problem.layout;
        const std::int64_t count = layout.elements(by_segment);
        auto* sums = InPlace ? nullptr : static_cast<State*>(workspace);
        const FinishSums<M, T> finish{sums, SegmentFinisher<M, T>::of(layout)};
        auto reader = reader_of<T>(problem);
        if constexpr (InPlace) {
            const RuntimeError error = for_each<4>(count, finish, stream);
            return error ? error : scatter(reader, stream);
        } else {
            reader.layout = layout.with_dense(by_segment, sums, layout.ids.segments);
            RuntimeError error =
                zero_async(sums, static_cast<std::size_t>(count) * sizeof(State), stream);
            if (!error) error = scatter(reader, stream);
            if (error) return error;
            // A thread's loads wait for each other, which only a large launch hides.
            return count < 1 << 19 ? for_each<1>(count, finish, stream)
                                   : for_each<4>(count, finish, stream);
        }
    }

  private:
    template <class Terms>
    static RuntimeError scatter(const RunReader<T, Terms>& reader, Stream stream) {
        using Kernel = ScatterKernel<M, T, Terms>;
        const SegmentLayout& layout = reader.layout;
        const SegmentThreadMap map = SegmentThreadMap::covering(layout.width(), 1);
        const std::int64_t column_tiles = map.column_tiles(layout.width(), 1);
        // Without ids there may still be a plan to validate.
        const std::int64_t row_tiles = map.row_tiles(
            std::max<std::int64_t>(ceil_div<std::int64_t>(layout.ids.count(), Kernel::items), 1));
        return launch(Kernel{map, Divisor(column_tiles), reader},
                      static_cast<std::uint32_t>(row_tiles * column_tiles), stream);
    }
};

}  // namespace ops::detail
