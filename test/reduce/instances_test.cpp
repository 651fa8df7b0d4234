// Every instance of every reduction, on chosen and on random problems.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "ops/reduce.hpp"
#include "profiler/dtypes.hpp"
#include "test/support/fold_trial.hpp"

namespace ops::test {
namespace {

using profiler::Binding;

class EveryReduction : public testing::TestWithParam<Binding> {
  protected:
    static FoldTrial trial(const Dims& shape, const Dims& dims, const Placement& x = {}) {
        FoldTrial made{case_of(GetParam(), shape), x};
        made.call.reduce.dims = dims;
        return made;
    }
};

TEST_P(EveryReduction, OnShapesThatReachEveryInstance) {
    const std::vector<std::pair<Dims, Dims>> problems{
        {{1300, 7}, {1}},   {{70, 1}, {1}},        {{40, 100}, {1}},      {{300, 30}, {1}},
        {{9, 1024}, {1}},   {{3, 4099}, {1}},      {{70'001}, {}},        {{5, 528}, {0}},
        {{2100, 32}, {0}},  {{701, 3}, {0}},       {{4000, 7}, {0}},      {{520, 21}, {0}},
        {{3, 90, 48}, {1}}, {{20, 3, 64}, {0, 2}}, {{4, 5, 6, 7}, {3, 1}}};
    std::map<std::string, int> taken;
    for (const auto& [shape, dims] : problems) {
        for (const auto& [name, outcome] : check_instances(trial(shape, dims))) ++taken[name];
    }
    for (const auto& instance : GetParam().instances()) {
        EXPECT_GE(taken[instance->GetTypeString()], 3) << instance->GetTypeString();
    }
}

TEST_P(EveryReduction, OffAlignment) {
    check_instances(trial({500, 9}, {1}, {.misalign = 3, .guard = 0}));
    check_instances(trial({2, 2048}, {1}, {.misalign = 1, .guard = 0}));
    check_instances(trial({200, 32}, {0}, {.misalign = 1, .guard = 0}));
    check_instances(trial({640, 5}, {0}, {.misalign = 1, .guard = 0}));
    check_instances(trial({6, 2, 64}, {0, 2}, {.misalign = 1, .guard = 0}));
}

TEST_P(EveryReduction, InSheaves) {
    const std::vector<std::pair<Dims, Dims>> problems{
        {{2, 1031}, {0}},        // more than a block of short lines
        {{1100, 5}, {0}},        // a sheaf that spans parts of two lengths
        {{70, 19, 3}, {1}},      // few lines together
        {{90, 11, 3}, {0, 2}},   // few steps between the lines
        {{3, 300, 2, 3}, {1}}};  // both cut and in several dims
    for (const auto& [shape, dims] : problems) {
        EXPECT_TRUE(check_instances(trial(shape, dims)).contains("odd_columns")) << shape;
    }
}

// Line i holds the special value at step 3i and at the end.
TEST_P(EveryReduction, WithInfinitiesAndNan) {
    if (profiler::is_integer(GetParam().dtype)) GTEST_SKIP() << "integers have none";
    const Values specials{NAN, inf, -inf, 0};
    for (const std::size_t length : {15U, 4100U}) {
        for (const bool across : {false, true}) {
            FoldTrial made = trial({8, length}, {1}, {across ? Dims{1, 8} : Dims{}});
            made.x_values.assign(8 * length, -1);
            for (std::size_t line = 0; line < 4; ++line) {
                made.x_values[line * length + 3 * line] = specials[line];
                made.x_values[line * length + length - 1] = specials[line];
                std::fill_n(&made.x_values[(4 + line) * length], length, specials[line]);
            }
            check_instances(made);
        }
    }
}

TEST_P(EveryReduction, OnRandomProblems) {
    const std::string name = testing::PrintToString(GetParam());
    Generator random(static_cast<std::uint32_t>(std::hash<std::string>{}(name)));
    for (int round = 0; round < 12 && !HasFailure(); ++round) {
        const Dims shape = random.lengths();
        FoldTrial made{case_of(GetParam(), shape, random.one_in(2)), random.placement(shape, true)};
        ReduceOptions& options = made.call.reduce;
        for (int dim = shape.size() - 1; dim >= 0; --dim) {
            if (random.one_in(2)) {
                options.dims.push_back(random.one_in(2) ? dim : dim - shape.size());
            }
        }
        if (random.one_in(3)) options.alpha = -3;
        if (random.one_in(3)) options.beta = 2;
        made.output = random.placement(made.call.output_shape(), false);
        check_instances(made);
    }
}

INSTANTIATE_TEST_SUITE_P(Reduce, EveryReduction,
                         testing::ValuesIn(folds_of(profiler::Family::reduce)),
                         testing::PrintToStringParamName());

TEST(Reduce, BitsAreTheSameOnEveryRun) {
    for (const Dims& dims : {Dims{0}, Dims{1}, Dims{}}) {
        const FoldTrial trial{{.name = "sum", .shape = {300, 400}, .reduce = {dims}}};
        const auto first = check_instances(trial);
        for (const auto& [name, outcome] : check_instances(trial)) {
            EXPECT_TRUE(name == "atomic" || outcome.values == first.at(name).values) << name;
        }
    }
}

TEST(Reduce, OnlySumsHaveAnAtomicInstance) {
    for (const Binding& binding : folds_of(profiler::Family::reduce)) {
        const bool adds =
            binding.name == "sum" || binding.name == "mean" || binding.name == "norm1";
        EXPECT_EQ(binding.instances().back()->GetTypeString() == "atomic", adds) << binding;
    }
}

TEST(Reduce, TheDefaultWorkspaceIsAtMostASixteenthOfTheInputAndAMebibyte) {
    const std::vector<std::int64_t> sizes{1, 2, 3, 17, 64, 129, 1000, 4097, 100'000, 1 << 22};
    for (const std::int64_t length : sizes) {
        for (const std::int64_t inner : sizes) {
            for (const std::int64_t outer : {1, 100}) {
                if (outer * length * inner > std::int64_t{1} << 37) continue;
                const TensorView<float> x{nullptr, {outer, length, inner}};
                const auto [status, bytes] = argmax_workspace_size(
                    x, TensorView<std::int64_t>{nullptr, {outer, inner}}, {{1}});
                EXPECT_TRUE(status.ok()) << status.message();
                EXPECT_LE(bytes, outer * length * inner / 4 + (1 << 20)) << x.lengths;
            }
        }
    }
}

}  // namespace
}  // namespace ops::test
