// What only the case of a loss has.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "ops/loss/problem.hpp"

namespace ops::profiler {

/// What has a weight of its own.
enum class Weighting { none, classes, rows, elements };
inline constexpr std::array<std::string_view, 4> weighting_names{"none", "classes", "rows",
                                                                 "elements"};
inline constexpr std::array<std::string_view, 3> loss_reduction_names{"mean", "sum", "none"};

inline std::string_view name_of(LossReduction reduction) {
    return loss_reduction_names.at(static_cast<std::size_t>(reduction));
}

/// Its tensors are x, the target, the weight if any, dy in the gradient, and the output.
struct LossCase {
    LossReduction reduction = LossReduction::mean;
    Weighting weight = Weighting::none;

    bool is_weighted() const { return weight != Weighting::none; }
};

}  // namespace ops::profiler
