// The instance `cache_blocked` of the sum of gathered rows. One launch packs each edge's source and
// weight in the order of the ids. `sorted` then goes through all the edges for one narrow column
// tile of x after another, so that the rows which it gathers come from the cache.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "ops/segment/cost.hpp"
#include "ops/segment/edge_problem.hpp"
#include "ops/segment/strategy/sorted.hpp"

namespace ops::detail {

/// Also validates the sources. The arrangement is striped.
template <class T>
struct PackEdgesKernel {
    static constexpr int threads = 256;
    static constexpr int items = 4;
    using Value = accumulator_t<T>;

    RowOrder order;
    SegmentIds sources;
    const T* weight;
    std::int64_t weight_stride;
    PackedEdge<Value>* edges;
    Reporter reporter;

    OPS_DEVICE void operator()() const {
        const std::int64_t first = std::int64_t{block_index()} * (threads * items) + thread_index();
        const std::int64_t highest = sources.count() - 1;
        const auto position = [&](int k) {
            return RowOrder::at_most(first + k * threads, highest);
        };
        const auto rows = generate_array<items>([&](int k) {
            if (order.has_offsets()) return position(k);
            return RowOrder::at_most(order.keys[position(k)] & order.row_mask(), highest);
        });
        const auto read = sources.at(rows);
        const auto weights = load_if<items>(
            [&](int /*k*/) { return weight != nullptr; },
            [&](int k) { return Scalar<T>::load(weight + rows[k] * weight_stride); });
        OPS_UNROLL
        for (int k = 0; k < items; ++k) {
            const PackedEdge<Value> kept{static_cast<std::int32_t>(read[k]),
                                         weight != nullptr ? weights[k].value() : 1};
            if (first + k * threads > highest) break;
            edges[position(k)] = sources.keeps(read[k]) ? kept : PackedEdge<Value>{-1, 0};
        }
        validate_id(sources, highest_of(read), reporter);
    }
};

template <class T>
class CacheBlockedEdgeSum {
    using Value = accumulator_t<T>;
    using M = reduce::Monoid<reduce::Add, Value>;
    using Reduction = Sorted<M, T, true>;
    using Pack = PackEdgesKernel<T>;

  public:
    static Estimate estimate(const EdgeSumProblem& problem) {
        const SegmentLayout& layout = problem.layout;
        if (!layout.is_made_of(vector_bytes)) return {"the rows are not made of whole vectors"};
        if (!problem.weight.is_one_for_each_row()) return {"an edge has several weights"};
        if (problem.sources.segments > INT32_MAX) return {"x has 2^31 rows or more"};
        Estimate estimate = Reduction::estimate_with(problem, edge_bytes(problem));
        Work& reducing = estimate.work.back();
        reducing.kernel = "gather.cache_blocked";
        reducing.footprint = static_cast<double>(problem.sources.segments) * sizeof(T) *
                             static_cast<double>(std::min(widest_tile(problem), layout.width()));
        estimate.work.add(
            work_on("gather.pack_edges", static_cast<double>(layout.ids.count()), Pack::items));
        return estimate;
    }

    /// Rows that are off alignment are read as `sorted` reads them, which gives the same bits.
    static RuntimeError run(const EdgeSumProblem& problem, void* workspace, Stream stream) {
        const std::size_t before = estimate(problem).workspace_bytes - edge_bytes(problem);
        auto* edges =
            reinterpret_cast<PackedEdge<Value>*>(static_cast<std::byte*>(workspace) + before);
        const auto read = [&](const SortedPass<M, T>& pass) {
            if (!pass.layout.moves_in(vector_bytes)) {
                return pass.reduce_scaled_rows(problem.weight, &problem.sources);
            }
            const Pack pack{pass.order,
                            problem.sources,
                            static_cast<const T*>(problem.weight.data),
                            problem.weight.rows.batch[0].stride[0],
                            edges,
                            pass.reporter};
            const auto blocks =
                ceil_div<std::int64_t>(problem.sources.count(), Pack::threads * Pack::items);
            const RuntimeError error = launch(pack, static_cast<std::uint32_t>(blocks), stream);
            return error ? error
                         : pass.template start<M, T, Vector<T>>(PackedEdges<Value>{edges}, 0,
                                                                widest_tile(problem));
        };
        return Reduction::run_with(problem, SortedOutput::results, workspace, stream, read);
    }

  private:
    static std::size_t edge_bytes(const EdgeSumProblem& problem) {
        return padded(static_cast<std::size_t>(problem.sources.count()) *
                      sizeof(PackedEdge<Value>));
    }

    /// The most columns of x that fit the cache, each half of which keeps a copy. If not even a
    /// cache line of each row does, the rows are left whole.
    static std::int64_t widest_tile(const EdgeSumProblem& problem) {
        const auto room = static_cast<std::uint64_t>(current_gpu().size.cache_bytes / 2 /
                                                     (problem.sources.segments + 1));
        return room < 128 ? INT64_MAX : static_cast<std::int64_t>(std::bit_floor(room) / sizeof(T));
    }
};

}  // namespace ops::detail
