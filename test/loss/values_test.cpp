// Results that the plain formula gets wrong, in every instance.
#include <cmath>
#include <cstddef>
#include <string>
#include <utility>

#include "profiler/dtypes.hpp"
#include "test/support/loss_trial.hpp"

namespace ops::test {
namespace {

using enum LossReduction;

const std::string forward_name = "multilabel_soft_margin_loss";
const std::string backward_name = forward_name + "_backward";

/// `want` has four digits.
void expect_values(const LossTrial& trial, const Values& want) {
    if (!is_built(trial.call.dtype)) return;
    for (const auto& [instance, got] : check_instances(trial)) {
        ASSERT_EQ(got.size(), want.size());
        for (std::size_t i = 0; i < want.size(); ++i) {
            EXPECT_TRUE(
                got[i] == want[i] || (std::isnan(got[i]) && std::isnan(want[i])) ||
                (std::isfinite(want[i]) && std::abs(got[i] - want[i]) < 3e-4 * std::abs(want[i])))
                << trial.call.name << " " << instance << " [" << i << "] = " << got[i];
        }
    }
}

LossTrial of(const std::string& name, ops_dtype dtype, const std::vector<std::int64_t>& shape,
             LossReduction reduction, const Values& x = {}, const Values& target = {}) {
    LossTrial made{{.name = name, .shape = shape, .dtype = dtype, .loss = {reduction}}, x, target};
    made.dy = Values(x.size() + 1, 1);
    return made;
}

TEST(LossValues, LogitsOfAnySize) {
    const Values x{1e4, inf, -inf, inf, 20, -20, 0, nan, -inf};
    const Values target{0, 1, 0, 0, 1, 0, 0.25, 1, 0.5};
    for (const ops_dtype dtype : {OPS_F32, OPS_F64}) {
        expect_values(of(forward_name, dtype, {9, 1}, none, x, target),
                      {1e4, 0, 0, inf, 2.061e-9, 2.061e-9, 0.6931, nan, inf});
        expect_values(of(backward_name, dtype, {9, 1}, none, x, target),
                      {1, 0, 0, 1, -2.061e-9, 2.061e-9, 0.25, nan, -0.5});
    }
}

TEST(LossValues, EveryLogitUpToUnderflowKeepsItsDigits) {
    Values x;
    for (int i = -1400; i <= 1400; ++i) x.push_back(i / 16.1);
    for (const double target : {0.0, 1.0, 0.999}) {
        for (const std::string& name : {forward_name, backward_name}) {
            const auto outcomes = check_instances(
                of(name, OPS_F32, {std::ssize(x), 1}, none, x, Values(x.size(), target)));
            EXPECT_NE(outcomes.at("strided").back(), 0);
        }
    }
}

TEST(LossValues, ReductionsAndWeights) {
    const Values x{100, -200, 300, -400};
    const Values target{0, 1, 0, 1};
    for (const ops_dtype dtype : profiler::built_floats()) {
        expect_values(of(forward_name, dtype, {2, 2}, none, x, target), {150, 350});
        expect_values(of(forward_name, dtype, {2, 2}, sum, x, target), {500});
        expect_values(of(forward_name, dtype, {2, 2}, mean, x, target), {250});
        expect_values(of(forward_name, dtype, {4}, none, x, target), {250});
        expect_values(of(backward_name, dtype, {2, 2}, sum, x, target), {0.5, -0.5, 0.5, -0.5});
        expect_values(of(backward_name, dtype, {2, 2}, mean, x, target),
                      {0.25, -0.25, 0.25, -0.25});

        LossTrial weighted = of(forward_name, dtype, {2, 2}, none, x, target);
        weighted.weight = {2, 0};
        weighted.call.loss.weight = profiler::Weighting::classes;
        expect_values(weighted, {100, 300});
        weighted.call.loss.weight = profiler::Weighting::rows;
        expect_values(weighted, {300, 0});
    }
}

TEST(LossValues, AMeanOfFiniteTermsIsFinite) {
    for (const auto& [dtype, large] : {std::pair{OPS_F32, 5e37}, {OPS_F64, 1e308}}) {
        const Values x(8, large);
        expect_values(of(forward_name, dtype, {2, 4}, mean, x, Values(8, 0)), {large});
        expect_values(of(forward_name, dtype, {1, 8}, none, x, Values(8, 0)), {large});
    }
}

TEST(LossValues, AWeightOfZeroMasksItsTerm) {
    for (const ops_dtype dtype : profiler::built_floats()) {
        LossTrial masked =
            of(forward_name, dtype, {1, 4}, mean, {1, inf, nan, 100}, {nan, 0, 1, 0});
        masked.weight = {0, 0, 0, 2};
        masked.call.loss.weight = profiler::Weighting::classes;
        expect_values(masked, {50});
        masked.call.name = backward_name;
        expect_values(masked, {0, 0, 0, 0.5});
    }
}

TEST(LossValues, NoRowsOrNoClasses) {
    expect_values(of(forward_name, OPS_F32, {0, 3}, sum), {0});
    expect_values(of(forward_name, OPS_F32, {0, 0}, sum), {0});
    expect_values(of(forward_name, OPS_F32, {0, 3}, mean), {nan});
    expect_values(of(forward_name, OPS_F32, {2, 0}, none), {nan, nan});
    expect_values(of(forward_name, OPS_F32, {2, 0}, sum), {nan});
    expect_values(of(forward_name, OPS_F32, {2, 0}, mean), {nan});
}

TEST(LossValues, SixteenBitsAreSummedInF32) {
    const Values x(4096, 64);
    expect_values(of(forward_name, OPS_F16, {4096}, mean, x, Values(4096, 0)), {64});
    expect_values(of(forward_name, OPS_BF16, {4096}, mean, x, Values(4096, 0)), {64});
}

}  // namespace
}  // namespace ops::test
