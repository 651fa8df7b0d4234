// Results that are known without the reference.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <string>
#include <vector>

#include "ops/reduce.hpp"
#include "profiler/dtypes.hpp"
#include "test/support/fold_trial.hpp"

namespace ops::test {
namespace {

FoldOutcome outcome_of(const std::string& name, const Values& x, ops_dtype dtype = OPS_F32) {
    return check_default(
        {.call = {.name = name, .shape = {std::ssize(x)}, .dtype = dtype}, .x_values = x});
}

double value_of(const std::string& name, const Values& x, ops_dtype dtype = OPS_F32) {
    return outcome_of(name, x, dtype).values.at(0);
}

double index_of(const std::string& name, const Values& x) {
    return outcome_of(name, x).indices.at(0);
}

TEST(ReduceValues, EachOneCallFunction) {
    const DeviceBuffer<float> input(std::vector<float>{3, -4, 1, 2, 2, -1});
    const DeviceBuffer<float> output(2);
    const TensorView x{input.data(), {2, 3}};
    const auto rows = [&](const auto& function) {
        throw_on_error(function(x, TensorView{output.data(), {2, 1}}, {.dims = {-1}}));
        return output.to_host();
    };
    using Floats = std::vector<float>;
    EXPECT_EQ(rows(sum), (Floats{0, 3}));
    EXPECT_EQ(rows(prod), (Floats{-12, -4}));
    EXPECT_EQ(rows(mean), (Floats{0, 1}));
    EXPECT_EQ(rows(amax), (Floats{3, 2}));
    EXPECT_EQ(rows(amin), (Floats{-4, -1}));
    EXPECT_EQ(rows(abs_max), (Floats{4, 2}));
    EXPECT_EQ(rows(norm1), (Floats{8, 5}));
    EXPECT_EQ(rows(norm2), (Floats{std::sqrt(26.0F), 3}));
    EXPECT_NEAR(rows(logsumexp)[1], std::log(2 * std::exp(2) + std::exp(-1)), 1e-6);

    const DeviceBuffer<std::int64_t> indices(2);
    const TensorView where{indices.data(), {2}};
    throw_on_error(argmax(x, where, {.dims = {1}}));
    EXPECT_EQ(indices.to_host(), (std::vector<std::int64_t>{0, 0}));
    throw_on_error(argmin(x, where, {.dims = {1}}));
    EXPECT_EQ(indices.to_host(), (std::vector<std::int64_t>{1, 2}));
    throw_on_error(reduce_with_index<reduce::Max>(x, TensorView{output.data(), {2}}, where, {{1}}));
    EXPECT_EQ(output.to_host(), (Floats{3, 2}));
}

TEST(ReduceValues, TheFirstNanOrTieHasTheIndex) {
    EXPECT_EQ(index_of("argmax", {1, nan, 5, nan}), 1);
    EXPECT_EQ(index_of("argmin", {1, nan, -5, nan}), 1);
    EXPECT_EQ(index_of("argmax", {1, 5, 5}), 1);
    EXPECT_EQ(index_of("argmax", {-1, -0.0, 0.0}), 1);
    EXPECT_EQ(index_of("argmax", {-inf, -inf}), 0);
    EXPECT_EQ(index_of("argmin", {inf, inf}), 0);
}

TEST(ReduceValues, AnIndexCountsInRowMajorOrderWhateverTheStrides) {
    Values x(std::size_t{200} * 300);
    x[5 * 300 + 250] = x[6 * 300 + 1] = 1;
    for (const Dims& strides : {Dims{300, 1}, Dims{1, 200}, Dims{-300, -1}, Dims{-1, 200}}) {
        for (const auto& [name, outcome] :
             check_instances({{"argmax", {200, 300}}, {strides}, {}, x})) {
            EXPECT_EQ(outcome.indices.at(0), 5 * 300 + 250) << name << strides;
        }
    }
}

TEST(ReduceValues, Infinities) {
    EXPECT_EQ(value_of("amax", {-inf}), -inf);
    EXPECT_EQ(value_of("amin", {inf}), inf);
    EXPECT_EQ(value_of("logsumexp", {-inf, -inf}), -inf);
    EXPECT_EQ(value_of("logsumexp", {inf, 1, inf}), inf);
    EXPECT_EQ(value_of("norm2", {1, -inf}), inf);
    EXPECT_TRUE(std::isnan(value_of("sum", {inf, -inf})));
    EXPECT_TRUE(std::isnan(value_of("norm2", {inf, nan})));
}

TEST(ReduceValues, NothingOverflowsOrUnderflowsOnTheWay) {
    EXPECT_NEAR(value_of("norm2", {1e20, 1, 1}), 1e20, 1e14);
    EXPECT_NEAR(value_of("norm2", {3e-30, 4e-30}), 5e-30, 5e-36);
    EXPECT_NEAR(value_of("norm2", {1.5e38, 2e38}), 2.5e38, 2.5e32);
    EXPECT_NEAR(value_of("logsumexp", {1000, 1000}), 1000 + std::numbers::ln2, 1e-4);
    EXPECT_NEAR(value_of("logsumexp", {-1000, -1000}), -1000 + std::numbers::ln2, 1e-4);
    if (is_built(OPS_F64)) {
        EXPECT_NEAR(value_of("norm2", {3e200, 4e200}, OPS_F64), 5e200, 5e186);
        EXPECT_NEAR(value_of("norm2", {3e-200, 4e-200}, OPS_F64), 5e-200, 5e-214);
    }
}

/// Reduces 16 copies of a line, as rows and as columns, with every deterministic instance.
void expect_everywhere(const std::string& name, const Values& line, double want, ops_dtype dtype) {
    if (!is_built(dtype)) return;
    FoldTrial trial{
        {.name = name, .shape = {16, std::ssize(line)}, .reduce = {{1}}, .dtype = dtype}};
    trial.admits_atomics = false;
    for (int i = 0; i < 16; ++i) {
        trial.x_values.insert(trial.x_values.end(), line.begin(), line.end());
    }
    for (const Dims& strides : {Dims{}, Dims{1, 16}}) {
        trial.x = {strides};
        for (const auto& [instance, outcome] : check_instances(trial)) {
            EXPECT_EQ(outcome.values, Values(16, want)) << name << " " << instance;
        }
    }
}

TEST(ReduceValues, NoPartialProductLeavesTheRange) {
    for (const std::size_t length : {60U, 5000U}) {
        Values counting(length);
        Values returning(length);
        for (std::size_t i = 0; i < length; ++i) {
            counting[i] = static_cast<double>(i);
            returning[i] = i < length / 2 ? 0x1p14 : 0x1p-14;
        }
        for (const ops_dtype dtype : profiler::built_floats()) {
            expect_everywhere("prod", counting, 0, dtype);
            expect_everywhere("prod", returning, 1, dtype);
        }
    }
    EXPECT_EQ(value_of("prod", {0x1p-149, 0x1p-149, 0x1p127, 0x1p127, 0x1p44}), 1);
    EXPECT_EQ(value_of("prod", {1e-30, 1e-30, inf}), inf);
    EXPECT_TRUE(std::isnan(value_of("prod", {0, 2, inf})));
}

TEST(ReduceValues, AMeanOfFiniteValuesIsFinite) {
    for (const std::size_t length : {3U, 5000U}) {
        expect_everywhere("mean", Values(length, 0x1p127), 0x1p127, OPS_F32);
        expect_everywhere("mean", Values(length, -0x1p127), -0x1p127, OPS_BF16);
        expect_everywhere("mean", Values(length, 0x1p1023), 0x1p1023, OPS_F64);
        expect_everywhere("mean", Values(length, 0x1p-140), 0x1p-140, OPS_F32);
    }
    EXPECT_EQ(value_of("mean", {1, inf}), inf);
}

TEST(ReduceValues, TheLargestMagnitudeSaturates) {
    expect_everywhere("abs_max", {5, -128}, 127, OPS_I8);
    expect_everywhere("abs_max", {5, INT32_MIN}, INT32_MAX, OPS_I32);
    expect_everywhere("abs_max", {5, -0x1p63}, 0x1p63, OPS_I64);  // as near as a double gets
}

TEST(ReduceValues, AnEmptyAxis) {
    EXPECT_EQ(value_of("sum", {}), 0);
    EXPECT_EQ(value_of("prod", {}), 1);
    EXPECT_EQ(value_of("norm1", {}), 0);
    EXPECT_EQ(value_of("norm2", {}), 0);
    EXPECT_EQ(value_of("logsumexp", {}), -inf);
    EXPECT_TRUE(std::isnan(value_of("mean", {})));
    for (const auto& [name, outcome] :
         check_instances({{.name = "sum", .shape = {3, 0, 16}, .reduce = {{1}}}})) {
        EXPECT_EQ(outcome.values, Values(48)) << name;
    }
}

TEST(ReduceValues, SixteenBitDataAddsInF32) {
    if (!is_built(OPS_BF16)) GTEST_SKIP() << "needs bf16";
    FoldTrial trial{.call = {.name = "sum", .shape = {70'001}, .dtype = OPS_BF16},
                    .x_values = Values(70'001, 1)};
    for (const auto& [name, outcome] : check_instances(trial)) {
        EXPECT_EQ(outcome.values.at(0), 70'144) << name;
    }
    trial.call.output_dtype = OPS_F32;
    for (const auto& [name, outcome] : check_instances(trial)) {
        EXPECT_EQ(outcome.values.at(0), 70'001) << name;
    }
}

TEST(ReduceValues, IntegersWrapInTheDtypeOfTheOutput) {
    if (!is_built(OPS_I8) || !is_built(OPS_I32)) GTEST_SKIP() << "needs i8 and i32";
    const auto total = [](ops_dtype dtype, ops_dtype output, const Values& x) {
        const profiler::Case call{
            .name = "sum", .shape = {std::ssize(x)}, .dtype = dtype, .output_dtype = output};
        return check_default({.call = call, .x_values = x}).values.at(0);
    };
    EXPECT_EQ(total(OPS_I8, OPS_I32, {100, 100}), 200);
    EXPECT_EQ(total(OPS_I8, OPS_I8, {100, 100}), -56);
    EXPECT_EQ(total(OPS_I32, OPS_I32, {INT32_MAX, 1}), INT32_MIN);
    EXPECT_EQ(total(OPS_I32, OPS_I64, {INT32_MAX, 1}), 0x1p31);
}

// The input is one broadcast value. On a GPU the line has 2^28 steps.
TEST(ReduceValues, ALongSumDoesNotDrift) {
    const std::int64_t length = 1 << (backend == Backend::host ? 21 : 28);
    const DeviceBuffer<float> x(std::vector(4096, 0.1F));
    const DeviceBuffer<float> y(1);
    for (const std::int64_t stride : {0, 1}) {
        throw_on_error(mean(TensorView{x.data(), {length / 4096, 4096}, {0, stride}},
                            TensorView{y.data(), {}}));
        EXPECT_NEAR(y.to_host()[0], 0.1, 1e-6);
    }
}

TEST(ReduceValues, ALogSumExpOfARisingLineDoesNotDrift) {
    Values ramp(1 << 18);
    for (std::size_t i = 0; i < ramp.size(); ++i) ramp[i] = -12 + 1e-6 * static_cast<double>(i);
    check_instances({.call = {"logsumexp", {1 << 18}}, .x_values = ramp});
    check_instances(
        {.call = {.name = "logsumexp", .shape = {1 << 15, 8}, .reduce = {{0}}}, .x_values = ramp});
}

}  // namespace
}  // namespace ops::test
