#include "test/support/loss_trial.hpp"

#include <algorithm>
#include <deque>
#include <vector>

namespace ops::test {

Values random_labels(std::size_t count) {
    Values labels = random_values(count, 2, 1);
    for (double& label : labels) label = std::clamp(label + 0.5, 0.0, 1.0);
    return labels;
}

std::map<std::string, Values> check_instances(const LossTrial& trial) {
    const profiler::Case& call = trial.call;
    std::deque<GuardedTensor> inputs;
    std::vector<OutputTensor> views;
    const auto add = [&](const Dims& shape, const Placement& placement, const Values& given) {
        GuardedTensor& input = inputs.emplace_back(call.dtype, shape, placement);
        const auto seed = static_cast<std::uint32_t>(views.size());
        input.write(!given.empty() ? given
                    : seed == 1    ? random_labels(input.size())
                                   : random_values(input.size(), seed));
        views.push_back(input.view());
    };
    add(call.shape, trial.of_x, trial.x);
    add(call.shape, trial.of_target, trial.target);
    if (call.loss.is_weighted()) {
        add(trial.weight_shape.value_or(call.weight_shape()), trial.of_weight, trial.weight);
    }
    if (call.function().is_gradient()) add(call.result_shape(), trial.of_dy, trial.dy);
    return check_output(
        call, views, {trial.of_x, trial.of_target, trial.of_weight, trial.of_dy, trial.of_output});
}

}  // namespace ops::test
