// Runs the loss through its device op, and holds it against the reference.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "test/support/fold_trial.hpp"

namespace ops::test {

struct LossTrial {
    profiler::Case call;                   // its strides are not used
    Values x{}, target{}, weight{}, dy{};  // if empty: random
    std::optional<Dims> weight_shape{};    // if not the call's
    Placement of_x{}, of_target{}, of_weight{}, of_dy{}, of_output{};
};

/// Random labels: a third 0, a third 1 and the rest between.
Values random_labels(std::size_t count);

/// `check_output` on the trial's tensors.
std::map<std::string, Values> check_instances(const LossTrial& trial);

}  // namespace ops::test
