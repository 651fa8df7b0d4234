// The instance `merge_path`, for offsets over narrow rows or contiguous columns. The workspace
// holds the partition, the heads and the carries.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "ops/segment/cost.hpp"
#include "ops/segment/kernel/merge_path.hpp"

namespace ops::detail {

template <class M, class T>
class MergePath {
    using Kernel = MergePathKernel<M, T>;
    using State = typename M::State;
    using Head = typename MergePathOutput<M, T>::Head;

  public:
    /// Each column of a wider row is a pass over sectors that it shares with the others.
    static Estimate estimate(const SegmentProblem& problem) {
        if (!problem.offsets) return {"it needs offsets"};
        const SegmentLayout& layout = problem.layout;
        const Partition path = partition(problem, nullptr);
        if (path.spans > INT32_MAX / layout.width()) return {"it needs 2^31 blocks or more"};
        const auto tiles = static_cast<std::size_t>(path.spans * layout.width());
        const double items = static_cast<double>(tiles) * Kernel::span;
        const auto stride = static_cast<double>(std::abs(layout.row_stride())) * sizeof(T);
        constexpr int per_thread = Kernel::span / Kernel::threads;
        Work work = work_on("segment.merge_path", items, per_thread, Kernel::threads);
        work.thread.results = static_cast<double>(layout.elements(by_segment)) / (items + 1);
        work.thread.arithmetic = sizeof(State);
        work.thread.elements = layout.has_dense_columns() ? 0 : 1;
        work.thread.load_requests = std::min<double>(stride, cache_line_bytes);
        work.traffic = {.bytes = layout.bytes(by_id) + layout.bytes(by_segment),
                        .reread_bytes = static_cast<double>(layout.elements(by_id)) *
                                        std::min<double>(stride, sector_bytes)};
        return {nullptr, path.bytes() + padded(tiles * sizeof(Head)) + tiles * sizeof(State), work};
    }

    static RuntimeError run(const SegmentProblem& problem, void* workspace, Stream stream) {
        return start(problem, false, workspace, stream);
    }

    /// Leaves the unrounded states, in a matrix by segment that holds those.
    static RuntimeError run_to_states(const SegmentProblem& problem, void* workspace,
                                      Stream stream) {
        return start(problem, true, workspace, stream);
    }

  private:
    static Partition partition(const SegmentProblem& problem, void* workspace) {
        return Partition::of(problem.offsets.value_or(Offsets{}), Kernel::weight, Kernel::span,
                             workspace);
    }

    static RuntimeError start(const SegmentProblem& problem, bool keeps_states, void* workspace,
                              Stream stream) {
        const SegmentLayout& layout = problem.layout;
        const Partition path = partition(problem, workspace);
        if (auto error =
                PartitionKernel<std::int64_t>::start(path, nullptr, problem.errors, stream)) {
            return error;
        }
        const auto tiles = static_cast<std::size_t>(path.spans * layout.width());
        std::byte* heads = static_cast<std::byte*>(workspace) + path.bytes();
        const MergePathOutput<M, T> output{
            layout.data[by_segment],
            keeps_states,
            layout.segment_stride,
            layout.columns,
            Fill<T>::of(problem.fill),
            reinterpret_cast<Head*>(heads),
            reinterpret_cast<State*>(heads + padded(tiles * sizeof(Head)))};
        const Divisor width(layout.width());
        const Kernel reduce{path, static_cast<const T*>(layout.data[by_id]), layout.row_stride(),
                            width, output};
        if (auto error = launch(reduce, static_cast<std::uint32_t>(tiles), stream)) return error;
        using Carry = CarryKernel<M, T>;
        const auto blocks = ceil_div<std::int64_t>(path.spans, Carry::spans_per_block);
        return launch(Carry{path, output, width},
                      static_cast<std::uint32_t>(blocks * layout.width()), stream);
    }
};

}  // namespace ops::detail
