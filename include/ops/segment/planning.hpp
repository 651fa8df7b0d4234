// Makes a plan. `sort` packs each id and its row into a key, radix-sorts the keys, and finds the
// start of each segment by binary search. Ids that are sorted already skip the first two steps.
// That sort is the platform's; `wide_radix` has one of fewer passes. `count` is a counting sort in
// one launch. All validate the ids as they read them.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "ops/backend/sort.hpp"
#include "ops/core/for_each.hpp"
#include "ops/segment/cost.hpp"
#include "ops/segment/device_segment.hpp"
#include "ops/segment/kernel/counting_sort.hpp"
#include "ops/segment/kernel/order.hpp"
#include "ops/segment/kernel/pack_keys.hpp"
#include "ops/segment/kernel/presorted.hpp"
#include "ops/segment/kernel/radix_sort.hpp"

namespace ops::detail {

/// A lower bound for each segment, which costs the same however the ids are skewed.
struct FindStart {
    SegmentIds ids;
    RowOrder order;
    std::int64_t* starts;
    PlanCopy copy;

    OPS_DEVICE void operator()(std::int64_t segment) const {
        if (segment == 0 && copy.header != nullptr) {
            copy.header->ids = ids.count();
            copy.header->segments = ids.segments;
        }
        const KeptRows* kept = order.kept;
        const Span open = kept != nullptr ? Span{kept->first, kept->last} : Span{0, ids.count()};
        const auto lower_bound = [&](const auto& segment_at) {
            return search_path<3>(segment_at, 0, segment - 1, open.first - 1, open.last - 1) + 1;
        };
        starts[segment] =
            order.has_keys()
                ? lower_bound([&](std::int64_t at) { return order.keys[at] >> order.row_bits; })
                : lower_bound([&](std::int64_t at) { return ids.at(at); });
    }
};

inline Work search_work(const SegmentIds& ids) {
    Work work = work_on("plan.starts", static_cast<double>(ids.segments + 1));
    work.thread.lookups = bits_for(ids.count());
    return work;
}

/// So many passes over the keys.
inline Work sort_work(std::string_view kernel, const SegmentIds& ids, int passes) {
    const auto rows = static_cast<double>(ids.count());
    Work work = work_on(kernel, rows, 16);
    work.launches = work.thread.rounds = passes;
    work.thread.waits = rows > 2048 ? passes + 1 : 0;  // between the tiles
    work.footprint = 16 * rows;
    work.traffic = {.bytes = work.footprint, .reread_bytes = work.footprint * passes};
    return work;
}

/// The last step of a plan whose keys are in order.
template <class Word>
RuntimeError find_starts(const SegmentPlanProblem& problem, Stream stream) {
    const SegmentIds& ids = problem.ids;
    const RowOrder order = RowOrder::of(ids, problem.starts, problem.sorted);
    return for_each<1>(ids.segments + 1, FindStart{ids, order, problem.starts, {problem.header}},
                       stream);
}

template <class Word>
class RadixSortPlanning {
    using Bits = std::make_unsigned_t<Word>;

  public:
    static Estimate estimate(const SegmentPlanProblem& problem) {
        const SegmentIds& ids = problem.ids;
        Estimate estimate{nullptr, 0, search_work(ids)};
        if (ids.count() == 0) return estimate;
        const int passes = ceil_div(bits_for(ids.segments | 1) - digit_bits(ids), 8);
        estimate.work.add(problem.sorted ? sort_work("plan.compact", ids, 1)
                                         : sort_work("plan.sort", ids, passes));
        estimate.workspace_bytes = problem.sorted ? IdEvenShare::max_blocks * sizeof(IdSummary)
                                                  : key_bytes(ids) + scratch_bytes(ids);
        return estimate;
    }

    static RuntimeError run(const SegmentPlanProblem& problem, void* workspace, Stream stream) {
        const SegmentIds& ids = problem.ids;
        if (problem.header != nullptr) {
            if (auto error = zero_async(problem.header, sizeof(PlanHeader), stream)) return error;
        }
        if (ids.count() > 0) {
            if (auto error = problem.sorted ? compact(problem, workspace, stream)
                                            : sort(problem, workspace, stream)) {
                return error;
            }
        }
        return find_starts<Word>(problem, stream);
    }

  private:
    static std::size_t key_bytes(const SegmentIds& ids) {
        return padded(static_cast<std::size_t>(ids.count()) * sizeof(Word));
    }

