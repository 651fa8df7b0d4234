// The instance list of every scan. The tunings are measured on an H100.
#pragma once

#include <array>
#include <cstddef>

#include "ops/scan/device_scan.hpp"
#include "ops/scan/kernel/split.hpp"
#include "ops/scan/kernel/walk.hpp"
#include "ops/scan/kernel/whole.hpp"
#include "ops/scan/logcumsumexp_gradient.hpp"
#include "ops/scan/strategy.hpp"
#include "ops/scan/tile/column_tile.hpp"
#include "ops/scan/tile/packed_tile.hpp"
#include "ops/scan/tile/row_tile.hpp"

namespace ops::detail {

struct ScanTunings {
    ScanTuning strided, short_rows, medium_rows, block_rows, long_rows, split_rows;
    ScanTuning short_columns, long_columns;
};

// With 4-byte elements memory sets the pace, and a run of 32 bytes moves best. With 2-byte ones
// arithmetic does, and longer runs spread the cost of the block scan. A split kernel wants its
// tiles large, to have enough loads in flight while other blocks wait.
constexpr ScanTunings one_way_tunings(std::size_t element_size) {
    if (element_size == 2) {
        return {.strided{.threads = 256, .items = 32},
                .short_rows{.threads = 128, .items = 32, .registers = 56},
                .medium_rows{.threads = 128, .items = 32},
                .block_rows{.threads = 256, .items = 32},
                .long_rows{.threads = 128, .items = 32},
                .split_rows{.threads = 128, .items = 64},
                .short_columns{.threads = 256, .items = 8},
                .long_columns{.threads = 128, .items = 32, .abreast = 128}};
    }
    const int run = element_size == 4 ? 8 : 4;
    const int registers = element_size == 4 ? 64 : 0;
    return {.strided{.threads = 256, .items = 4 * run},
            .short_rows{.threads = 128, .items = run},
            .medium_rows{.threads = 256, .items = 8},
            .block_rows{.threads = 128, .items = 4 * run},
            .long_rows{.threads = 128, .items = 8},
            .split_rows{.threads = 256, .items = 4 * run, .registers = registers},
            .short_columns{.threads = 256, .items = 4},
            .long_columns{.threads = 256, .items = 4 * run, .abreast = 64}};
}

// A gradient keeps three values for each item, so its runs are shorter.
constexpr ScanTunings gradient_tunings(std::size_t element_size) {
    const int run = element_size == 8 ? 8 : 16;
    const int registers = element_size == 8 ? 0 : 64;
    return {.strided{.threads = 256, .items = run},
            .short_rows{.threads = 128,
                        .items = element_size == 4 ? 8 : run,
                        .registers = element_size == 2 ? 64 : 0},
            .medium_rows{.threads = 128, .items = run},
            .block_rows{.threads = 512, .items = run, .registers = registers},
            .long_rows{.threads = 128, .items = run},
            .split_rows{.threads = 256, .items = run, .registers = element_size == 8 ? 0 : 80},
            .short_columns{.threads = 256, .items = element_size == 2 ? 8 : 4},
            .long_columns{.threads = 256, .items = run, .abreast = 64}};
}

template <class P, ScanTunings Tuned>
struct ScanInstances {
    static constexpr std::array all{
        scan_instance<P, SplitKernel, ColumnTile, Tuned.strided>("strided"),
        scan_instance<P, WholeKernel, PackedTile, Tuned.short_rows>("short_rows"),
        scan_instance<P, WholeKernel, RowTile, Tuned.medium_rows>("medium_rows"),
        scan_instance<P, WholeKernel, RowTile, Tuned.block_rows>("block_rows"),
        scan_instance<P, WalkKernel, RowTile, Tuned.long_rows>("long_rows"),
        scan_instance<P, SplitKernel, RowTile, Tuned.split_rows>("split_rows"),
        scan_instance<P, WholeKernel, ColumnTile, Tuned.short_columns>("short_columns"),
        scan_instance<P, WalkKernel, ColumnTile, Tuned.long_columns>("long_columns"),
    };
};

template <class T, class Functor>
struct InstanceList<Scan<T, Functor>>
    : ScanInstances<ScanProgram<T, Functor>, one_way_tunings(sizeof(T))> {};

template <class T>
struct InstanceList<LogCumSumExpBackward<T>>
    : ScanInstances<LogCumSumExpGradient<T>, gradient_tunings(sizeof(T))> {};

}  // namespace ops::detail
