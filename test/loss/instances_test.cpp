// Every instance of both passes of the loss, on chosen and on random problems.
#include <cstdint>
#include <map>
#include <string>

#include "test/support/loss_trial.hpp"

namespace ops::test {
namespace {

using enum LossReduction;
using profiler::Weighting;

class EveryLossPass : public testing::TestWithParam<profiler::Binding> {
  protected:
    static LossTrial trial(const Dims& shape, LossReduction reduction,
                           Weighting weight = Weighting::none) {
        LossTrial made{case_of(GetParam(), shape)};
        made.call.loss = {reduction, weight};
        return made;
    }
};

TEST_P(EveryLossPass, OnShapesThatReachEveryInstance) {
    std::map<std::string, int> taken;
    const auto check = [&](const LossTrial& made) {
        for (const auto& [name, outcome] : check_instances(made)) ++taken[name];
    };
    for (const Weighting weight : {Weighting::none, Weighting::classes, Weighting::rows}) {
        for (const Dims& shape : {Dims{301, 14}, Dims{2100, 1}, Dims{9, 256}, Dims{2, 9001}}) {
            check(trial(shape, none, weight));
        }
        check(trial({700, 19}, mean, weight));
        LossTrial transposed = trial({48, 70}, none, weight);
        transposed.of_x = transposed.of_target = {{1, 48}};
        check(transposed);
    }
    for (const auto& instance : GetParam().instances()) {
        EXPECT_GE(taken[instance->GetTypeString()], 3) << instance->GetTypeString();
    }
}

// Only with so many elements does a thread get more than one vector.
TEST_P(EveryLossPass, WithEnoughToFillTheTiles) {
    if (GetParam().dtype != OPS_F32 && backend == Backend::host) GTEST_SKIP() << "slow on a CPU";
    const int rows = backend == Backend::host ? 11'000 : 50'000;
    check_instances(trial({rows, 99}, none));
    if (!trial({1}, none).call.function().is_gradient()) {
        check_instances(trial({rows, 99}, none, Weighting::classes));
    }
}

TEST_P(EveryLossPass, WithEachTensorOffAlignment) {
    for (const auto shifted : {&LossTrial::of_x, &LossTrial::of_target, &LossTrial::of_weight,
                               &LossTrial::of_dy, &LossTrial::of_output}) {
        const bool weighs = shifted == &LossTrial::of_weight;
        LossTrial made = trial({33, 16}, none, weighs ? Weighting::elements : Weighting::none);
        made.*shifted = {.misalign = 1, .guard = 0};
        check_instances(made);
    }
}

TEST_P(EveryLossPass, WithNothingInSomeDim) {
    for (const LossReduction reduction : {mean, sum, none}) {
        for (const Dims& shape : {Dims{0, 5}, Dims{5, 0}, Dims{0, 0}, Dims{0}, Dims{2, 0, 3}}) {
            check_instances(trial(shape, reduction, Weighting::classes));
        }
    }
}

TEST_P(EveryLossPass, OnRandomProblems) {
    for (std::uint32_t seed = 0; seed < 40; ++seed) {
        Generator random(seed * 10 + GetParam().dtype);
        Dims shape = random.lengths(3000);
        if (shape.size() == 0) shape = {1 + random.below(40)};
        LossTrial made = trial(shape,
                               random.one_in(2)   ? none
                               : random.one_in(2) ? sum
                                                  : mean,
                               random.one_in(3) ? Weighting::none : Weighting::elements);
        Dims weights;
        for (int dim = random.below(shape.size() + 1); dim < shape.size(); ++dim) {
            weights.push_back(random.one_in(3) ? 1 : shape[dim]);
        }
        made.weight_shape = weights;
        made.of_x = random.placement(shape, true);
        made.of_target = random.one_in(2) ? made.of_x : random.placement(shape, true);
        made.of_weight = random.placement(weights, true);
        made.of_dy = random.placement(made.call.result_shape(), true);
        made.of_output = random.placement(made.call.output_shape(), false);
        check_instances(made);
    }
}

// The host backend runs each launch in another order.
TEST_P(EveryLossPass, GivesTheSameBitsEachRun) {
    const LossTrial total = trial({900, 23}, sum);
    EXPECT_EQ(check_instances(total), check_instances(total));
}

INSTANTIATE_TEST_SUITE_P(Loss, EveryLossPass, testing::ValuesIn(folds_of(profiler::Family::loss)),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace ops::test
