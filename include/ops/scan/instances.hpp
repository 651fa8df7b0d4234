// The instance list of every scan.
#pragma once

#include <array>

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

template <class P>
struct ScanInstances {
    static constexpr int size = sizeof(typename P::Element);
    static constexpr int run = 32 / size;
    static constexpr int long_run = size == 8 ? 8 : 16;

    static constexpr std::array all{
        scan_instance<P, SplitKernel, ColumnTile, ScanTuning{256, long_run}>("strided"),
        scan_instance<P, WholeKernel, PackedTile, ScanTuning{128, run}>("short_rows"),
        scan_instance<P, WholeKernel, RowTile, ScanTuning{128, run}>("medium_rows"),
        scan_instance<P, WalkKernel, RowTile, ScanTuning{256, run}>("long_rows"),
        scan_instance<P, SplitKernel, RowTile, ScanTuning{256, long_run}>("split_rows"),
        scan_instance<P, WholeKernel, ColumnTile, ScanTuning{256, 4}>("short_columns"),
        scan_instance<P, WalkKernel, ColumnTile, ScanTuning{128, long_run}>("long_columns"),
    };
};

template <class T, class Functor>
struct InstanceList<Scan<T, Functor>> : ScanInstances<ScanProgram<T, Functor>> {};

template <class T>
struct InstanceList<LogCumSumExpBackward<T>> : ScanInstances<LogCumSumExpGradient<T>> {};

}  // namespace ops::detail