    static std::size_t scratch_bytes(const SegmentIds& ids) {
        return padded(sort_scratch_bytes<Bits>(ids.count()));
    }

    /// The bits by which the keys are ordered as they are packed, if that saves the sort a pass.
    static int digit_bits(const SegmentIds& ids) {
        const int id_bits = bits_for(ids.segments | 1);
        const bool saves_a_pass = ids.count() > 8192 && id_bits > 8 &&
                                  id_bits % 8 <= PackKeysKernel<Word>::max_digit_bits;
        return saves_a_pass ? id_bits % 8 : 0;
    }

    static RuntimeError sort(const SegmentPlanProblem& problem, void* workspace, Stream stream) {
        const SegmentIds& ids = problem.ids;
        const int row_bits = bits_for(ids.count() - 1);
        auto* packed = static_cast<Word*>(workspace);
        Word* keys = keys_after(problem.starts, ids.segments);
        void* scratch = static_cast<std::byte*>(workspace) + key_bytes(ids);
        using Pack = PackKeysKernel<Word>;
        const int id_bits = bits_for(ids.segments | 1);
        if (auto error = Pack::start({ids,
                                      packed,
                                      row_bits,
                                      digit_bits(ids),
                                      {problem.header},
                                      problem.errors.reporter(),
                                      static_cast<typename Pack::Counts*>(scratch)},
                                     stream)) {
            return error;
        }
        return sort_words(scratch, scratch_bytes(ids), reinterpret_cast<const Bits*>(packed),
                          reinterpret_cast<Bits*>(keys), ids.count(), row_bits + digit_bits(ids),
                          row_bits + id_bits, stream);
    }

    static RuntimeError compact(const SegmentPlanProblem& problem, void* workspace, Stream stream) {
        const std::int64_t count = problem.ids.count();
        const IdEvenShare input = IdEvenShare::of(problem.ids, workspace);
        const auto blocks = static_cast<std::uint32_t>(input.blocks);
        const Reporter reporter = problem.errors.reporter();
        const IdSummaryKernel<Word> summarise{input, reporter};
        if (auto error = launch(summarise, blocks, stream)) return error;
        Word* keys = keys_after(problem.starts, problem.ids.segments);
        auto* kept = reinterpret_cast<KeptRows*>(keys + count);
        return launch(CompactKernel<Word>{input, keys, kept, bits_for(count - 1),
                                          problem.needs_keys, reporter},
                      blocks, stream);
    }
};

/// The workspace has the counts, and a second buffer of keys.
template <class Word>
class WideRadixPlanning {
    using Pass = RadixPass<Word>;

  public:
    /// A tile has only a few keys for each digit, so a pass slows down once they leave the cache.
    static Estimate estimate(const SegmentPlanProblem& problem) {
        const SegmentIds& ids = problem.ids;
        if (problem.sorted || ids.count() == 0) return {"there is nothing to sort"};
        if (ids.count() >= 1 << 30) return {"there are 2^30 ids or more"};
        Estimate estimate{nullptr,
                          count_bytes + static_cast<std::size_t>(ids.count()) * sizeof(Word),
                          search_work(ids)};
        Work sorting = sort_work("plan.radix", ids, passes(ids));
        sorting.traffic.partial_pieces =
            static_cast<double>(ids.count()) * passes(ids) *
            std::exp2(static_cast<double>(id_bits(ids)) / passes(ids)) / Pass::max_digits;
        estimate.work.add(sorting);
        return estimate;
    }

    static RuntimeError run(const SegmentPlanProblem& problem, void* workspace, Stream stream) {
        if (problem.header != nullptr) {
            if (auto error = zero_async(problem.header, sizeof(PlanHeader), stream)) return error;
        }
        const SegmentIds& ids = problem.ids;
        Word* keys = keys_after(problem.starts, ids.segments);
        auto* spare = reinterpret_cast<Word*>(static_cast<std::byte*>(workspace) + count_bytes);
        Pass pass = first_pass(ids, static_cast<int*>(workspace));
        for (int left = passes(ids); left > 0; --left) {
            const int bits = ceil_div(pass.row_bits + id_bits(ids) - pass.first_bit, left);
            pass.digits = 1 << bits;
            pass.to = left % 2 == 1 ? keys : spare;
            if (auto error = start(pass, problem, stream)) return error;
            pass.from = pass.to;
            pass.first_bit += bits;
        }
        return find_starts<Word>(problem, stream);
    }

