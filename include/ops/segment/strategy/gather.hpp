// The instances of the backward pass: `GatherKernel` with `Items` pieces on each thread.
#pragma once

#include <cstdint>

#include "ops/core/instance.hpp"
#include "ops/core/pace.hpp"
#include "ops/segment/kernel/gather.hpp"

namespace ops::detail {

template <int Items>
struct Gather {
    /// More items keep more loads in flight, but make each thread take longer. One is enough if it
    /// is a vector and a wave shares its id.
    static Estimate estimate(const SegmentLayout& layout) {
        int bytes = vector_bytes;
        while (bytes > layout.element_size && !layout.is_made_of(bytes)) bytes /= 2;
        const double pieces = layout.bytes(by_id) / bytes;
        const bool is_wide = bytes == vector_bytes && layout.width() * layout.element_size > 1024;
        return {nullptr, 0,
                Items == 1 ? 1.4 + (is_wide ? 3.7e-6 : 4.9e-6) * pieces : 1.8 + 3.7e-6 * pieces};
    }

    template <int Bytes = vector_bytes>
    static RuntimeError run(const SegmentLayout& given, void* workspace, Stream stream) {
        if constexpr (Bytes > 2) {
            if (Bytes > given.element_size && !given.moves_in(Bytes)) {
                return run<Bytes / 2>(given, workspace, stream);
            }
        }
        using Kernel = GatherKernel<Bytes, Items>;
        const SegmentLayout layout = given.in_pieces(Bytes);
        const int log2_columns = log2_to_hold(layout.width(), bits_for(Kernel::pieces - 1));
        const auto groups =
            ceil_div<std::int64_t>(layout.ids.count(), Kernel::pieces >> log2_columns);
        const auto strips = ceil_div<std::int64_t>(layout.width(), 1 << log2_columns);
        return launch(Kernel{layout, log2_columns, Divisor(groups)},
                      static_cast<std::uint32_t>(groups * strips), stream);
    }
};

}  // namespace ops::detail
