// The instances that add in fixed point: `output_tiles` is `OutputTileKernel`, and `buckets` is
// `MultisplitKernel` and then `BucketKernel`. They read plain or gathered rows, by their problem.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "ops/segment/cost.hpp"
#include "ops/segment/kernel/buckets.hpp"
#include "ops/segment/kernel/output_tile.hpp"
#include "ops/segment/program.hpp"
#include "ops/segment/strategy/reader.hpp"

namespace ops::detail {

/// Leaves the unrounded states, in a dense matrix by segment.
template <class State>
struct StateFinisher {
    State* states;

    OPS_DEVICE void finish(int element, State state) const { states[element] = state; }
};

/// Gives `Method::start(reader, finisher, workspace, stream)` the two ends of a problem.
template <class Method, class T>
struct FixedPoint : Method {
    using M = typename Method::M;

    template <class Problem>
    static RuntimeError run(const Problem& problem, void* workspace, Stream stream) {
        return Method::start(reader_of<T>(problem), SegmentFinisher<M, T>::of(problem.layout),
                             workspace, stream);
    }

    static RuntimeError run_to_states(const SegmentProblem& problem, void* workspace,
                                      Stream stream) {
        auto* states = static_cast<typename M::State*>(problem.layout.data[by_segment]);
        return Method::start(reader_of<T>(problem), StateFinisher<typename M::State>{states},
                             workspace, stream);
    }
};

template <class Format>
class OutputTiles {
    static constexpr int capacity = OutputTilePlan::capacity;

  public:
    using M = typename Format::M;

    template <class Problem>
    static Estimate estimate(const Problem& problem) {
        const SegmentLayout& layout = problem.layout;
        if (layout.ids.count() > 1 << 18) return {"there are more than 2^18 ids"};
        if (layout.ids.places.rank > 1 || layout.rows.rank > 1) {
            return {"the ids or the rows are not evenly spaced"};
        }
        if (std::max({layout.elements(by_segment), layout.width(), std::abs(id_stride(layout))}) >=
            1 << 30) {
            return {"the output has 2^30 elements or more, or the ids are 2^30 bytes apart"};
        }
        const OutputTilePlan plan = plan_of(layout);
        const auto rows = static_cast<double>(layout.ids.count());
        const double own_terms = rows * (1 << plan.log2_columns) / (1 << plan.log2_segment_tiles);
        Work work = with_rows(Work{.kernel = plain_or_gathered<Problem>("segment.output_tiles",
                                                                        "gather.output_tiles"),
                                   .blocks = static_cast<double>(blocks(layout, plan)),
                                   .threads = static_cast<double>(plan.threads)},
                              layout, layout.element_size, true);
        work.thread.rounds = std::ceil(own_terms / (plan.threads * OutputTilePlan::items));
        work.thread.lookups = rows / plan.threads;
        work.thread.arithmetic = own_terms / plan.threads * sizeof(typename M::State);
        work.thread.waits = rows / static_cast<double>(layout.ids.segments + 1);
        return {nullptr, 0, work};
    }

    template <class T, class Terms, class Finisher>
    static RuntimeError start(const RunReader<T, Terms>& reader, const Finisher& finisher,
                              void* /*workspace*/, Stream stream) {
        const auto& [layout, terms, reporter] = reader;
        const OutputTilePlan plan = plan_of(layout);
        return launch(
            OutputTileKernel<Format, T, Terms, Finisher>{plan, layout, terms, finisher, reporter},
            blocks(layout, plan), stream, plan.threads);
    }

  private:
    /// There is about a tile for each multiprocessor. It is a sector of a row wide, or one column
    /// if those are contiguous. It is narrower if the segments are too few to share out, and wider
    /// if the rows are wide or its list would overflow.
    static int log2_columns_of(const SegmentLayout& layout, std::int64_t segments) {
        const int multiprocessors = current_gpu().size.multiprocessors;
        const std::int64_t width = layout.width();
        const std::int64_t most_lists = std::int64_t{1} << (bits_for(segments) - 1);
        const auto columns_with = [&](std::int64_t lists) {
            return ceil_div<std::int64_t>(width * std::min(lists, most_lists), multiprocessors);
        };
        const std::int64_t fewest_lists =
            2 * width >= multiprocessors
                ? 1
                : layout.ids.count() / (OutputTilePlan::list_size * 7 / 8) + 1;
        const std::int64_t sector = layout.has_dense_columns() ? 1 : 32 / layout.element_size;
        const std::int64_t least = std::min({sector, width, columns_with(most_lists)});
        const std::int64_t most = std::max(capacity / segments, sector);
        return log2_to_hold(std::clamp(columns_with(fewest_lists), least, most), 8);
    }

    /// If blocks must share a multiprocessor, they are half the size.
    static OutputTilePlan plan_of(const SegmentLayout& layout) {
        const int multiprocessors = current_gpu().size.multiprocessors;
        const std::int64_t rows = layout.ids.count();
        const std::int64_t segments = std::max<std::int64_t>(layout.ids.segments, 1);
        const int log2_columns = log2_columns_of(layout, segments);
        const auto column_tiles = ceil_div<std::int64_t>(layout.width(), 1 << log2_columns);
        const int log2_segment_tiles =
            std::max(bits_for(std::min(multiprocessors / column_tiles, segments)) - 1,
                     log2_ceil(ceil_div<std::int64_t>(segments, capacity >> log2_columns)));
        const std::int64_t height =
            std::max(rows / OutputTilePlan::items, segments) * 5 / 4 >> log2_segment_tiles;
        const bool shares = column_tiles << log2_segment_tiles > multiprocessors;
        const int threads = power_of_two_for(std::max(rows / 8, height << log2_columns),
                                             OutputTilePlan::max_threads / (shares ? 2 : 1));
        return {std::max({threads, max_wave_size, 1 << log2_columns}), log2_columns,
                log2_segment_tiles, static_cast<int>(id_stride(layout))};
    }

