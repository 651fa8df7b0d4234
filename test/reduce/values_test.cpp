// Results that are known without the reference.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "ops/reduce.hpp"
#include "src/hardware.hpp"
#include "test/support/trial.hpp"

namespace ops::test {
namespace {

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

TEST(ReduceValues, AnIndexCountsInRowMajorOrderWhateverTheStrides) {
    Values x(std::size_t{200} * 300);
    x[5 * 300 + 250] = x[6 * 300 + 1] = 1;
    for (const Dims& strides : {Dims{300, 1}, Dims{1, 200}, Dims{-300, -1}, Dims{-1, 200}}) {
        for (const auto& [name, outcome] :
             check_instances({{"argmax", {200, 300}}, {{"x", x}}, {{"x", {strides}}}})) {
            EXPECT_EQ(outcome.at("indices").at(0), 5 * 300 + 250) << name << strides;
        }
    }
}

/// Reduces 16 copies of a line, as rows and as columns, with every deterministic instance.
void expect_everywhere(const std::string& name, const Values& line, double want, ops_dtype dtype) {
    if (!is_built(dtype)) return;
    Trial trial{{name, {16, line.size()}, "--dim 1"}};
    trial.call.dtype = dtype;
    Values& x = trial.values["x"];
    for (int i = 0; i < 16; ++i) x.insert(x.end(), line.begin(), line.end());
    for (const Dims& strides : {Dims{}, Dims{1, 16}}) {
        trial.call.input_strides = strides;
        for (const auto& [instance, outcome] : check_instances(trial)) {
            EXPECT_EQ(outcome.at("y"), Values(16, want)) << name << " " << instance;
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
        for (const ops_dtype dtype : built_floats()) {
            expect_everywhere("prod", counting, 0, dtype);
            expect_everywhere("prod", returning, 1, dtype);
        }
    }
}

TEST(ReduceValues, AMeanOfFiniteValuesIsFinite) {
    for (const std::size_t length : {3U, 5000U}) {
        expect_everywhere("mean", Values(length, 0x1p127), 0x1p127, OPS_F32);
        expect_everywhere("mean", Values(length, -0x1p127), -0x1p127, OPS_BF16);
        expect_everywhere("mean", Values(length, 0x1p1023), 0x1p1023, OPS_F64);
        expect_everywhere("mean", Values(length, 0x1p-140), 0x1p-140, OPS_F32);
    }
}

TEST(ReduceValues, TheLargestMagnitudeSaturates) {
    expect_everywhere("abs_max", {5, -128}, 127, OPS_I8);
    expect_everywhere("abs_max", {5, INT32_MIN}, INT32_MAX, OPS_I32);
    expect_everywhere("abs_max", {5, -0x1p63}, 0x1p63, OPS_I64);  // as near as a double gets
}

// The input is one broadcast value. On a GPU the line has 2^28 steps.
TEST(ReduceValues, ALongSumDoesNotDrift) {
    const std::int64_t length = 1 << (on_gpu ? 28 : 21);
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
    check_instances({{"logsumexp", {1 << 18}}, {{"x", ramp}}});
    check_instances({{"logsumexp", {1 << 15, 8}, "--dim 0"}, {{"x", ramp}}});
}

// Line i holds the special value at step 3i and at the end, and line 4 + i holds nothing else.
TEST(ReduceValues, InfinitiesAndNanStayInTheirLines) {
    const Values specials{nan, inf, -inf, 0};
    for (const std::size_t length : {15U, 4100U}) {
        Values x(8 * length, -1);
        for (std::size_t line = 0; line < 4; ++line) {
            x[line * length + 3 * line] = x[line * length + length - 1] = specials[line];
            std::fill_n(&x[(4 + line) * length], length, specials[line]);
        }
        for (const Variant& variant : variants_in(built_floats())) {
            const table::Operation& operation = *variant.operation;
            if (operation.find("dims") == nullptr || operation.find("x") == nullptr) continue;
            Trial trial{variant.case_of("--dim 1 --allow-nondeterministic"), {{"x", x}}};
            trial.call.shape = {8, length};
            check_instances(trial);
            trial.call.input_strides = {1, 8};
            check_instances(trial);
        }
    }
}

TEST(Reduce, OnlySumsHaveAnAtomicInstance) {
    for (const Variant& variant : variants_in()) {
        const std::string_view name = variant.operation->name;
        if (variant.operation->find("dims") == nullptr) continue;
        EXPECT_EQ(std::ranges::count(variant.typed->instances, std::string_view("atomic")) == 1,
                  name == "sum" || name == "mean" || name == "norm1")
            << variant;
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
