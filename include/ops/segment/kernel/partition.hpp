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
#include "ops/core/search.hpp"

namespace ops::detail {

/// Where a span starts: so many segments have ended, and so many rows have passed.
struct alignas(16) PathCoordinate {
    std::int64_t segment, row;
};

/// Calls `use(at)`, where `at(i)` is entry i in its own dtype. With the dtype chosen once, loads
/// are in flight together.
template <class Use>
OPS_DEVICE auto with_entries(const Offsets& offsets, const Use& use) {
    const auto typed = [&](const auto* entries) {
        return use([&](std::int64_t i) { return entries[i * offsets.stride]; });
    };
    return offsets.is_wide ? typed(static_cast<const std::int64_t*>(offsets.data))
                           : typed(static_cast<const std::int32_t*>(offsets.data));
}

/// What `PartitionKernel` leaves in a workspace.
struct Partition {
    Offsets offsets;
    int weight;
    std::int64_t span, spans;
    std::uint32_t* is_invalid;
    PathCoordinate* coordinates;  // of each span, and of the end

    OPS_DEVICE auto preload(auto load) const {
        return load(offsets.data, offsets.stride, offsets.segments, offsets.length, offsets.is_wide,
                    weight, span, spans, is_invalid, coordinates);
    }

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
    // Null, or a dense copy of the offsets. With it, only the coordinates in a segment longer than
    // a span have a row.
    Word* starts;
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
        with_entries(path.offsets, [&](const auto& at) {
            if (block_index() < searchers) {
                search(at, std::int64_t{block_index()} * threads + thread_index());
            } else {
                validate(at, std::int64_t{block_index() - searchers} * (threads * items));
            }
        });
    }

  private:
    OPS_DEVICE void search(const auto& at, std::int64_t index) const {
        if (index > path.spans) return;
        const std::int64_t segments = path.offsets.segments;
        const std::int64_t place = index * path.span;
        const std::int64_t segment = search_path<7>(at, path.weight, place, 0, segments);
        const std::int64_t first = at(segment);
        const std::int64_t last = at(segment < segments ? segment + 1 : segment);
        const std::int64_t row = place - path.weight * segment;
        const bool is_wanted =
            starts == nullptr || (0 <= first && first < last && last - first > path.span);
        path.coordinates[index] = {segment, !is_wanted    ? -1
                                            : row < first ? first
                                            : row < last  ? row
                                                          : last};
    }

    /// The threads that are past the end repeat the last entry.
    OPS_DEVICE void validate(const auto& at, std::int64_t first) const {
        const Offsets& offsets = path.offsets;
        const int highest = clamp_count(offsets.segments - first, threads * items);
        const auto entry = [&](int k) {
            return first + clamp_count(thread_index() + k * threads, highest);
        };
        const auto own = generate_array<items>([&](int k) { return at(entry(k)); });
        const auto before =
            generate_array<items>([&](int k) { return at(entry(k) - (entry(k) > 0 ? 1 : 0)); });
        bool is_sound = true;
        OPS_UNROLL
        for (int k = 0; k < items; ++k) {
            is_sound &= 0 <= own[k] && before[k] <= own[k] && own[k] <= offsets.length;
            if (starts != nullptr) starts[entry(k)] = own[k];
        }
        if (is_sound) [[likely]] {
            return;
        }
        if (path.is_invalid != nullptr) *path.is_invalid = 1;
        OPS_NO_UNROLL
        for (int k = 0; k < items; ++k) validate_offset(offsets, entry(k), reporter);
    }
};

}  // namespace ops::detail
