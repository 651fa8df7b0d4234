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
#include "ops/profile/error.h"
#include "profiler/subject.hpp"
#include "src/hardware.hpp"
#include "test/support/generator.hpp"

namespace ops::test {
namespace {

constexpr std::int64_t past = (std::int64_t{1} << 32) + (1 << 20);

class HugeTensor : public testing::Test {
  protected:
    void SetUp() override {
        if (!on_gpu || !is_built(OPS_BF16)) GTEST_SKIP() << "needs bf16 on a GPU";
        void* room = nullptr;
        if (allocate(&room, 28'000'000'000)) GTEST_SKIP() << "needs 28 GB of device memory";
        throw_on_error(release(room));
    }
};

/// Runs each function on these instances, or on the default pick if none is named.
void expect_right(const std::vector<const char*>& functions, const Dims& shape,
                  std::string_view flags, const std::set<std::string>& names = {}) {
    for (const char* function : functions) {
        profiler::Case call(function, shape, flags);
        call.dtype = OPS_BF16;
        SCOPED_TRACE(command_line(call));
        const profiler::Workload workload = make_workload(call);
        const profiler::Buffers& buffers = workload.sets.front();
        BaseArgument* argument = buffers.argument.get();
        std::size_t runs = 0;
        for (const auto& instance : workload.subject.instances) {
            const std::string name = instance->GetTypeString();
            if (!(names.empty() ? instance->IsDefaultPick(argument) : names.contains(name))) {
                continue;
            }
            profiler::reset_outputs(buffers.slots);
            const DeviceBuffer<std::byte> workspace(instance->GetWorkSpaceSize(argument));
            instance->SetWorkSpacePointer(argument, workspace.data(), workspace.size());
            instance->MakeInvokerPointer()->Run(argument);
            const profiler::Oracle& oracle = workload.subject.oracle;
            EXPECT_LE(largest_error(oracle, buffers.slots, 1 << 19), oracle.bound) << name;
            ++runs;
        }
        EXPECT_EQ(runs, names.empty() ? 1 : names.size());
    }
}

TEST_F(HugeTensor, RowwiseOperations) {
    const std::vector some{"softmax", "log_softmax_backward", "token_log_probs",
                           "rms_norm_backward"};
    expect_right({"softmax"}, {past / 7, 7}, "");
    expect_right(some, {past / 50'001, 50'001}, "");
    expect_right({"layer_norm"}, {1000, past / 1000}, "--dim 0");
}

TEST_F(HugeTensor, ScansOfManyLines) {
    const std::vector both{"logcumsumexp", "logcumsumexp_backward"};
    expect_right(both, {past / 7, 7}, "", {"short_rows"});
    expect_right(both, {past / 1001, 1001}, "--reverse", {"medium_rows", "block_rows"});
    expect_right(both, {past / 50'001, 50'001}, "", {"long_rows", "split_rows"});
    expect_right(both, {1000, past / 1000}, "--dim 0", {"strided", "long_columns"});
    expect_right(both, {past, 1}, "", {"short_columns"});
    // There is no room here for the indices of cummax, which would take 34 GB.
    expect_right({"cumsum", "cumprod"}, {past / 50'001, 50'001}, "--carry");
}

TEST_F(HugeTensor, ReductionsOfManyLines) {
    const std::vector both{"sum", "argmax"};
    expect_right(both, {past / 7, 7}, "--dim 1", {"short_rows", "strided"});
    expect_right(both, {past / 1001, 1001}, "--dim 1", {"wave_rows", "block_rows"});
    expect_right(both, {past / 500'001, 500'001}, "--dim 1", {"split_rows"});
    expect_right(both, {512, past / 512}, "--dim 0", {"columns", "split_columns"});
    expect_right({"sum"}, {4, past / 4 + 1}, "--dim 1", {"invariant"});
    expect_right({"sum"}, {past, 1}, "--dim 1", {"strided"});
    for (const table::Operation& each : table::operations()) {
        if (each.find("dims") != nullptr) {
            expect_right({each.name.data()}, {past / 4096, 4096}, "--dim 1");
        }
    }
}

TEST_F(HugeTensor, SegmentsOfManyElements) {
    const Dims wide{512, past / 512};
    const Dims tall{past / 1024, 1024};
    expect_right({"unsorted_segment_sum"}, wide, "", {"few_wide_rows", "sorted"});
    expect_right({"unsorted_segment_sum"}, tall, "--ids zipf", {"sorted"});
    expect_right({"unsorted_segment_sum_backward"}, wide, "", {"wide_rows"});
    expect_right({"unsorted_segment_sum_backward"}, tall, "--ids zipf", {"narrow_rows"});
    expect_right({"unsorted_segment_max", "unsorted_segment_logsumexp"}, {past / 4096, 4096},
                 "--segments 1000");
}

// The inputs of the recurrence are broadcast, to leave room for its outputs.
TEST_F(HugeTensor, RecurrencesAndGraphs) {
    const Dims rows{past / 4096, 4096};
    expect_right({"linear_recurrence"}, rows, "--strides 0,1",
                 {"strided", "long_rows", "long_columns"});
    expect_right({"linear_recurrence_backward"}, rows, "--strides 0,1");
    expect_right({"segment_softmax", "segment_softmax_backward"}, rows, "--segments 1000");
    expect_right({"gather_segment_sum"}, rows, "--segments 1000", {"sorted"});
    expect_right({"gather_segment_sum_backward"}, rows, "--segments 1000", {"rows", "strided"});
}

TEST_F(HugeTensor, Losses) {
    const char* weighted = "--reduction none --weight classes";
    expect_right({"multilabel_soft_margin_loss"}, {past / 14 + 1, 14}, "--reduction none",
                 {"short_rows"});
    expect_right({"multilabel_soft_margin_loss"}, {past / 1001 + 1, 1001}, weighted,
                 {"wave_rows", "strided"});
    expect_right({"multilabel_soft_margin_loss_backward"}, {past / 1001 + 1, 1001}, weighted,
                 {"vectors", "strided"});
}

TEST_F(HugeTensor, Diagonals) {
    expect_right({"diag_embed"}, {4300, 1000}, "--offset -1", {"vectors", "strided"});
    expect_right({"diag_embed_backward"}, {4300, 1000}, "--offset -1", {"strided"});
    expect_right({"diagonal", "diagonal_backward"}, {4300, 1000, 1000},
                 "--offset 1 --dim1 1 --dim2 2");
    expect_right({"diag", "diag_backward"}, {65'600}, "");
    expect_right({"diagflat", "diagflat_backward"}, {200, 328}, "");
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

TEST_F(HugeTensor, SegmentsByOffsets) {
    const DeviceBuffer<float> one(std::vector{1.0F});
    const DeviceBuffer<std::int64_t> memory(std::vector<std::int64_t>{0, past - 4096, past - 7});
    const TensorView offsets{memory.data(), {3}};
    for (const char* instance : {"sorted", "merge_path"}) {
        const DeviceBuffer<float> sums(std::vector{0.0F, 0.0F});
        throw_on_error(unsorted_segment_sum(TensorView{one.data(), {past}, {0}}, offsets,
                                            TensorView{sums.data(), {2}}, {.offsets = true},
                                            {.instance = instance}));
        EXPECT_NEAR(sums.to_host()[0], past - 4096, ops_reference_bound(OPS_F32) * past);
        EXPECT_EQ(sums.to_host()[1], 4089);
    }

    const DeviceBuffer<float> dy(std::vector{2.0F, 3.0F});
    const DeviceBuffer<float> dx(past);
    throw_on_error(unsorted_segment_sum_backward(
        TensorView{dy.data(), {2}}, offsets, TensorView{dx.data(), {past}}, {.offsets = true}, {}));
    std::vector<float> last(4097);
    throw_on_error(copy_memory(last.data(), dx.data() + past - 4097, last.size() * sizeof(float)));
    EXPECT_EQ((std::vector{last[0], last[1], last[4089], last[4090]}),
              (std::vector<float>{2, 3, 3, 0}));
}

#if defined(OPS_WITH_BF16)
TEST_F(HugeTensor, ReductionsOfOneLine) {
    const DeviceBuffer<bfloat16> input(past);
    throw_on_error(detail::memset_zero(input.data(), input.size() * sizeof(bfloat16), {}));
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
