// The tunings of the row-wise programs. Those for 2- and 4-byte elements are measured on an H100.
// A change of `threads` or `vectors` changes the order of additions, and so the bits.
#pragma once

#include "ops/rowwise/strategy.hpp"

namespace ops::detail {

/// f64 takes more registers for its arithmetic, and has fewer to hold a row in.
template <class T>
constexpr RowTuning unless_f64(RowTuning tuning) {
    return sizeof(T) == 8 ? RowTuning{{256, 256, 4}, 4, 255} : tuning;
}

/// AMD's compiler would take 200 registers for 16 vectors.
template <class T>
inline constexpr RowTuning one_input_tuning =
    unless_f64<T>(sizeof(T) == 4 ? RowTuning{{512, 128, 4}, backend == Backend::hip ? 8 : 16, 128}
                                 : RowTuning{{384, 256, 4}, 8, 80});

template <class T>
inline constexpr RowTuning two_input_tuning = unless_f64<T>({{512, 128, 4}, 8, 128});

template <class T>
inline constexpr RowTuning logits_tuning = unless_f64<T>({{256, 128, 2}, 8, 64});

template <class T>
inline constexpr RowTuning logit_gradient_tuning = unless_f64<T>({{128, 128, 4}, 4, 64});

/// Targets and class weights take a register for each item.
template <class T>
inline constexpr RowTuning soft_target_tuning =
    unless_f64<T>({{256, 128, 4}, 4, sizeof(T) == 2 ? 128 : 80});

template <class T, bool IsCentred>
inline constexpr RowTuning norm_tuning =
    unless_f64<T>({{384, 64 * sizeof(T), IsCentred ? 2 : 4}, 8, 80});

/// Two column sums for each 16-bit item take four times the registers of x. A CU of AMD's holds
/// three blocks of 256 threads, if those have half as many such items. In f32 the sums of so many
/// blocks would take too large a workspace.
template <class T, bool IsCentred>
inline constexpr RowTuning norm_gradient_tuning =
    unless_f64<T>(sizeof(T) == 2 && backend == Backend::hip
                      ? RowTuning{{256, 256, 4}, IsCentred ? 2 : 4, 80}
                  : sizeof(T) == 2 && IsCentred ? RowTuning{{384, 128, 4}, 4, 168}
                                                : RowTuning{{512, 256, 4}, 4, 128});

}  // namespace ops::detail
