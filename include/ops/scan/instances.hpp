// The instance list of every scan. The tunings for 2- and 4-byte elements are measured on an H100.
#pragma once

#include <array>
#include <cstddef>

#include "ops/scan/device_scan.hpp"
#include "ops/scan/indexed_program.hpp"
#include "ops/scan/kernel/split.hpp"
#include "ops/scan/kernel/walk.hpp"
#include "ops/scan/kernel/whole.hpp"
#include "ops/scan/logcumsumexp_gradient.hpp"
#include "ops/scan/recurrence.hpp"
#include "ops/scan/strategy.hpp"
#include "ops/scan/tile/column_tile.hpp"
#include "ops/scan/tile/packed_tile.hpp"
#include "ops/scan/tile/row_tile.hpp"

namespace ops::detail {

struct ScanTunings {
    ScanTuning strided{}, short_rows{}, medium_rows{}, block_rows{}, long_rows{}, split_rows{};
    ScanTuning short_columns{}, long_columns{};
};

// With 2-byte elements arithmetic sets the pace, and long runs spread the cost of the block scan.
// With larger ones memory does, and a run of 32 bytes moves best. A split kernel wants its tiles
// large, to have enough loads in flight while other blocks wait.
constexpr ScanTunings one_way_tunings(std::size_t element_size) {
    if (element_size == 2) {
        return {.strided{.threads = 256, .items = 32, .registers = 64},
                .short_rows{.threads = 128, .items = 32, .registers = 56},
                .medium_rows{.threads = 128, .items = 32},
                .block_rows{.threads = 256, .items = 32},
                .long_rows{.threads = 128, .items = 32, .registers = 64},
                .split_rows{.threads = 128, .items = 64, .registers = 96},
                .short_columns{.threads = 256, .items = 8},
                .long_columns{.threads = 128, .items = 32, .abreast = 128}};
    }
    const auto in_bytes = [=](std::size_t bytes) { return static_cast<int>(bytes / element_size); };
    return {.strided{.threads = 256, .items = in_bytes(128)},
            .short_rows{.threads = 128, .items = in_bytes(32)},
            .medium_rows{.threads = 256, .items = 8},
            .block_rows{.threads = 128, .items = in_bytes(128)},
            .long_rows{.threads = 128, .items = in_bytes(128)},
            .split_rows{.threads = 256, .items = in_bytes(128)},
            .short_columns{.threads = 256, .items = 4},
            .long_columns{.threads = 256, .items = in_bytes(128), .abreast = 64}};
}

// A gradient keeps three values for each item, so its runs are shorter.
constexpr ScanTunings gradient_tunings(std::size_t element_size) {
    const int run = element_size == 8 ? 8 : 16;
    ScanTunings tunings{.strided{.threads = 256, .items = run},
                        .short_rows{.threads = 128, .items = 8},
                        .medium_rows{.threads = 128, .items = run},
                        .block_rows{.threads = 512, .items = run},
                        .long_rows{.threads = 128, .items = run},
                        .split_rows{.threads = 256, .items = run},
                        .short_columns{.threads = 256, .items = 4},
                        .long_columns{.threads = 256, .items = run, .abreast = 64}};
    if (element_size < 8) {
        tunings.block_rows.registers = 64;
        tunings.long_rows.registers = tunings.split_rows.registers = 80;
    }
    if (element_size == 2) {
        tunings.short_rows = {.threads = 128, .items = 16, .registers = 64};
        tunings.medium_rows = {.threads = 256, .items = 16, .registers = 64};
        tunings.block_rows.abreast = 8;
        tunings.short_columns.items = 8;
    }
    return tunings;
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

// A sum or a product leaves memory to set the pace in any dtype, so 2-byte runs are shorter. A walk
// is as fast as the largest whole tile, and there is no `block_rows`.
constexpr ScanTunings light_tunings(std::size_t element_size) {
    ScanTunings tunings = one_way_tunings(element_size);
    if (element_size == 2) {
        tunings.short_rows = {.threads = 64, .items = 16};
        tunings.medium_rows = {.threads = 256, .items = 16, .registers = 40};
        tunings.long_rows = {.threads = 128, .items = 16};
        tunings.split_rows = {.threads = 256, .items = 64};
        tunings.strided.registers = 80;
    }
    if (element_size == 4) tunings.split_rows.registers = 64;
    return tunings;
}

template <class T, class Functor>
    requires ScanProgram<T, Functor>::is_light
struct InstanceList<Scan<T, Functor>> {
    using P = ScanProgram<T, Functor>;
    static constexpr ScanTunings tuned = light_tunings(sizeof(T));
    static constexpr std::array all{
        scan_instance<P, SplitKernel, ColumnTile, tuned.strided>("strided"),
        scan_instance<P, WholeKernel, PackedTile, tuned.short_rows>("short_rows"),
        scan_instance<P, WholeKernel, RowTile, tuned.medium_rows>("medium_rows"),
        scan_instance<P, WalkKernel, RowTile, tuned.long_rows>("long_rows"),
        scan_instance<P, SplitKernel, RowTile, tuned.split_rows>("split_rows"),
        scan_instance<P, WholeKernel, ColumnTile, tuned.short_columns>("short_columns"),
        scan_instance<P, WalkKernel, ColumnTile, tuned.long_columns>("long_columns"),
    };
};

template <class T, class Functor>
struct InstanceList<Scan<T, Functor>>
    : ScanInstances<ScanProgram<T, Functor>, one_way_tunings(sizeof(T))> {};

// The 8-byte indices are most of the traffic, so they set the length of a run.
template <class T, class Functor>
struct InstanceList<ScanWithIndex<T, Functor>> {
    using P = IndexedScanProgram<T, Functor>;
    static constexpr int run = sizeof(T) == 2 ? 8 : 4;
    static constexpr std::array all{
        scan_instance<P, SplitKernel, ColumnTile, ScanTuning{256, 16}>("strided"),
        scan_instance<P, WholeKernel, PackedTile, ScanTuning{256, run}>("short_rows"),
        scan_instance<P, SplitKernel, RowTile, ScanTuning{128, 16}>("split_rows"),
        scan_instance<P, WholeKernel, ColumnTile, ScanTuning{256, 4}>("short_columns"),
        scan_instance<P, WalkKernel, ColumnTile, ScanTuning{256, 8, 64}>("long_columns"),
    };
};

template <class T>
struct InstanceList<LogCumSumExpBackward<T>>
    : ScanInstances<LogCumSumExpGradient<T>, gradient_tunings(sizeof(T))> {};

// Lines of odd length, which would leave each wave of a row tile with part of a vector.
template <class T>
    requires is_float16<T>
struct InstanceList<LogCumSumExpBackward<T>> {
    using P = LogCumSumExpGradient<T>;
    static constexpr ScanTuning packed_rows{.threads = 256, .items = 16, .registers = 64};
    static constexpr auto all =
        with_instances(ScanInstances<P, gradient_tunings(sizeof(T))>::all,
                       scan_instance<P, WholeKernel, PackedTile, packed_rows>("packed_rows"));
};

// A recurrence is light, and loads several operands for each step. Its gradient likes the same, but
// needs more registers.
constexpr ScanTunings recurrence_tunings(std::size_t element_size, bool is_gradient) {
    const int along = static_cast<int>(32 / element_size);
    const int across = element_size == 8 ? 8 : 16;
    ScanTunings tunings{.strided{.threads = 256, .items = across},
                        .short_rows{.threads = 128, .items = 8},
                        .long_rows{.threads = element_size == 2 ? 128 : 256, .items = along},
                        .split_rows{.threads = 256, .items = along},
                        .short_columns{.threads = 256, .items = 4},
                        .long_columns{.threads = 256, .items = across, .abreast = 64}};
    if (element_size == 2) tunings.short_rows = {.threads = 64, .items = 16};
    if (element_size < 8) {
        tunings.strided.registers = is_gradient ? 80 : 64;
        if (!is_gradient) tunings.split_rows.registers = element_size == 2 ? 64 : 48;
    }
    return tunings;
}

template <class P, ScanTunings Tuned>
struct RecurrenceInstances {
    static constexpr std::array all{
        scan_instance<P, SplitKernel, ColumnTile, Tuned.strided>("strided"),
        scan_instance<P, WholeKernel, PackedTile, Tuned.short_rows>("short_rows"),
        scan_instance<P, WalkKernel, RowTile, Tuned.long_rows>("long_rows"),
        scan_instance<P, SplitKernel, RowTile, Tuned.split_rows>("split_rows"),
        scan_instance<P, WholeKernel, ColumnTile, Tuned.short_columns>("short_columns"),
        scan_instance<P, WalkKernel, ColumnTile, Tuned.long_columns>("long_columns"),
    };
};

template <class T>
struct InstanceList<LinearRecurrence<T>>
    : RecurrenceInstances<RecurrenceProgram<T>, recurrence_tunings(sizeof(T), false)> {};

template <class T>
struct InstanceList<LinearRecurrenceBackward<T>>
    : RecurrenceInstances<RecurrenceGradient<T>, recurrence_tunings(sizeof(T), true)> {};

}  // namespace ops::detail
