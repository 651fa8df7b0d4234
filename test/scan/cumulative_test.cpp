// cumsum, cumprod, cummax and cummin.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "ops/scan.hpp"
#include "test/support/fold_trial.hpp"

namespace ops::test {
namespace {

using EveryScan = testing::TestWithParam<profiler::Binding>;

TEST_P(EveryScan, OnShapesThatReachEveryInstance) {
    const std::vector<std::pair<Dims, int>> problems{{{700, 7}, 1},  {{9, 101}, 1}, {{3, 1000}, 1},
                                                     {{2, 3001}, 1}, {{40'001}, 0}, {{5, 200}, 0},
                                                     {{600, 40}, 0}};
    std::map<std::string, int> taken;
    for (const auto& [shape, dim] : problems) {
        FoldTrial trial{case_of(GetParam(), shape)};
        for (const bool reverse : {false, true}) {
            trial.call.scan = {dim, reverse && !trial.call.function().indexed, reverse};
            for (const auto& [name, outcome] : check_instances(trial)) ++taken[name];
        }
    }
    for (const auto& instance : GetParam().instances()) {
        EXPECT_GE(taken[instance->GetTypeString()], 2) << instance->GetTypeString();
    }
}

TEST_P(EveryScan, OnRandomProblems) {
    const std::string name = testing::PrintToString(GetParam());
    Generator random(static_cast<std::uint32_t>(std::hash<std::string>{}(name)));
    for (int round = 0; round < 15 && !HasFailure(); ++round) {
        const Dims shape = random.lengths();
        FoldTrial trial{case_of(GetParam(), shape)};
        const int rank = std::max(shape.size(), 1);
        trial.call.scan = {random.below(2 * rank) - rank,
                           random.one_in(2) && !trial.call.function().indexed, random.one_in(2)};
        trial.output = random.placement(shape, false);
        trial.x = random.one_in(2) ? trial.output : random.placement(shape, true);
        check_instances(trial);
    }
}

INSTANTIATE_TEST_SUITE_P(Scan, EveryScan, testing::ValuesIn(folds_of(profiler::Family::scan)),
                         testing::PrintToStringParamName());

FoldOutcome scanned(const std::string& name, const Values& x, const ScanOptions& options = {},
                    ops_dtype dtype = OPS_F32) {
    return check_default(
        {.call = {.name = name, .shape = {std::ssize(x)}, .scan = options, .dtype = dtype},
         .x_values = x});
}

TEST(Cumulative, EachOneCallFunction) {
    using Floats = std::vector<float>;
    const DeviceBuffer<float> input(Floats{1, 3, 3, -2, 3});
    const DeviceBuffer<float> output(5);
    const DeviceBuffer<std::int64_t> indices(5);
    const TensorView x{input.data(), {5}};
    const TensorView y{output.data(), {5}};
    throw_on_error(cumsum(x, y));
    EXPECT_EQ(output.to_host(), (Floats{1, 4, 7, 5, 8}));
    throw_on_error(cumprod(x, y, {.exclusive = true}));
    EXPECT_EQ(output.to_host(), (Floats{1, 1, 3, 9, -18}));
    throw_on_error(cummax(x, y, TensorView{indices.data(), {5}}));
    EXPECT_EQ(output.to_host(), (Floats{1, 3, 3, 3, 3}));
    EXPECT_EQ(indices.to_host(), (std::vector<std::int64_t>{0, 1, 2, 2, 4}));
    throw_on_error(cummin(x, x, TensorView{indices.data(), {5}}, {.reverse = true}));
    EXPECT_EQ(input.to_host(), (Floats{-2, -2, -2, -2, 3}));
    EXPECT_EQ(indices.to_host(), (std::vector<std::int64_t>{3, 3, 3, 3, 4}));

    const Status status = cummax(x, y, TensorView{indices.data(), {5}}, {.exclusive = true});
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "exclusive", status.message());
}

TEST(Cumulative, TheLastNanOrTieHasTheIndex) {
    EXPECT_EQ(scanned("cummax", {1, nan, 5, nan, 7}).indices, (Values{0, 1, 1, 3, 3}));
    EXPECT_EQ(scanned("cummax", {-inf, -inf, -inf}).indices, (Values{0, 1, 2}));
    EXPECT_EQ(scanned("cummin", {2, 2, 2}, {.reverse = true}).indices, (Values{0, 1, 2}));
}

TEST(Cumulative, TiesAndNanCrossTiles) {
    Values x(30'000, -inf);
    x[9'000] = x[17'000] = 1;
    x[20'000] = x[26'000] = nan;
    for (const bool reverse : {false, true}) {
        check_instances({.call = {"cummax", {30'000}, {.reverse = reverse}}, .x_values = x});
    }
}

TEST(Cumulative, AnExclusiveScanDoesNotUndoItsOwnStep) {
    EXPECT_EQ(scanned("cumsum", {1, inf, 2}, {.exclusive = true}).values, (Values{0, 1, inf}));
    EXPECT_EQ(scanned("cumprod", {2, 0, 3}, {.exclusive = true}).values, (Values{1, 2, 0}));
}

TEST(Cumulative, IntegersWrap) {
    if (!is_built(OPS_I32)) GTEST_SKIP() << "needs i32";
    EXPECT_EQ(scanned("cumsum", {INT32_MAX, 1}, {}, OPS_I32).values,
              (Values{INT32_MAX, INT32_MIN}));
    EXPECT_EQ(scanned("cumprod", {1 << 16, 1 << 16}, {}, OPS_I32).values, (Values{1 << 16, 0}));
}

TEST(Cumulative, ALongSumDoesNotDrift) {
    constexpr std::int64_t length = 1 << (backend == Backend::host ? 20 : 24);
    check_instances({.call = {"cumsum", {length}}, .x_values = Values(length, 0.1)});
    check_instances(
        {.call = {"cumsum", {length / 16, 16}, {.dim = 0}}, .x_values = Values(length, 0.1)});
}

}  // namespace
}  // namespace ops::test
