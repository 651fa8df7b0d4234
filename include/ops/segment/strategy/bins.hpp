// The instances `bins` and `atomic_bins`: `BinsKernel`, and then the reduce engine over its blocks.
#pragma once

#include <algorithm>
#include <cstdint>

#include "ops/reduce/combine.hpp"
#include "ops/segment/cost.hpp"
#include "ops/segment/kernel/bins.hpp"
#include "ops/segment/program.hpp"

namespace ops::detail {

template <class M, class T, bool Atomic>
class Bins {
    using Kernel = BinsKernel<M, T, Atomic>;
    using State = typename M::State;

  public:
    static Estimate estimate(const SegmentProblem& problem) {
        const SegmentLayout& layout = problem.layout;
        if (layout.width() > 32) return {"a row has more than 32 elements"};
        if (layout.elements(by_segment) >
            (Atomic ? Kernel::pool : std::min(Kernel::pool / 2, 2048))) {
            return {"the output has more elements than there are bins"};
        }
        if (!layout.is_evenly_spaced()) {
            return {"the ids, the rows or their elements are not evenly spaced"};
        }
        const BinsPlan plan = plan_of(layout);
        Estimate estimate = estimate_combining(plan.bins, blocks(layout, plan), sizeof(State));
        const auto rows = static_cast<double>(layout.ids.count());
        if (static_cast<double>(estimate.workspace_bytes) > 32 * rows + 0x1p24) {
            return {"its workspace would be over 32 bytes for each id"};
        }
        Work work = with_rows({.kernel = Atomic ? "segment.atomic_bins" : "segment.bins",
                               .blocks = static_cast<double>(blocks(layout, plan)),
                               .threads = static_cast<double>(plan.threads)},
                              layout, sizeof(T), false);
        work.thread.rounds = static_cast<double>(plan.rows_per_block) / plan.rows_per_load;
        work.thread.waits = work.thread.rounds / plan.bins;  // few bins mean contention
        work.thread.results = static_cast<double>(plan.bins) / plan.threads;
        estimate.work.add(work);
        return estimate;
    }

    static RuntimeError run(const SegmentProblem& problem, void* workspace, Stream stream) {
        const SegmentLayout& layout = problem.layout;
        const BinsPlan plan = plan_of(layout);
        const std::int64_t parts = blocks(layout, plan);
        auto* states = static_cast<State*>(workspace);
        if (auto error = launch(Kernel{layout, plan, states, problem.errors.reporter()},
                                static_cast<std::uint32_t>(parts), stream, plan.threads)) {
            return error;
        }
        return combine_parts(SegmentFinisher<M, T>::of(layout), states, plan.bins, parts, stream);
    }

  private:
    /// A small problem has short blocks, so that there are enough. No bin takes more than 128
    /// additions in series. A large one has more threads to a block, which leaves fewer parts.
    static BinsPlan plan_of(const SegmentLayout& layout) {
        const int width = static_cast<int>(layout.width());
        const int bins = static_cast<int>(layout.ids.segments) * width;
        const bool is_large = layout.elements(by_id) >= 1 << 23;
        int threads = Atomic || is_large ? Kernel::threads : Kernel::threads / 2;
        while (!Atomic && bins * (threads / min_wave_size) > Kernel::pool) threads /= 2;
        const int batch = threads / width * Kernel::items;
        const auto batches = std::clamp<std::int64_t>(
            ceil_div<std::int64_t>(layout.ids.count(), batch * scaled_to_gpu(768)), 1,
            128 / Kernel::items);
        return {threads,
                bins,
                Divisor(width),
                threads / width,
                static_cast<int>(batches) * batch,
                bins >= 384 && batches >= 4};
    }

    /// At least two, because the reduce engine sets no room aside for one.
    static std::int64_t blocks(const SegmentLayout& layout, const BinsPlan& plan) {
        return std::max<std::int64_t>(
            ceil_div<std::int64_t>(layout.ids.count(), plan.rows_per_block), 2);
    }
};

}  // namespace ops::detail
