#pragma once

#include <string_view>

#include "ops/core/schema.hpp"
#include "ops/core/status.hpp"

namespace ops {

// g++ 12 takes these enumerators to shadow `ops::mean` and `ops::sum`.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
/// What becomes of the losses of the rows: their mean, their sum, or an output for each.
enum class LossReduction { mean, sum, none };
#pragma GCC diagnostic pop

namespace detail {

inline Status check_loss_reduction(LossReduction reduction) {
    const auto number = static_cast<int>(reduction);
    if (number >= 0 && number <= static_cast<int>(LossReduction::none)) return {};
    return invalid("reduction is ", number, ", which is not mean, sum or none");
}

}  // namespace detail

namespace schema {

inline constexpr std::string_view loss_reductions[] = {"mean", "sum", "none"};

/// The member `reduction` of a loss's options.
template <auto Member>
constexpr Parameter reduction_of_losses() {
    return option<Member>("reduction")
        .among({"LossReduction", "OPS_LOSS_", loss_reductions})
        .with_flag("reduction", "What becomes of the losses (default: mean)")
        .in_key(Key::always);
}

}  // namespace schema
}  // namespace ops
