// Finds ids that are out of range, and plans that were made for another call. Most kernels check
// the ids that they load anyway. A block that only checks or counts them has a striped tile:
//
//   id of the tile    0  1 ... T-1  T T+1 ...
//   thread            0  1 ... T-1  0   1
#pragma once

#include <cstdint>

#include "ops/core/for_each.hpp"
#include "ops/core/offsets.hpp"
#include "ops/core/report.hpp"
#include "ops/reduce/block_reduce.hpp"
#include "ops/reduce/functors.hpp"
#include "ops/segment/plan.hpp"

namespace ops::detail {

OPS_DEVICE std::int64_t higher(std::int64_t a, std::int64_t b) { return a > b ? a : b; }

template <int Count>
OPS_DEVICE std::int64_t highest_of(const Array<std::int64_t, Count>& ids) {
    std::int64_t highest = ids[0];
    OPS_UNROLL
    for (const std::int64_t id : ids.items) highest = higher(highest, id);
    return highest;
}

/// Reports an id, or the highest of several, if it is an error.
OPS_DEVICE void validate_id(const IdMemory& ids, std::int64_t id, const Reporter& reporter) {
    if (id < ids.segments || !ids.validates_each()) [[likely]] {
        return;
    }
    report(reporter, ids.validation == Validation::ids ? Fault::id : Fault::source, id,
           ids.segments);
}

/// If the `count` ids are a plan's, the launch's first thread reports what its header gives away.
OPS_DEVICE void validate_plan(const IdMemory& ids, std::int64_t count, const Reporter& reporter) {
    if (!ids.is_planned() || block_index() != 0 || thread_index() != 0) [[likely]] {
        return;
    }
    const PlanHeader& header = PlanHeader::before(ids);
    const bool fits = header.is_for(count, ids.segments);
    if (fits && (header.highest == 0 || ids.validation == Validation::plan_sizes)) return;
    report(reporter, fits ? Fault::id : Fault::plan,
           fits ? static_cast<std::int64_t>(header.highest - 1) : header.ids, header.segments);
}

/// The ids of a block that does nothing but validate.
inline constexpr int validation_tile = 2048;

/// The number of such blocks.
inline int validation_blocks(const SegmentIds& ids) {
    if (!ids.validates_each()) return ids.is_planned() ? 1 : 0;
    return static_cast<int>(ceil_div<std::int64_t>(ids.count(), validation_tile));
}

/// The work of one of them, with `Items` loads in flight. They come first in their grid.
template <int Items = 4>
OPS_DEVICE void validate_tile(const SegmentIds& ids, int threads, const Reporter& reporter) {
    validate_plan(ids, ids.count(), reporter);
    if (!ids.validates_each()) return;
    const std::int64_t first = std::int64_t{block_index()} * validation_tile;
    const int count = clamp_count(ids.count() - first, validation_tile);
    std::int64_t highest = -1;
    OPS_NO_UNROLL
    for (int done = thread_index(); done < count; done += Items * threads) {
        const auto row = [&](int k) { return first + clamp_count(done + k * threads, count - 1); };
        highest = higher(highest, highest_of(ids.at(generate_array<Items>(row))));
    }
    validate_id(ids, highest, reporter);
}

/// For a call in which no other kernel reads the ids. A template, so only its users compile it.
template <class Ids>
struct ValidationKernel {
    static constexpr int threads = 256;

    Ids ids;
    Reporter reporter;

    static RuntimeError start(const Ids& ids, const ErrorSource& errors, Stream stream) {
        return launch(ValidationKernel{ids, errors.reporter()},
                      static_cast<std::uint32_t>(validation_blocks(ids)), stream);
    }

    OPS_DEVICE void operator()() const { validate_tile(ids, threads, reporter); }
};

/// Counts the rows that offsets leave out.
struct CountPadding {
    Offsets offsets;
    std::int64_t* total;

    OPS_DEVICE void operator()(std::int64_t /*index*/) const {
        *total = offsets.length - (offsets[offsets.segments] - offsets[0]);
    }
};

/// Counts the ids that name no segment: a block reduction, and one atomic.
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
        const auto row = [&](int k) { return k * threads < left ? first + k * threads : 0; };
        const auto read = ids.at(generate_array<items>(row));
        int own = 0;
        OPS_UNROLL
        for (int k = 0; k < items; ++k) own += k * threads < left && !ids.keeps(read[k]) ? 1 : 0;

        using Sum = BlockReduce<reduce::Add, int, threads>;
        const int dropped = Sum::reduce(own, shared<typename Sum::Storage>());
        if (thread_index() == 0 && dropped > 0) add_atomic(total, Count{dropped});
    }
};

}  // namespace ops::detail