    static std::int64_t id_stride(const SegmentLayout& layout) {
        return layout.ids.places.batch[0].stride[0] * (layout.ids.wide ? 8 : 4);
    }

    static std::uint32_t blocks(const SegmentLayout& layout, const OutputTilePlan& plan) {
        return static_cast<std::uint32_t>(
            ceil_div<std::int64_t>(layout.width(), 1 << plan.log2_columns)
            << plan.log2_segment_tiles);
    }
};

template <class Format>
class Bucketed {
    static constexpr int capacity = Buckets::capacity;

  public:
    using M = typename Format::M;

    /// With at most 2^27 terms, a bucket takes at most 64 rounds.
    template <class Problem>
    static Estimate estimate(const Problem& problem) {
        const SegmentLayout& layout = problem.layout;
        if (layout.ids.is_planned()) return {"it has no use for a plan, and skewed ids slow it"};
        if (layout.elements(by_id) > 1 << 27) return {"there are more than 2^27 terms"};
        if (layout.elements(by_segment) > Buckets::max_count * capacity) {
            return {"the output has more elements than the buckets hold"};
        }
        const Buckets buckets = buckets_of(layout, nullptr);
        const std::size_t table = static_cast<std::size_t>(buckets.count.value() + 1) *
                                  static_cast<std::size_t>(buckets.tiles) * sizeof(std::uint16_t);
        const std::size_t bytes = term_count(buckets) * sizeof(BucketTerm) + table;
        const std::int64_t allowed = 32 * layout.ids.count() + (1 << 24);
        if (bytes > static_cast<std::size_t>(allowed)) {
            return {"its workspace would be over 32 bytes for each id"};
        }
        Work splitting = with_rows(
            Work{.kernel = plain_or_gathered<Problem>("segment.multisplit", "gather.multisplit"),
                 .blocks = static_cast<double>(buckets.tiles),
                 .threads = Buckets::threads},
            layout, layout.element_size, false);
        splitting.thread.rounds = 1;
        splitting.thread.exchanges = static_cast<double>(buckets.count.value()) / Buckets::threads;
        const double threads = static_cast<double>(buckets.count.value()) * Buckets::threads;
        const double terms = static_cast<double>(term_count(buckets)) / threads;
        Estimate estimate{nullptr, bytes, splitting};
        estimate.work.add(
            Work{.kernel = "segment.buckets",
                 .blocks = static_cast<double>(buckets.count.value()),
                 .threads = Buckets::threads,
                 .thread{.rounds = 1,
                         .arithmetic = terms * sizeof(typename M::State),
                         .results = static_cast<double>(layout.elements(by_segment)) / threads,
                         .lookups = static_cast<double>(buckets.tiles) / Buckets::threads,
                         .elements = terms},
                 .traffic{.bytes = static_cast<double>(bytes),
                          .read_pieces = static_cast<double>(table) / sizeof(std::uint16_t)}});
        return estimate;
    }

    template <class Reader, class Finisher>
    static RuntimeError start(const Reader& reader, const Finisher& finisher, void* workspace,
                              Stream stream) {
        const SegmentLayout& layout = reader.layout;
        const Buckets buckets = buckets_of(layout, workspace);
        const MultisplitKernel<Format, Reader> split{buckets, Divisor(layout.width()), reader};
        if (auto error = launch(split, static_cast<std::uint32_t>(buckets.tiles), stream)) {
            return error;
        }
        const auto elements = static_cast<int>(layout.elements(by_segment));
        return launch(BucketKernel<Format, Finisher>{buckets, elements, finisher},
                      static_cast<std::uint32_t>(buckets.count.value()), stream);
    }

  private:
    static std::size_t term_count(const Buckets& buckets) {
        return static_cast<std::size_t>(buckets.tiles) * Buckets::tile_size;
    }

    /// There are enough buckets to fill the GPU.
    static Buckets buckets_of(const SegmentLayout& layout, void* workspace) {
        const std::int64_t elements = layout.elements(by_segment);
        const std::int64_t threads =
            ceil_div<std::int64_t>(layout.ids.count(), Buckets::items) * layout.width();
        const auto tiles =
            std::max<std::int64_t>(ceil_div<std::int64_t>(threads, Buckets::threads), 1);
        const std::int64_t wanted =
            current_gpu().size.multiprocessors * std::clamp<std::int64_t>(tiles / 100, 1, 3);
        const auto granules = ceil_div<std::int64_t>(elements, Buckets::granule);
        const std::int64_t count =
            std::max({std::min(wanted, granules), ceil_div<std::int64_t>(elements, capacity),
                      std::int64_t{1}});
        Buckets buckets{Divisor(count), static_cast<int>(tiles),
                        static_cast<BucketTerm*>(workspace), nullptr};
        if (workspace != nullptr) {
            buckets.starts = reinterpret_cast<std::uint16_t*>(buckets.terms + term_count(buckets));
        }
        return buckets;
    }
};

}  // namespace ops::detail
