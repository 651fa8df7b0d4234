// Cuts the work of segments that are given by offsets into equal spans, by a merge-path search. The
// *path* has the rows in order, with `weight` more places after each segment's last. With a weight
// of 0 this is a load-balancing search for the segment of every span-th row.
//
//   offsets 0 3 3 8, weight 1     A A A . . C C C C C .
//   spans of 4                   [       ][       ][     ]
//   (segment, row)               (0, 0)   (1, 3)   (2, 6) (3, 8)
//
// The same launch validates the offsets. If any is bad, every segment counts as empty.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "ops/core/for_each.hpp"
#include "ops/core/instance.hpp"
#include "ops/core/offsets.hpp"

namespace ops::detail {

/// Where a span starts: so many segments have ended, and so many rows have passed.
struct alignas(16) PathCoordinate {
    std::int64_t segment, row;
};

/// The last segment from `low` to `high` whose place on the path is at most `place`, or else `low`.
/// Each round has `Probes` loads in flight.
template <int Probes>
OPS_DEVICE std::int64_t search_path(const Offsets& offsets, int weight, std::int64_t place,
                                    std::int64_t low, std::int64_t high) {
    OPS_NO_UNROLL
    while (low < high) {
        const std::int64_t step = (high - low + Probes) / (Probes + 1);
        const auto probe = [&](int k) { return low + (k + 1) * step; };
        const auto read = load_if<Probes>([&](int k) { return probe(k) <= high; },
                                          [&](int k) { return offsets.unchecked(probe(k)); });
        int passed = 0;
        OPS_UNROLL
        for (int k = 0; k < Probes; ++k) {
            passed += probe(k) <= high && read[k] <= place - weight * probe(k) ? 1 : 0;
        }
        low += passed * step;
        high = passed < Probes && low + step <= high ? low + step - 1 : high;
    }
    return low;
}

/// What `PartitionKernel` leaves in a workspace.
struct Partition {
    Offsets offsets;
    int weight;
    std::int64_t span, spans;
    std::uint32_t* is_invalid;
    PathCoordinate* coordinates;  // of each span, and of the end

    /// `workspace` is null in a query.
    static Partition of(const Offsets& offsets, int weight, std::int64_t span,
                        void* workspace = nullptr) {
        const std::int64_t places = offsets.length + weight * offsets.segments;
        auto* words = static_cast<PathCoordinate*>(workspace);
        return {offsets,
                weight,
                span,
                ceil_div(places, span),
                static_cast<std::uint32_t*>(workspace),
                words != nullptr ? words + 1 : nullptr};
    }

    std::size_t bytes() const {
        return static_cast<std::size_t>(spans + 2) * sizeof(PathCoordinate);
    }
};

/// The first `searchers` blocks have a thread for each coordinate, and the rest validate. A
/// template, so that only its users compile it.
template <class Word>
struct PartitionKernel {
    static constexpr int threads = 128;
    static constexpr int items = 8;

    Partition path;
    std::uint32_t searchers;
    Word* starts;  // null, or a dense copy of the offsets
    Reporter reporter;

    /// A path without a workspace is only validated.
    static RuntimeError start(const Partition& path, Word* starts, const ErrorSource& errors,
                              Stream stream) {
        std::uint32_t searchers = 0;
        if (path.is_invalid != nullptr) {
            if (auto error = zero_async(path.is_invalid, sizeof(std::uint32_t), stream)) {
                return error;
            }
            searchers = static_cast<std::uint32_t>(path.spans / threads + 1);
        }
        const auto validators =
            static_cast<std::uint32_t>(path.offsets.segments / (threads * items) + 1);
        return launch(PartitionKernel{path, searchers, starts, errors.reporter()},
                      searchers + validators, stream);
    }

    OPS_DEVICE void operator()() const {
        if (block_index() < searchers) {
            search(std::int64_t{block_index()} * threads + thread_index());
        } else {
            validate(std::int64_t{block_index() - searchers} * (threads * items) + thread_index());
        }
    }

  private:
    OPS_DEVICE void search(std::int64_t index) const {
        if (index > path.spans) return;
        const Offsets& offsets = path.offsets;
        const std::int64_t place = index * path.span;
        const std::int64_t segment =
            search_path<7>(offsets, path.weight, place, 0, offsets.segments);
        const std::int64_t first = offsets[segment];
        const std::int64_t last = offsets[segment < offsets.segments ? segment + 1 : segment];
        const std::int64_t row = place - path.weight * segment;
        path.coordinates[index] = {segment, row < first ? first : row < last ? row : last};
    }

    OPS_DEVICE void validate(std::int64_t first) const {
        const Offsets& offsets = path.offsets;
        const auto entry = [&](int k) { return first + k * threads; };
        const auto exists = [&](int k) { return entry(k) <= offsets.segments; };
        const auto own = load_if<items>(exists, [&](int k) { return offsets.unchecked(entry(k)); });
        const auto before = load_if<items>([&](int k) { return exists(k) && entry(k) > 0; },
                                           [&](int k) { return offsets.unchecked(entry(k) - 1); });
        bool is_sound = true;
        OPS_UNROLL
        for (int k = 0; k < items; ++k) {
            is_sound &= before[k] <= own[k] && own[k] <= offsets.length;
            if (starts != nullptr && exists(k)) starts[entry(k)] = own[k];
        }
        if (is_sound) [[likely]] {
            return;
        }
        if (path.is_invalid != nullptr) *path.is_invalid = 1;
        OPS_NO_UNROLL
        for (int k = 0; k < items && exists(k); ++k) validate_offset(offsets, entry(k), reporter);
    }
};

}  // namespace ops::detail