  private:
    static constexpr std::size_t count_bytes =
        sizeof(int) * Pass::max_digits * (Pass::max_blocks + 1);

    static int id_bits(const SegmentIds& ids) { return bits_for(ids.segments | 1); }
    static int passes(const SegmentIds& ids) {
        return ceil_div(id_bits(ids), Pass::max_digit_bits);
    }

    /// A few ids still reach every multiprocessor. The tiles of a share are equal.
    static Pass first_pass(const SegmentIds& ids, int* counts) {
        const auto rows = static_cast<int>(ids.count());
        const int items =
            std::max(std::min(ceil_div(rows, current_gpu().size.multiprocessors * Pass::threads),
                              Pass::items / 2),
                     ceil_div(rows, Pass::max_blocks * Pass::threads));
        const int share = items * Pass::threads;
        const int tile_size = ceil_div(items, ceil_div(items, Pass::items)) * Pass::threads;
        const int row_bits = bits_for(rows - 1);
        return {rows,     ceil_div(rows, share),
                share,    tile_size,
                row_bits, row_bits,
                0,        nullptr,
                nullptr,  counts,
                ids};
    }

    static RuntimeError start(const Pass& pass, const SegmentPlanProblem& problem, Stream stream) {
        const auto blocks = static_cast<std::uint32_t>(pass.blocks);
        RuntimeError error =
            launch(RadixCountKernel<Word>{{problem.header}, pass, problem.errors.reporter()},
                   blocks, stream);
        if (!error) {
            error = launch(RadixScanKernel<Word>{pass}, static_cast<std::uint32_t>(pass.digits),
                           stream);
        }
        return error ? error : launch(RadixScatterKernel<Word>{pass}, blocks, stream);
    }
};

template <class Narrow, class Wide>
class CountingSortPlanning {
  public:
    static Estimate estimate(const SegmentPlanProblem& problem) {
        const SegmentIds& ids = problem.ids;
        if (problem.sorted || ids.count() == 0) return {"there is nothing to sort"};
        if (ids.places.rank > 1) return {"the ids are not evenly spaced"};
        if (ids.count() > 1 << 17 || ids.segments > 1 << 17) {
            return {"there are more than 2^17 ids or segments"};
        }
        const int range = ids.segments < 128 * Narrow::range ? Narrow::range : Wide::range;
        const std::int64_t blocks = ids.segments / range + 1;
        return {nullptr, 0,
                Work{.kernel = "plan.count",
                     .blocks = static_cast<double>(blocks),
                     .threads = Wide::threads,
                     .thread{.rounds = 1,
                             .lookups = static_cast<double>(ids.count()) / Wide::threads}}};
    }

    /// Narrow ranges spread the rows over more blocks, while each has a multiprocessor to itself.
    static RuntimeError run(const SegmentPlanProblem& problem, void* /*workspace*/, Stream stream) {
        return problem.ids.segments < 128 * Narrow::range ? start<Narrow>(problem, stream)
                                                          : start<Wide>(problem, stream);
    }

  private:
    template <class Kernel>
    static RuntimeError start(const SegmentPlanProblem& problem, Stream stream) {
        const SegmentIds& ids = problem.ids;
        const auto rows = static_cast<int>(ids.count());
        const Kernel kernel{ids,
                            ids.places.batch[0].stride[0],
                            rows,
                            ceil_div(rows, Kernel::threads) * min_wave_size,
                            bits_for(rows - 1),
                            problem.starts,
                            static_cast<int>(ids.segments / Kernel::range + 1),
                            {problem.header},
                            problem.errors.reporter()};
        return launch(kernel, static_cast<std::uint32_t>(kernel.ranges + 1), stream);
    }
};

template <class Word>
struct InstanceList<SegmentPlan<Word>> {
    using Sort = RadixSortPlanning<Word>;
    using Radix = WideRadixPlanning<Word>;
    using Count = CountingSortPlanning<CountingSortKernel<5>, CountingSortKernel<8>>;
    static constexpr std::array all{
        Instance<SegmentPlanProblem>{"sort", &Sort::estimate, &Sort::run},
        Instance<SegmentPlanProblem>{"count", &Count::estimate, &Count::run},
        Instance<SegmentPlanProblem>{"wide_radix", &Radix::estimate, &Radix::run}};
};

}  // namespace ops::detail
