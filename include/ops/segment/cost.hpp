// What the work of every segment kernel starts from.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "ops/policy/work.hpp"
#include "ops/segment/layout.hpp"

namespace ops::detail {

/// A kernel that takes `items` of some kind, `per_thread` at a time.
inline Work work_on(std::string_view kernel, double items, double per_thread = 1,
                    int threads = 256) {
    return {.kernel = kernel,
            .blocks = std::ceil(items / (per_thread * threads)),
            .threads = static_cast<double>(threads),
            .thread{.rounds = 1}};
}

/// The pieces that a row by id is made of.
inline double pieces_in_row(const SegmentLayout& layout) {
    const Axis<2>& fastest = layout.columns.batch[0];
    const auto gap = static_cast<double>(std::abs(fastest.stride[by_id]) * layout.element_size);
    return static_cast<double>(layout.width()) *
           (gap < sector_bytes ? 1 / static_cast<double>(fastest.length) : 1);
}

/// Adds one pass over both matrices and the ids, in units of `unit_bytes`, to a kernel's work. The
/// rows by id are a piece each if it takes them `out_of_order`.
inline Work with_rows(Work work, const SegmentLayout& layout, int unit_bytes, bool out_of_order) {
    const auto rows = static_cast<double>(layout.ids.count());
    const double threads = std::max(work.blocks * work.threads, 1.0);
    const double pieces = pieces_in_row(layout);
    const bool in_vectors = unit_bytes > layout.element_size;
    (in_vectors ? work.thread.vectors : work.thread.elements) +=
        layout.bytes(by_id) / unit_bytes / threads;
    work.thread.results += layout.bytes(by_segment) / unit_bytes / threads;
    work.traffic.bytes += layout.bytes(by_id) + layout.bytes(by_segment) + 4 * rows;
    work.traffic.read_pieces += rows * (out_of_order ? pieces : pieces - 1);
    work.thread.load_requests += work.traffic.read_pieces / threads;
    return work;
}

/// The bytes of a vector if the rows are made of those, else of an element.
inline int unit_bytes(const SegmentLayout& layout) {
    return layout.is_made_of(vector_bytes) ? vector_bytes : layout.element_size;
}

}  // namespace ops::detail
