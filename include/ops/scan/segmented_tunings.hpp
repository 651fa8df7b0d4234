// The instances that take offsets, and their tunings, which are measured on an H100 for 2- and
// 4-byte elements. Head flags take registers, and more items spread the cost of finding them.
#pragma once

#include <cstddef>

#include "ops/scan/strategy.hpp"

namespace ops::detail {

/// The three that between them suit any layout, as the plain scan tunes them.
constexpr ScanTunings general_tunings(const ScanTunings& plain) {
    return {.strided = plain.strided,
            .split_rows = plain.split_rows,
            .long_columns = plain.long_columns};
}

/// The tunings that follow spend more registers than RDNA has.
constexpr bool is_tuned_for_offsets(std::size_t element_size) {
    return element_size < 8 && backend != Backend::hip;
}

/// Of a scan with a functor. The flags would take a large state past a block's shared memory.
template <class Program>
constexpr ScanTunings segmented_functor_tunings(const ScanTunings& plain) {
    constexpr std::size_t size = sizeof(typename Program::Element);
    constexpr std::size_t state = sizeof(typename Program::PrefixOp::State);
    ScanTunings tunings = general_tunings(plain);
    if (state > 24) tunings.split_rows.threads = 128;
    if (!is_tuned_for_offsets(size) || state > 8) return tunings;
    if (size == 4) {
        tunings.strided.registers = tunings.split_rows.registers = 80;
    } else if (Monotone<typename Program::PrefixOp>) {
        tunings.strided = tunings.split_rows = {.threads = 256, .items = 64, .registers = 128};
    } else {
        tunings.long_rows = {.threads = 128, .items = 32, .registers = Program::is_light ? 0 : 64};
        if (!Program::is_light) tunings.medium_rows = tunings.long_rows;
        tunings.split_rows = {.threads = 128, .items = 64, .registers = 96};
    }
    return tunings;
}

constexpr ScanTunings segmented_indexed_tunings(const ScanTunings& plain, std::size_t size) {
    ScanTunings tunings = general_tunings(plain);
    if (!is_tuned_for_offsets(size)) return tunings;
    tunings.strided.registers = tunings.long_columns.registers = 80;
    tunings.split_rows.registers = 96;
    return tunings;
}

constexpr ScanTunings segmented_gradient_tunings(const ScanTunings& plain, std::size_t size) {
    ScanTunings tunings = general_tunings(plain);
    tunings.long_columns.carries = false;
    if (!is_tuned_for_offsets(size)) return tunings;
    tunings.strided.registers = 80;
    tunings.long_columns.registers = 128;
    tunings.long_rows = plain.long_rows;
    if (size == 2) tunings.medium_rows = plain.medium_rows;
    return tunings;
}

constexpr ScanTunings segmented_extreme_tunings(const ScanTunings& plain, std::size_t size) {
    ScanTunings tunings = general_tunings(plain);
    if (!is_tuned_for_offsets(size)) return tunings;
    tunings.split_rows = {.threads = 128, .items = 32, .registers = size == 2 ? 96 : 128};
    tunings.long_columns.registers = 128;
    return tunings;
}

/// In f64 the states of 256 threads would not fit in shared memory.
constexpr ScanTunings segmented_product_tunings(const ScanTunings& plain, std::size_t size) {
    ScanTunings tunings = general_tunings(plain);
    if (size == 8) tunings.strided.threads = tunings.long_columns.threads = 128;
    if (!is_tuned_for_offsets(size)) return tunings;
    tunings.block_rows = plain.block_rows;
    tunings.long_columns.registers = 128;
    return tunings;
}

constexpr ScanTunings segmented_recurrence_tunings(const ScanTunings& plain, std::size_t size,
                                                   bool is_gradient) {
    ScanTunings tunings = general_tunings(plain);
    if (!is_tuned_for_offsets(size)) return tunings;
    if (size == 2) {
        const int registers = is_gradient ? 80 : 64;
        tunings.medium_rows = {.threads = 256, .items = 16, .registers = registers};
        tunings.long_rows = {.threads = 128, .items = 16, .registers = registers};
    } else if (is_gradient) {
        tunings.long_rows = plain.long_rows;
    }
    if (is_gradient) {
        tunings.strided =
            tunings.split_rows = {.threads = 256, .items = 16, .registers = size == 2 ? 80 : 128};
    } else {
        tunings.strided = tunings.split_rows = {.threads = 256, .items = 32, .registers = 128};
        if (size == 4) tunings.split_rows = {.threads = 256, .items = 16, .registers = 80};
    }
    return tunings;
}

}  // namespace ops::detail
