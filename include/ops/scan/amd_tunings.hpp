// What AMD's GPUs take in place of the tunings that were measured on an H100. These come from
// counts (script/audit), not from timings. A CU of CDNA 3 holds four waves on each SIMD only if a
// thread takes at most 128 registers and 64 bytes of shared memory.
#pragma once

#include <algorithm>
#include <initializer_list>

#include "ops/scan/strategy.hpp"
#include "ops/tile/row_iterators.hpp"

namespace ops::detail {

template <class Program>
constexpr ScanTunings for_backend(ScanTunings tunings) {
    if (backend != Backend::hip) return tunings;
    constexpr int widest = widest_operand<Program>();

    // RDNA lacks the registers for more items of a gradient, so its largest tile has more threads.
    if (Program::pass == Pass::gradient) {
        for (ScanTuning* each :
             {&tunings.strided, &tunings.block_rows, &tunings.long_rows, &tunings.split_rows}) {
            each->items = std::min(each->items, 16);
        }
        if (tunings.block_rows.threads > 0) tunings.block_rows.threads = 512;
    }

    // A wide fragment would pass through shared memory. A single tile keeps its length.
    for (ScanTuning* rows :
         {&tunings.medium_rows, &tunings.block_rows, &tunings.long_rows, &tunings.split_rows}) {
        while (is_wide_fragment(rows->items * widest)) {
            rows->items /= 2;
            if (rows->threads < 256 || rows == &tunings.block_rows) rows->threads *= 2;
        }
    }

    // An item of a column takes a register, and `long_columns` holds the next tile too.
    // RDNA would spill the states of more f64 items.
    constexpr bool is_heavy = requires { requires !Program::is_light; };
    constexpr int most_items = widest == 8 && is_heavy ? 8 : 32;
    if (tunings.strided.items > most_items) tunings.strided.items = most_items;
    if (tunings.long_columns.items > 8) tunings.long_columns.items /= 2;
    return tunings;
}

}  // namespace ops::detail
