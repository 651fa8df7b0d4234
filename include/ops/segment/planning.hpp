// Makes a plan. `sort` packs each id with the number of its row, sorts the words, and searches them
// for the start of each segment. `count` does it all in one launch.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "ops/backend/sort.hpp"
#include "ops/core/for_each.hpp"
#include "ops/core/pace.hpp"
#include "ops/segment/device_segment.hpp"
#include "ops/segment/kernel/order.hpp"
#include "ops/segment/kernel/ranges.hpp"

namespace ops::detail {

struct PackWord {
    SegmentIds ids;
    std::int64_t* words;
    int row_bits;

    OPS_DEVICE void operator()(std::int64_t row) const {
        const std::int64_t id = ids.at(row);
        words[row] = (ids.keeps(id) ? id : ids.segments) << row_bits | row;
    }
};

/// A search for each segment costs the same however the ids are spread.
struct FindStart {
    SegmentIds ids;
    RowOrder order;
    std::int64_t* starts;

    OPS_DEVICE void operator()(std::int64_t segment) const {
        Span open{0, ids.count()};
        while (open.size() > 0) {
            const std::int64_t middle = open.first + open.size() / 2;
            open = order.segment_at(ids, middle) < segment ? Span{middle + 1, open.last}
                                                           : Span{open.first, middle};
        }
        starts[segment] = open.first;
    }
};

template <class Word>
class Planning {
    using Bits = std::make_unsigned_t<Word>;

  public:
    static Estimate estimate(const SegmentPlanProblem& problem) {
        const SegmentIds& ids = problem.ids;
        const auto rows = static_cast<double>(ids.count());
        const double searching =
            1.5 + bits_for(ids.count()) * (0.25 + 1e-6 * static_cast<double>(ids.segments));
        if (!sorts(problem)) return {nullptr, 0, searching};
        std::size_t bytes = 0;
        // Without a device this fails, and then so does the run.
        static_cast<void>(sort(ids, nullptr, bytes, nullptr, nullptr, {}));
        const int passes = ceil_div(bits_for(ids.segments), 8);
        const double sorting = rows <= 2048 ? 5 : 6 + (passes + 1) * (7 + 8e-6 * rows);
        return {nullptr, words_bytes(ids) + padded(bytes), searching + sorting};
    }

    static RuntimeError run(const SegmentPlanProblem& problem, void* workspace, Stream stream) {
        const SegmentIds& ids = problem.ids;
        const RowOrder order = RowOrder::of(ids, problem.plan, problem.sorted);
        if (sorts(problem)) {
            auto* packed = static_cast<Word*>(workspace);
            void* scratch = static_cast<std::byte*>(workspace) + words_bytes(ids);
            std::size_t bytes = 0;
            if (auto error = sort(ids, nullptr, bytes, nullptr, nullptr, stream)) return error;
            if (auto error =
                    for_each<2>(ids.count(), PackWord{ids, packed, order.row_bits}, stream)) {
                return error;
            }
            if (auto error =
                    sort(ids, scratch, bytes, packed, problem.plan + ids.segments + 1, stream)) {
                return error;
            }
        }
        return for_each<1>(ids.segments + 1, FindStart{ids, order, problem.plan}, stream);
    }

  private:
    static bool sorts(const SegmentPlanProblem& problem) {
        return !problem.sorted && problem.ids.count() > 0;
    }

    static std::size_t words_bytes(const SegmentIds& ids) {
        return padded(static_cast<std::size_t>(ids.count()) * sizeof(Word));
    }

    static RuntimeError sort(const SegmentIds& ids, void* scratch, std::size_t& bytes,
                             const Word* from, Word* to, Stream stream) {
        const int row_bits = bits_for(ids.count() - 1);
        return sort_words(scratch, bytes, reinterpret_cast<const Bits*>(from),
                          reinterpret_cast<Bits*>(to), ids.count(), row_bits,
                          row_bits + bits_for(ids.segments | 1), stream);
    }
};

template <class Narrow, class Wide>
class RangePlanning {
  public:
    static Estimate estimate(const SegmentPlanProblem& problem) {
        const SegmentIds& ids = problem.ids;
        if (problem.sorted || ids.count() == 0) return {"there is nothing to sort"};
        if (ids.places.rank > 1) return {"the ids are not evenly spaced"};
        if (ids.count() > 1 << 17 || ids.segments > 1 << 17) {
            return {"there are more than 2^17 ids or segments"};
        }
        const double each = 2.0 + 5.5e-4 * static_cast<double>(ids.count());
        const std::int64_t rounds =
            ids.segments / (std::int64_t{multiprocessors} * Wide::range) + 1;
        return {nullptr, 0, 1.5 + static_cast<double>(rounds) * each};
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
                            problem.plan};
        return launch(kernel, static_cast<std::uint32_t>(ids.segments / Kernel::range + 1), stream);
    }
};

template <class Word>
struct InstanceList<SegmentPlan<Word>> {
    using Ranges = RangePlanning<RangeSortKernel<5>, RangeSortKernel<8>>;
    static constexpr std::array all{
        Instance<SegmentPlanProblem>{"sort", &Planning<Word>::estimate, &Planning<Word>::run},
        Instance<SegmentPlanProblem>{"count", &Ranges::estimate, &Ranges::run}};
};

}  // namespace ops::detail
