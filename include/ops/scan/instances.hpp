// The instance list of every scan. The tunings for 2- and 4-byte elements are measured on an H100.
#pragma once

#include <array>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "ops/scan/amd_tunings.hpp"
#include "ops/scan/cumprod_gradient.hpp"
#include "ops/scan/device_scan.hpp"
#include "ops/scan/extreme_gradient.hpp"
#include "ops/scan/gate_sum.hpp"
#include "ops/scan/indexed_program.hpp"
#include "ops/scan/invariant.hpp"
#include "ops/scan/kernel/block_per_row.hpp"
#include "ops/scan/kernel/chained.hpp"
#include "ops/scan/kernel/single_tile.hpp"
#include "ops/scan/logcumsumexp_gradient.hpp"
#include "ops/scan/recurrence.hpp"
#include "ops/scan/segmented_tunings.hpp"
#include "ops/scan/strategy.hpp"

namespace ops::detail {

template <class P, ScanTunings Tuned, ScanTunings ForOffsets>
struct UsualScanInstances {
    static constexpr auto all = with_instances(std::tuple_cat(
        scan_instance<P, ChainedScanKernel, ColumnTile, Tuned.strided, ForOffsets.strided>(
            "strided"),
        scan_instance<P, SingleTileKernel, PackedTile, Tuned.short_rows>("short_rows"),
        scan_instance<P, SingleTileKernel, RowTile, Tuned.medium_rows, ForOffsets.medium_rows>(
            "medium_rows"),
        scan_instance<P, SingleTileKernel, RowTile, Tuned.block_rows, ForOffsets.block_rows>(
            "block_rows"),
        scan_instance<P, BlockPerRowKernel, RowTile, Tuned.long_rows, ForOffsets.long_rows>(
            "long_rows"),
        scan_instance<P, ChainedScanKernel, RowTile, Tuned.split_rows, ForOffsets.split_rows>(
            "split_rows"),
        scan_instance<P, SingleTileKernel, ColumnTile, Tuned.short_columns>("short_columns"),
        scan_instance<P, BlockPerRowKernel, ColumnTile, Tuned.long_columns,
                      ForOffsets.long_columns>("long_columns"),
        scan_instance<P, SingleTileKernel, PackedTile, Tuned.packed_rows>("packed_rows")));
};

template <class P, ScanTunings Tuned, ScanTunings ForOffsets>
struct AllScanInstances {
    static constexpr auto all =
        with_instances(UsualScanInstances<P, Tuned, ForOffsets>::all,
                       InvariantScan<P, Tuned, ForOffsets.split_rows>::instance);
};

/// An `Exact` program is invariant in every instance, and needs no other.
template <class P, ScanTunings Tuned, ScanTunings ForOffsets,
          bool Exact = std::is_integral_v<typename P::Element>>
struct ScanInstances : UsualScanInstances<P, for_backend<P>(Tuned), for_backend<P>(ForOffsets)> {};

template <class P, ScanTunings Tuned, ScanTunings ForOffsets>
struct ScanInstances<P, Tuned, ForOffsets, false>
    : AllScanInstances<P, for_backend<P>(Tuned), for_backend<P>(ForOffsets)> {};

// 2-byte elements are bound by instructions, and more items spread the cost of the block scan.
// Larger ones are bound by memory, and 32 bytes a thread move best. A chained scan wants large
// tiles, to have enough loads in flight while other blocks look back.
constexpr ScanTunings heavy_tunings(std::size_t element_size) {
    if (element_size == 2) {
        return {.strided{.threads = 256, .items = 32, .registers = 64},
                .short_rows{.threads = 128, .items = 32, .registers = 56},
                .medium_rows{.threads = 128, .items = 32},
                .block_rows{.threads = 256, .items = 32},
                .long_rows{.threads = 128, .items = 32, .registers = 64},
                .split_rows{.threads = 128, .items = 64, .registers = 96},
                .short_columns{.threads = 256, .items = 8},
                .long_columns{.threads = 128, .items = 32, .lines = 128}};
    }
    const auto in_bytes = [=](std::size_t bytes) { return static_cast<int>(bytes / element_size); };
    return {.strided{.threads = 256, .items = in_bytes(128)},
            .short_rows{.threads = 128, .items = in_bytes(32)},
            .medium_rows{.threads = 256, .items = 8},
            .block_rows{.threads = 128, .items = in_bytes(128)},
            .long_rows{.threads = 128, .items = in_bytes(128)},
            .split_rows{.threads = 256, .items = in_bytes(128)},
            .short_columns{.threads = 256, .items = 4},
            .long_columns{.threads = 256, .items = in_bytes(128), .lines = 64}};
}

// A plain sum is bound by memory in any dtype, so it takes fewer 2-byte items. `long_rows` is then
// as fast as the largest single tile, and there is no `block_rows`.
constexpr ScanTunings light_tunings(std::size_t element_size) {
    ScanTunings tunings = heavy_tunings(element_size);
    tunings.block_rows = {};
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

// Without offsets, the chained scans of a sum and of logcumsumexp keep 2-byte items in pairs, so
// they hold 128 bytes a thread in any dtype.
template <class P>
constexpr ScanTunings plain_tunings(ScanTunings tunings) {
    using M = typename P::PrefixOp;
    constexpr int items = static_cast<int>(128 / sizeof(typename P::Element));
    if (Monotone<M> || (is_log_add_exp<M> && items > 16)) {
        tunings.split_rows = {.threads = 256, .items = items, .registers = items > 16 ? 64 : 80};
        tunings.strided = {.threads = 256, .items = items, .registers = 80};
    }
    return tunings;
}

// The 8-byte indices are most of the traffic, so they set the items per thread.
constexpr ScanTunings indexed_tunings(std::size_t element_size) {
    return {.strided{.threads = 256, .items = 16},
            .short_rows{.threads = 256, .items = element_size == 2 ? 8 : 4},
            .split_rows{.threads = 128, .items = 16},
            .short_columns{.threads = 256, .items = 4},
            .long_columns{.threads = 256, .items = 8, .lines = 64}};
}

// A gradient keeps three values for each item, so it takes fewer.
constexpr ScanTunings gradient_tunings(std::size_t element_size) {
    const int items = element_size == 8 ? 8 : 16;
    ScanTunings tunings{.strided{.threads = 256, .items = items},
                        .short_rows{.threads = 128, .items = 8},
                        .medium_rows{.threads = 128, .items = items},
                        .block_rows{.threads = 512, .items = items},
                        .long_rows{.threads = 128, .items = items},
                        .split_rows{.threads = 256, .items = items},
                        .short_columns{.threads = 256, .items = 4},
                        .long_columns{.threads = 256, .items = items, .lines = 64}};
    if (element_size < 8) {
        tunings.block_rows.registers = 64;
        tunings.long_rows.registers = tunings.split_rows.registers = 80;
    }
    if (element_size == 2) {
        // A peel costs 5% here, so `short_rows` leaves lines of odd length to `packed_rows`.
        tunings.short_rows = {.threads = 128, .items = 16, .registers = 64, .may_peel = false};
        tunings.medium_rows = tunings.packed_rows = {.threads = 256, .items = 16, .registers = 64};
        tunings.block_rows.lines = 8;
        tunings.short_columns.items = 8;
    }
    tunings.medium_rows.carries = tunings.long_rows.carries = tunings.short_columns.carries = false;
    return tunings;
}

// In a long line it keeps two, and more items pay for their registers: a block scan and a look-back
// serve twice the steps.
constexpr ScanTunings long_gradient_tunings(std::size_t element_size) {
    ScanTunings tunings = gradient_tunings(element_size);
    if (element_size < 8) {
        tunings.strided = tunings.split_rows = {.threads = 256, .items = 32, .registers = 128};
        tunings.long_columns.registers = 128;
        if (element_size == 2) {
            tunings.long_rows.items = 32;
            tunings.long_rows.registers = 128;
        }
    }
    return tunings;
}

// The gradient of an extreme is bound by memory, so one size of single tile serves.
constexpr ScanTunings extreme_gradient_tunings(std::size_t element_size) {
    const int items = element_size == 8 ? 8 : 16;
    ScanTunings tunings{.strided{.threads = 256, .items = items},
                        .short_rows{.threads = 128, .items = 8},
                        .block_rows{.threads = 512, .items = items},
                        .long_rows{.threads = 128, .items = items},
                        .split_rows{.threads = 256, .items = items},
                        .short_columns{.threads = 256, .items = 4},
                        .long_columns{.threads = 256, .items = items, .lines = 64}};
    if (element_size < 8) tunings.strided.registers = 64;
    if (element_size == 2) {
        tunings.short_rows = {.threads = 128, .items = 16, .registers = 64};
        tunings.split_rows.registers = 64;
    }
    return tunings;
}

// The block scans of a product's gradient are so slow that more items pay for their registers.
constexpr ScanTunings product_gradient_tunings(std::size_t element_size) {
    ScanTunings tunings = extreme_gradient_tunings(element_size);
    if (element_size < 8) {
        tunings.block_rows = tunings.long_rows = {.threads = 128, .items = 32};
        tunings.strided = tunings.split_rows = {.threads = 256, .items = 32, .registers = 128};
    }
    return tunings;
}

// A recurrence has little arithmetic and several operands. Its gradient needs more registers.
constexpr ScanTunings recurrence_tunings(std::size_t element_size, bool is_gradient) {
    const int along = static_cast<int>(32 / element_size);
    const int across = element_size == 8 ? 8 : 16;
    ScanTunings tunings{.strided{.threads = 256, .items = across},
                        .short_rows{.threads = 128, .items = 8},
                        .long_rows{.threads = element_size == 2 ? 128 : 256, .items = along},
                        .split_rows{.threads = 256, .items = along},
                        .short_columns{.threads = 256, .items = 4},
                        .long_columns{.threads = 256, .items = across, .lines = 64}};
    if (element_size == 2) tunings.short_rows = {.threads = 64, .items = 16};
    if (element_size < 8) {
        tunings.strided.registers = is_gradient ? 80 : 64;
        if (!is_gradient) tunings.split_rows.registers = element_size == 2 ? 64 : 48;
    }
    return tunings;
}

// Without offsets, its look-back through columns is so slow that more items pay for their
// registers.
constexpr ScanTunings plain_recurrence_tunings(ScanTunings tunings, std::size_t element_size) {
    if (element_size < 8) {
        tunings.strided = {.threads = 256, .items = element_size == 2 ? 64 : 32, .registers = 128};
    }
    return tunings;
}

/// `Derive` gives the tunings for offsets, from the plain ones and the size of an element.
template <class P, ScanTunings Tuned, auto Derive, bool Exact = false>
struct DerivedInstances
    : ScanInstances<P, Tuned, Derive(Tuned, sizeof(typename P::Element)), Exact> {};

template <class P, ScanTunings Tuned = P::is_light ? light_tunings(sizeof(typename P::Element))
                                                   : heavy_tunings(sizeof(typename P::Element))>
struct FunctorInstances
    : ScanInstances<P, plain_tunings<P>(Tuned), segmented_functor_tunings<P>(Tuned)> {};

template <class T, class Functor>
struct InstanceList<Scan<T, Functor>> : FunctorInstances<ScanProgram<T, Functor>> {};

template <class T, class Functor>
struct InstanceList<ScanWithIndex<T, Functor>>
    : DerivedInstances<IndexedScanProgram<T, Functor>, indexed_tunings(sizeof(T)),
                       segmented_indexed_tunings, true> {};

template <class T>
struct InstanceList<ScanBackward<T, reduce::LogAddExp>>
    : ScanInstances<LogCumSumExpGradient<T>, long_gradient_tunings(sizeof(T)),
                    segmented_gradient_tunings(gradient_tunings(sizeof(T)), sizeof(T))> {};

template <class T>
struct InstanceList<ScanBackward<T, reduce::Mul>>
    : DerivedInstances<CumProdGradient<T>, product_gradient_tunings(sizeof(T)),
                       segmented_product_tunings> {};

template <class T, class Functor>
struct InstanceList<ScanBackward<T, Functor>>
    : DerivedInstances<ExtremeGradient<T>, extreme_gradient_tunings(sizeof(T)),
                       segmented_extreme_tunings> {};

/// Each instance runs the program for the dtypes of the call, and then any sum of the gate's
/// gradient.
template <template <class...> class Program, class T, bool Mixes>
class RecurrenceInstances {
    using Problem = typename Program<T, T>::Problem;
    static constexpr bool is_gradient = std::is_same_v<Problem, RecurrenceGradientProblem>;

    static constexpr ScanTunings base = recurrence_tunings(sizeof(T), is_gradient);
    static constexpr ScanTunings plain =
        is_gradient ? base : plain_recurrence_tunings(base, sizeof(T));

    template <class... Others>
    using With = ScanInstances<Program<T, Others...>, plain,
                               segmented_recurrence_tunings(base, sizeof(T), is_gradient)>;

    static const Instance<Problem>& scan(std::size_t index,
                                         [[maybe_unused]] const Problem& problem) {
        if constexpr (Mixes && std::is_same_v<T, float>) {
            if (problem.of_b == OPS_F16) return With<half>::all[index];
            if (problem.of_b == OPS_BF16) return With<bfloat16>::all[index];
        }
        if constexpr (is_gradient && is_float16<T>) {
            if (problem.stores_terms()) return With<T, float>::all[index];
        }
        return With<T>::all[index];
    }

    template <std::size_t Index>
    static Estimate estimate(const Problem& problem) {
        const Instance<Problem>& own = scan(Index, problem);
        if constexpr (is_gradient) {
            if (problem.gate_sum) return ScanThenGateSum<T, Mixes>::estimate(own, problem);
        }
        return own.estimate(problem);
    }

    template <std::size_t Index>
    static RuntimeError run(const Problem& problem, void* workspace, Stream stream) {
        const Instance<Problem>& own = scan(Index, problem);
        if constexpr (is_gradient) {
            if (problem.gate_sum) {
                return ScanThenGateSum<T, Mixes>::run(own, problem, workspace, stream);
            }
        }
        return own.run(problem, workspace, stream);
    }

    template <std::size_t... Index>
    static constexpr auto list(std::index_sequence<Index...> /*indices*/) {
        return std::array{Instance<Problem>{With<T>::all[Index].name, &estimate<Index>, &run<Index>,
                                            true, With<T>::all[Index].invariant}...};
    }

  public:
    static constexpr auto all = list(std::make_index_sequence<With<T>::all.size()>{});
};

template <class T, bool Mixes>
struct InstanceList<LinearRecurrence<T, Mixes>> : RecurrenceInstances<RecurrenceProgram, T, Mixes> {
};

template <class T, bool Mixes>
struct InstanceList<LinearRecurrenceBackward<T, Mixes>>
    : RecurrenceInstances<RecurrenceGradient, T, Mixes> {};

}  // namespace ops::detail
