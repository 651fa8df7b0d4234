// What AMD's GPUs take in place of the tunings that were measured on an H100. These come from
// counts (script/audit), not from timings. A CU of CDNA 3 holds four waves on each SIMD only if a
// thread takes at most 128 registers and 64 bytes of shared memory.
#pragma once

#include <initializer_list>

#include "ops/scan/strategy.hpp"
#include "ops/tile/row_iterators.hpp"

namespace ops::detail {

template <class Program>
constexpr ScanTunings for_backend(ScanTunings tunings) {
    if (backend != Backend::hip) return tunings;
    constexpr bool writes_indices = requires { requires Program::writes_indices; };
    constexpr int widest = writes_indices ? 8 : sizeof(typename Program::Element);

    const auto halve_items = [](ScanTuning& tuning, bool keeps_length = false) {
        tuning.items /= 2;
        if (tuning.threads < 256 || keeps_length) tuning.threads *= 2;
    };

    // A wide fragment would pass through shared memory.
    for (ScanTuning* rows :
         {&tunings.medium_rows, &tunings.block_rows, &tunings.long_rows, &tunings.split_rows}) {
        while (is_wide_fragment(rows->items * widest)) {
            halve_items(*rows, rows == &tunings.block_rows);
        }
    }

    // An item of a column takes a register, and `long_columns` holds the next tile too.
    if (tunings.strided.items > 32) halve_items(tunings.strided);
    if (tunings.long_columns.items > 8) halve_items(tunings.long_columns);
    return tunings;
}

}  // namespace ops::detail
