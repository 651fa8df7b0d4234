// Tensors past 2^32 elements. They need a GPU with 28 GB free.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

#include "ops/ops.hpp"
#include "profiler/case_workload.hpp"
#include "reference/error.h"
#include "test/support/generator.hpp"

namespace ops::test {
namespace {

constexpr std::int64_t past = (std::int64_t{1} << 32) + (1 << 20);

class HugeTensor : public testing::Test {
  protected:
    void SetUp() override {
        if (backend == Backend::host || !is_built(OPS_BF16)) GTEST_SKIP() << "needs bf16 on a GPU";
        void* room = nullptr;
        if (allocate(&room, 28'000'000'000)) GTEST_SKIP() << "needs 28 GB of device memory";
        throw_on_error(release(room));
    }
};

/// Each case runs on the instances beside it, or on the default pick if there are none.
using Cases = std::vector<std::pair<profiler::Case, std::set<std::string>>>;

void expect_right(const profiler::Workload& workload, const BaseOperator& instance) {
    BaseArgument* argument = workload.arguments.front().get();
    const DeviceBuffer<std::byte> workspace(instance.GetWorkSpaceSize(argument));
    instance.SetWorkSpacePointer(argument, workspace.data(), workspace.size());
    workload.reset();
    instance.MakeInvokerPointer()->Run(argument);
    EXPECT_LE(workload.error(1 << 19), workload.error_bound)
        << workload.title << " --instance " << instance.GetTypeString();
}

void expect_right(const char* function, const Cases& cases) {
    for (auto [call, names] : cases) {
        call.name = function;
        call.dtype = OPS_BF16;
        const auto workload = profiler::make_workload(call);
        std::size_t runs = 0;
        for (const auto& instance : workload->instances) {
            if (names.empty() ? instance->IsDefaultPick(workload->arguments.front().get())
                              : names.contains(instance->GetTypeString())) {
                expect_right(*workload, *instance);
                ++runs;
            }
        }
        EXPECT_EQ(runs, names.empty() ? 1 : names.size()) << workload->title;
    }
}

/// Runs each function on its default pick.
void expect_all_right(const std::vector<const char*>& functions, const profiler::Case& call) {
    for (const char* function : functions) expect_right(function, {{call, {}}});
}

TEST_F(HugeTensor, ScansOfManyLines) {
    const Cases cases{
        {{"", {past / 7, 7}}, {"short_rows"}},
        {{"", {past / 1001, 1001}, {.dim = 1, .reverse = true}}, {"medium_rows", "block_rows"}},
        {{"", {past / 50'001, 50'001}}, {"long_rows", "split_rows"}},
        {{"", {1000, past / 1000}, {.dim = 0}}, {"strided", "long_columns"}},
        {{"", {past, 1}}, {"short_columns"}}};
    expect_right("logcumsumexp", cases);
    expect_right("logcumsumexp_backward", cases);
    // There is no room here for the indices of cummax, which would take 34 GB.
    expect_all_right({"cumsum", "cumprod"},
                     {.name = "", .shape = {past / 50'001, 50'001}, .carries = true});
}

TEST_F(HugeTensor, ReductionsOfManyLines) {
    const Cases cases{{{"", {past / 7, 7}, {}, {{1}}}, {"short_rows", "strided"}},
                      {{"", {past / 1001, 1001}, {}, {{1}}}, {"wave_rows", "block_rows"}},
                      {{"", {past / 500'001, 500'001}, {}, {{1}}}, {"split_rows"}},
                      {{"", {512, past / 512}, {}, {{0}}}, {"columns", "split_columns"}}};
    expect_right("sum", cases);
    expect_right("argmax", cases);
    expect_right("sum", {{{"", {past, 1}, {}, {{1}}}, {"strided"}}});
    expect_all_right({"prod", "mean", "amin", "norm2", "logsumexp"},
                     {"", {past / 4096, 4096}, {}, {{1}}});
}

TEST_F(HugeTensor, SegmentsOfManyElements) {
    const profiler::Case wide{.name = "", .shape = {512, past / 512}};
    const profiler::Case tall{.name = "",
                              .shape = {past / 1024, 1024},
                              .segment = {past / 1024, profiler::IdPattern::zipf}};
    expect_right("unsorted_segment_sum", {{wide, {"few_wide_rows", "sorted"}}, {tall, {"sorted"}}});
    expect_right("unsorted_segment_sum_backward", {{wide, {"wide_rows"}}, {tall, {"narrow_rows"}}});
    expect_all_right({"unsorted_segment_max", "unsorted_segment_logsumexp"},
                     {.name = "", .shape = {past / 4096, 4096}, .segment = {1000}});
}

// The inputs of the recurrence are broadcast, to leave room for its outputs.
TEST_F(HugeTensor, RecurrencesAndGraphs) {
    const profiler::Case rows{"", {past / 4096, 4096}, {.dim = 1}, {}, {{0, 1}}};
    expect_right("linear_recurrence", {{rows, {"strided", "long_rows", "long_columns"}}});
    expect_all_right({"linear_recurrence_backward"}, rows);
    const profiler::Case edges{.name = "", .shape = {past / 4096, 4096}, .segment = {1000}};
    expect_all_right({"segment_softmax", "segment_softmax_backward"}, edges);
    expect_right("gather_segment_sum", {{edges, {"sorted"}}});
    expect_right("gather_segment_sum_backward", {{edges, {"rows", "strided"}}});
}

TEST_F(HugeTensor, Losses) {
    const auto rows = [](std::int64_t classes, profiler::Weighting weight) {
        return profiler::Case{.name = "",
                              .shape = {past / classes + 1, classes},
                              .loss = {LossReduction::none, weight}};
    };
    const profiler::Case plain = rows(14, profiler::Weighting::none);
    const profiler::Case weighted = rows(1001, profiler::Weighting::classes);
    expect_right("multilabel_soft_margin_loss",
                 {{plain, {"short_rows"}}, {weighted, {"wave_rows", "strided"}}});
    expect_right("multilabel_soft_margin_loss_backward", {{weighted, {"vectors", "strided"}}});
}

TEST_F(HugeTensor, Diagonals) {
    const profiler::Case batch{.name = "", .shape = {4300, 1000}, .diagonal = {-1}};
    expect_right("diag_embed", {{batch, {"vectors", "strided"}}});
    expect_right("diag_embed_backward", {{batch, {"strided"}}});
    expect_all_right({"diagonal", "diagonal_backward"},
                     {.name = "", .shape = {4300, 1000, 1000}, .diagonal = {1, 1, 2}});
    expect_all_right({"diag", "diag_backward"}, {"", {65'600}});
    expect_all_right({"diagflat", "diagflat_backward"}, {"", {200, 328}});
}

// x and the target are one broadcast 0, so each row has a loss of ln 2.
TEST_F(HugeTensor, TotalOfALoss) {
    const DeviceBuffer<float> zero(std::vector{0.0F});
    const DeviceBuffer<float> total(1);
    constexpr std::int64_t rows = past / 1024;
    const TensorView x{zero.data(), {rows, 1024}, {0, 0}};
    throw_on_error(multilabel_soft_margin_loss(x, x, TensorView{total.data(), {}},
                                               {.reduction = LossReduction::sum}));
    const double want = rows * std::numbers::ln2;
    EXPECT_NEAR(total.to_host()[0], want, ops_reference_bound(OPS_F32) * want);
}

// Each of eight ids is broadcast over a stretch of the rows, and so is one value.
TEST_F(HugeTensor, SegmentsOfManyIds) {
    const DeviceBuffer<float> one(std::vector{1.0F});
    const DeviceBuffer<std::int32_t> ids(std::vector{-1, 0, 0, 0, 0, 0, 1, 1});
    const DeviceBuffer<float> sums(2);
    const DeviceBuffer<std::int64_t> dropped(1);
    const TensorView output{sums.data(), {2}};
    constexpr auto stretch = static_cast<float>(past) / 8;
    throw_on_error(
        unsorted_segment_sum(TensorView{one.data(), {8, past / 8}, {0, 0}},
                             TensorView{ids.data(), {8, past / 8}, {1, 0}}, output,
                             {.sorted = true, .dropped = TensorView{dropped.data(), {}}}));
    EXPECT_EQ(sums.to_host(), (std::vector{5 * stretch, 2 * stretch}));
    EXPECT_EQ(dropped.to_host()[0], past / 8);
    throw_on_error(unsorted_segment_sum(TensorView{one.data(), {past}, {0}},
                                        TensorView{ids.data() + 1, {past}, {0}}, output));
    EXPECT_EQ(sums.to_host(), (std::vector{8 * stretch, 0.0F}));
}

#if defined(OPS_WITH_BF16)
TEST_F(HugeTensor, ReductionsOfOneLine) {
    const DeviceBuffer<bfloat16> input(past);
    throw_on_error(detail::zero_async(input.data(), input.size() * sizeof(bfloat16), {}));
    const auto three = convert<bfloat16>(3.0F);
    for (const std::int64_t at : {past - 1, past - 77'777}) {
        throw_on_error(copy_memory(input.data() + at, &three, sizeof three));
    }
    const TensorView x{input.data(), {past}};
    const DeviceBuffer<float> total(1);
    const DeviceBuffer<std::int64_t> index(1);
    throw_on_error(sum(x, TensorView{total.data(), {}}));
    throw_on_error(argmax(x, TensorView{index.data(), {}}));
    EXPECT_EQ(total.to_host()[0], 6);
    EXPECT_EQ(index.to_host()[0], past - 77'777);
}
#endif

// x is one broadcast value, so y_j = x + ln(j + 1), and f32 shows whether the carries drift.
TEST_F(HugeTensor, ScanOfOneLine) {
    if (!is_built(OPS_F32)) GTEST_SKIP() << "needs f32";
    const DeviceBuffer<float> x(std::vector{-22.0F});
    const DeviceBuffer<float> y(past);
    throw_on_error(logcumsumexp(TensorView{x.data(), {past}, {0}}, TensorView{y.data(), {past}}));
    for (std::int64_t j = past - 1; j > 0; j = j * 63 / 64) {
        float got = 0;
        throw_on_error(copy_memory(&got, y.data() + j, sizeof got));
        const double want = -22 + std::log(static_cast<double>(j + 1));
        ASSERT_NEAR(got, want, ops_reference_bound(OPS_F32) * std::fmax(1, std::abs(want))) << j;
    }
}

}  // namespace
}  // namespace ops::test
