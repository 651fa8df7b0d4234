// The instances of the backward pass.
#pragma once

#include <cstdint>
#include <string_view>

#include "ops/segment/cost.hpp"
#include "ops/segment/kernel/gather.hpp"
#include "ops/segment/problem.hpp"

namespace ops::detail {

/// The bytes of the widest vectors that the rows are made of.
inline int access_bytes(const SegmentLayout& layout) {
    int bytes = vector_bytes;
    while (bytes > layout.element_size && !layout.is_made_of(bytes)) bytes /= 2;
    return bytes;
}

inline Work gather_work(std::string_view kernel, const SegmentLayout& layout, int items) {
    const int bytes = access_bytes(layout);
    Work work = with_rows(work_on(kernel, layout.bytes(by_id) / bytes, items), layout, bytes, true);
    work.thread.arithmetic = bytes;
    // A tile's rows are padded to a power of two.
    const std::int64_t units = ceil_div<std::int64_t>(layout.width() * layout.element_size, bytes);
    const std::int64_t tile = std::int64_t{1} << log2_to_hold(units, bits_for(256 * items - 1));
    work.thread.ends =
        static_cast<double>(ceil_div(units, tile) * tile) / static_cast<double>(units) - 1;
    return work;
}

/// Starts a strategy with the widest vectors that the addresses allow too.
template <class Strategy>
struct WithWidestAccess : Strategy {
    static RuntimeError run(const SegmentProblem& problem, void* /*workspace*/, Stream stream) {
        return start<vector_bytes>(problem.layout, problem.errors.reporter(), stream);
    }

  private:
    template <int Bytes>
    static RuntimeError start(const SegmentLayout& layout, Reporter reporter, Stream stream) {
        if constexpr (Bytes > 2) {
            if (Bytes > layout.element_size && !layout.moves_in(Bytes)) {
                return start<Bytes / 2>(layout, reporter, stream);
            }
        }
        return Strategy::template start<Bytes>(layout.in_vectors(Bytes), reporter, stream);
    }
};

/// `GatherKernel` with `Items` vectors per thread.
template <int Items>
struct Gather {
    /// More items keep more loads in flight, but make each thread take longer.
    static Estimate estimate(const SegmentProblem& problem) {
        return {nullptr, 0,
                gather_work(Items == 1 ? "spread.wide_rows" : "spread.narrow_rows", problem.layout,
                            Items)};
    }

    template <int Bytes>
    static RuntimeError start(const SegmentLayout& layout, Reporter reporter, Stream stream) {
        using Kernel = GatherKernel<Bytes, Items>;
        const int log2_columns = log2_to_hold(layout.width(), bits_for(Kernel::vectors - 1));
        const auto row_tiles =
            ceil_div<std::int64_t>(layout.ids.count(), Kernel::vectors >> log2_columns);
        const auto column_tiles = ceil_div<std::int64_t>(layout.width(), 1 << log2_columns);
        return launch(Kernel{layout, log2_columns, Divisor(row_tiles), reporter},
                      static_cast<std::uint32_t>(row_tiles * column_tiles), stream);
    }
};

/// `FlatGatherKernel` with `Items` vectors per thread.
template <int Items>
struct FlatGather {
    /// It starts sooner, and falls behind when the data outgrows the cache.
    static Estimate estimate(const SegmentProblem& problem) {
        const SegmentLayout& layout = problem.layout;
        return {why_not_small(layout), 0,
                gather_work(Items == 1 ? "spread.small" : "spread.flat", layout, Items)};
    }

    /// Few vectors go in smaller blocks, to reach more multiprocessors.
    template <int Bytes>
    static RuntimeError start(const SegmentLayout& layout, Reporter reporter, Stream stream) {
        using Kernel = FlatGatherKernel<Bytes, Items>;
        const std::int64_t vectors = layout.elements(by_id);
        const int threads = Items == 1 && vectors < 1 << 16 ? Kernel::threads / 2 : Kernel::threads;
        return launch(Kernel{threads, Divisor(layout.width()),
                             SmallLayout<RawVector<Bytes>>::of(layout), reporter},
                      static_cast<std::uint32_t>(ceil_div<std::int64_t>(vectors, threads * Items)),
                      stream, threads);
    }
};

}  // namespace ops::detail
