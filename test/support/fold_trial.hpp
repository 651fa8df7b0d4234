// Runs a reduction or a plain scan through its device op, and holds it against the reference.
#pragma once

#include <cstdint>
#include <map>
#include <ostream>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "profiler/binding.hpp"
#include "test/support/generator.hpp"

namespace ops::profiler {

std::ostream& operator<<(std::ostream& out, const Binding& binding);

}  // namespace ops::profiler

namespace ops::test {

/// Every function and dtype of a family in this build, but for those with trials of their own:
/// logcumsumexp, the recurrence, the softmax and the gathered sum.
std::vector<profiler::Binding> folds_of(profiler::Family family);

/// A call with the binding's function and dtypes. Its output has the dtype of the accumulator if
/// `wide`, or if that is the only one that leads to this binding.
profiler::Case case_of(const profiler::Binding& binding, const Dims& shape, bool wide = false);

/// Random inputs for a call. Factors are odd integers, or floats so near ±1 that their product
/// stays in range.
Values draw_input(const profiler::Case& call, std::size_t count);

/// Runs an instance with a workspace of exactly the size asked for, and expects it to stay inside.
void invoke_with_dirty_workspace(const BaseOperator& instance, BaseArgument& argument);

/// What it takes to repeat a run.
std::string describe_run(const profiler::Case& call, const BaseOperator& instance,
                         const std::vector<Placement>& placements);

/// Runs every instance that takes a call with one output, atomic ones too. That output has the last
/// of the `placements`, and stands between the `inputs` and any tensors `after`. Expects that each
/// writes the reference's result and nothing else, and returns those results.
std::map<std::string, Values> check_output(const profiler::Case& call,
                                           const std::vector<OutputTensor>& inputs,
                                           const std::vector<Placement>& placements,
                                           const std::vector<OutputTensor>& after = {});

struct FoldTrial {
    profiler::Case call;  // its strides are not used
    Placement x{};
    Placement output{};
    Values x_values{};  // if empty: random, with ties
    bool admits_atomics = true;
};

struct FoldOutcome {
    Values values, indices;
};

/// Runs every instance that takes the problem, atomic ones too, with a dirty workspace of exactly
/// the size asked for. Expects that each writes the reference's result and nothing else.
std::map<std::string, FoldOutcome> check_instances(const FoldTrial& trial);

/// The same for the default pick alone.
FoldOutcome check_default(const FoldTrial& trial);

}  // namespace ops::test
