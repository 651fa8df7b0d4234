// What turns offsets into something for each row: ids, for the kernels that read those, or the
// gradient of a sum itself, which is the instance `expand`.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "ops/segment/cost.hpp"
#include "ops/segment/kernel/expand.hpp"
#include "ops/segment/problem.hpp"

namespace ops::detail {

/// Partitions the rows, and launches a kernel that lacks only its path and its width.
template <class Word>
RuntimeError expand(ExpandKernel<Word> kernel, const Offsets& offsets, const ErrorSource& errors,
                    void* workspace, Stream stream) {
    kernel.path = Partition::of(offsets, 0, expand_span, workspace);
    kernel.width = Divisor(kernel.columns.count);
    if (auto error = PartitionKernel<std::int64_t>::start(kernel.path, nullptr, errors, stream)) {
        return error;
    }
    return launch(kernel, static_cast<std::uint32_t>(kernel.path.spans * kernel.columns.count),
                  stream);
}

/// A column's elements have `size` bytes, and are `stride` bytes apart.
inline Work expand_work(const Partition& path, std::int64_t width, int size, std::int64_t stride) {
    const auto blocks = static_cast<double>(path.spans * width);
    const auto gap = static_cast<double>(std::abs(stride));
    return {.kernel = "spread.expand",
            .blocks = blocks,
            .thread{.rounds = 1, .store_requests = std::min<double>(gap, cache_line_bytes)},
            .traffic{.bytes = blocks * expand_span * size,
                     .partial_pieces = gap > size ? blocks * expand_span : 0}};
}

/// The ids that a call's offsets stand for, at the start of its workspace.
template <class Narrow = std::uint32_t, class Wide = std::uint64_t>
class ExpandedIds {
  public:
    static std::size_t bytes(const std::optional<Offsets>& offsets) {
        return offsets ? id_bytes(*offsets) + Partition::of(*offsets, 0, expand_span).bytes() : 0;
    }

    /// Points `ids` at them, if there are offsets.
    static RuntimeError make(const std::optional<Offsets>& offsets, SegmentIds& ids,
                             const ErrorSource& errors, void* workspace, Stream stream) {
        if (!offsets) return {};
        const bool is_wide = has_wide_copy(offsets->segments);
        ids = SegmentIds::of({workspace, is_wide ? OPS_I64 : OPS_I32, {offsets->length}, {1}},
                             offsets->segments);
        const auto into = [&]<class Word>(Word* words) {
            return expand<Word>({{}, nullptr, words, 0, 1, Batch<2>::of({}), {}}, *offsets, errors,
                                static_cast<std::byte*>(workspace) + id_bytes(*offsets), stream);
        };
        return is_wide ? into(static_cast<Wide*>(workspace))
                       : into(static_cast<Narrow*>(workspace));
    }

  private:
    static std::size_t id_bytes(const Offsets& offsets) {
        return padded(static_cast<std::size_t>(offsets.length) *
                      (has_wide_copy(offsets.segments) ? sizeof(Wide) : sizeof(Narrow)));
    }
};

/// Lets a gather, which reads ids and needs no workspace, take offsets.
template <class Strategy>
struct WithExpandedIds {
    static Estimate estimate(const SegmentProblem& problem) {
        Estimate estimate = Strategy::estimate(problem);
        estimate.workspace_bytes = ExpandedIds<>::bytes(problem.offsets);
        if (problem.offsets) {
            estimate.work.add(
                expand_work(Partition::of(*problem.offsets, 0, expand_span), 1, 4, 4));
        }
        return estimate;
    }

    static RuntimeError run(const SegmentProblem& problem, void* workspace, Stream stream) {
        if (!problem.offsets) return Strategy::run(problem, nullptr, stream);
        SegmentProblem with_ids = problem;
        const RuntimeError error = ExpandedIds<>::make(problem.offsets, with_ids.layout.ids,
                                                       problem.errors, workspace, stream);
        return error ? error : Strategy::run(with_ids, nullptr, stream);
    }
};

template <class T>
struct Expand {
    using Word =
        std::conditional_t<sizeof(T) == 2, std::uint16_t,
                           std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;

    static Estimate estimate(const SegmentProblem& problem) {
        if (!problem.offsets) return {"it needs offsets"};
        const SegmentLayout& layout = problem.layout;
        const Partition path = Partition::of(*problem.offsets, 0, expand_span);
        if (path.spans > INT32_MAX / layout.width()) return {"it needs 2^31 blocks or more"};
        return {nullptr, path.bytes(),
                expand_work(path, layout.width(), sizeof(T),
                            layout.row_stride() * layout.element_size)};
    }

    static RuntimeError run(const SegmentProblem& problem, void* workspace, Stream stream) {
        const SegmentLayout& layout = problem.layout;
        return expand<Word>({{},
                             static_cast<const Word*>(layout.data[by_segment]),
                             static_cast<Word*>(layout.data[by_id]),
                             layout.segment_stride,
                             layout.row_stride(),
                             layout.columns,
                             {}},
                            problem.offsets.value_or(Offsets{}), problem.errors, workspace, stream);
    }
};

}  // namespace ops::detail
