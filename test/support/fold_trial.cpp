#include "test/support/fold_trial.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iterator>

#include "profiler/dtypes.hpp"
#include "profiler/verify.hpp"

namespace ops::profiler {

std::ostream& operator<<(std::ostream& out, const Binding& binding) {
    return out << binding.name << "_" << dtype_name(binding.dtype) << "_in_"
               << dtype_name(binding.accumulator);
}

}  // namespace ops::profiler

namespace ops::test {
namespace {

using profiler::Case;

class Bench {
  public:
    explicit Bench(const FoldTrial& trial)
        : trial_(trial),
          call_(trial.call),
          x_(call_.dtype, call_.shape, trial.x),
          prior_(output(call_.output_dtype.value_or(call_.dtype))) {
        x_.write(trial.x_values.empty() ? draw_input(call_, x_.size()) : trial.x_values);
        if (call_.reduce.beta != 0) prior_.write(random_values(prior_.size(), 2));
    }

    std::map<std::string, FoldOutcome> run(bool default_only) const {
        const profiler::Binding& binding = profiler::binding_of(call_);
        std::map<std::string, FoldOutcome> outcomes;
        for (const auto& instance : binding.instances()) {
            GuardedTensor values = output(prior_.view().dtype);
            const GuardedTensor indices = output(OPS_I64);
            std::vector tensors{x_.view(), values.view()};
            if (call_.function().indexed) tensors.push_back(indices.view());
            const auto argument = binding.make_argument(tensors, call_);
            argument->allow_nondeterministic = trial_.admits_atomics && !default_only;
            if (default_only && !instance->IsDefaultPick(argument.get())) continue;
            const Status status = instance->CheckArgument(argument.get());
            if (status.code() == OPS_UNSUPPORTED) continue;

            SCOPED_TRACE(describe_run(call_, *instance, {trial_.x, trial_.output}));
            if (call_.reduce.beta != 0) values.write(prior_.read());
            invoke_with_dirty_workspace(*instance, *argument);
            EXPECT_TRUE(values.surroundings_intact() && indices.surroundings_intact());
            EXPECT_LE(profiler::largest_error(call_, tensors, &prior_.view()),
                      profiler::error_bound(call_));
            outcomes[instance->GetTypeString()] = {values.read(), indices.read()};
        }
        return outcomes;
    }

  private:
    GuardedTensor output(ops_dtype dtype) const {
        return {dtype, call_.output_shape(), trial_.output};
    }

    const FoldTrial& trial_;
    const Case& call_;
    GuardedTensor x_;
    GuardedTensor prior_;  // what the values hold before a call with a beta
};

}  // namespace

Values draw_input(const Case& call, std::size_t count) {
    const bool multiplies = fold_of(call.function()) == OPS_FOLD_PROD;
    const double spread = 1 / std::sqrt(static_cast<double>(count) + 16);
    Values values = random_values(count, 1, 1);
    for (double& value : values) {
        if (profiler::is_integer(call.dtype)) {
            value = multiplies ? 2 * std::round(3 * value) + 1 : std::round(15 * value);
        } else if (multiplies) {
            value = std::copysign(std::exp(spread * std::sin(99 * value)), value);
        } else if (call.function().indexed) {
            value = std::round(4 * value);
        }
    }
    return values;
}

void invoke_with_dirty_workspace(const BaseOperator& instance, BaseArgument& argument) {
    constexpr std::size_t guard = 64;
    const std::size_t bytes = instance.GetWorkSpaceSize(&argument);
    const DeviceBuffer<std::byte> workspace(std::vector(bytes + guard, std::byte{0xff}));
    instance.SetWorkSpacePointer(&argument, workspace.data(), bytes);
    instance.MakeInvokerPointer()->Run(&argument);
    const std::vector<std::byte> used = workspace.to_host();
    EXPECT_EQ(std::count(used.end() - guard, used.end(), std::byte{0xff}), guard);
}

std::string describe_run(const Case& call, const BaseOperator& instance,
                         const std::vector<Placement>& placements) {
    testing::Message text;
    text << profiler::command_line(call) << " --instance " << instance.GetTypeString();
    for (const Placement& each : placements) {
        text << ", strides " << each.strides << " + " << each.misalign;
    }
    return text.GetString();
}

std::map<std::string, Values> check_output(const Case& call,
                                           const std::vector<OutputTensor>& inputs,
                                           const std::vector<Placement>& placements,
                                           const std::vector<OutputTensor>& after) {
    const profiler::Binding& binding = profiler::binding_of(call);
    std::map<std::string, Values> outcomes;
    for (const auto& instance : binding.instances()) {
        const GuardedTensor output(call.dtype, call.output_shape(), placements.back());
        std::vector tensors = inputs;
        tensors.push_back(output.view());
        tensors.insert(tensors.end(), after.begin(), after.end());
        const auto argument = binding.make_argument(tensors, call);
        argument->allow_nondeterministic = true;
        if (instance->CheckArgument(argument.get()).code() == OPS_UNSUPPORTED) {
            EXPECT_FALSE(outcomes.empty()) << "instance 0 takes everything";
            continue;
        }

        SCOPED_TRACE(describe_run(call, *instance, placements));
        invoke_with_dirty_workspace(*instance, *argument);
        EXPECT_TRUE(output.surroundings_intact());
        EXPECT_LE(profiler::largest_error(call, tensors), profiler::error_bound(call));
        outcomes[instance->GetTypeString()] = output.read();
    }
    return outcomes;
}

std::vector<profiler::Binding> folds_of(profiler::Family family) {
    std::vector<profiler::Binding> found;
    std::ranges::copy_if(profiler::bindings(), std::back_inserter(found), [&](const auto& binding) {
        const Case call{std::string(binding.name)};
        const profiler::Function& function = call.function();
        return function.family == family && !binding.name.starts_with("logcumsumexp") &&
               !function.is_recurrence() && !function.is_softmax() && !function.is_gather() &&
               !function.is_plan() && !function.is_extreme_with_index();
    });
    return found;
}

Case case_of(const profiler::Binding& binding, const Dims& shape, bool wide) {
    Case call{.name = std::string(binding.name),
              .shape = {shape.begin(), shape.end()},
              .dtype = binding.dtype};
    if (wide || profiler::binding_of(call).accumulator != binding.accumulator) {
        call.output_dtype = binding.accumulator;
    }
    return call;
}

std::map<std::string, FoldOutcome> check_instances(const FoldTrial& trial) {
    auto outcomes = Bench(trial).run(false);
    EXPECT_TRUE(outcomes.contains("strided")) << "instance 0 takes everything";
    return outcomes;
}

FoldOutcome check_default(const FoldTrial& trial) {
    const auto outcomes = Bench(trial).run(true);
    EXPECT_EQ(outcomes.size(), 1U) << profiler::command_line(trial.call);
    return outcomes.empty() ? FoldOutcome{} : outcomes.begin()->second;
}

}  // namespace ops::test
