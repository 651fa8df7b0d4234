// What is particular to the scans with offsets. The generic tests hold them against the references.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "ops/core/deferred_error.hpp"
#include "ops/scan.hpp"
#include "test/support/arguments.hpp"
#include "test/support/trial.hpp"

namespace ops::test {
namespace {

std::vector<Variant> scan_variants() {
    std::vector<Variant> variants = variants_in({OPS_F32, OPS_BF16});
    std::erase_if(variants, [](const Variant& each) {
        return each.operation->find("reverse") == nullptr || !each.dtype_of.empty();
    });
    return variants;
}

using ScanOffsets = testing::TestWithParam<Variant>;

// Segments of one step, and boundaries at and beside the edges of threads, waves and tiles.
TEST_P(ScanOffsets, HoldAtEveryEdge) {
    Values offsets(40);
    std::iota(offsets.begin(), offsets.end(), 0);
    for (const double edge : {128, 512, 1024, 4096, 8192}) {
        offsets.insert(offsets.end(), {edge - 32, edge - 1, edge, edge, edge + 1});
    }
    for (const char* flags : {"--shape 8224 --carry", "--shape 8224 --reverse --exclusive",
                              "--shape 8224x2 --dim 0 --carry --reverse --exclusive"}) {
        Trial trial{GetParam().case_of(flags), {{"offsets", offsets}}};
        trial.call.with.emplace("offsets");
        trial.call.segment_count = std::ssize(offsets) - 1;
        EXPECT_GE(check_instances(trial).size(), 2U);
    }
}

// The references work on each segment alone, and so expect no NaN in the others.
TEST_P(ScanOffsets, KeepNaNInItsSegment) {
    const Values offsets{3, 100, 1024, 1500, 1501, 4090, 4096, 4100};
    Values values(4200, nan);
    for (std::size_t s = 0; s + 1 < offsets.size(); s += 2) {
        std::fill(values.begin() + std::lround(offsets[s]),
                  values.begin() + std::lround(offsets[s + 1]), 1);
    }
    for (const char* flags : {"", "--reverse --exclusive", "--carry"}) {
        Trial trial{GetParam().case_of("--shape 4200 --offsets --segments 7")};
        profiler::read_flags(trial.call, flags, true);
        for (const profiler::Slot& slot : profiler::slots_of(trial.call)) {
            if (!slot.is_written && slot.tensor.lengths == trial.call.shape) {
                trial.values[std::string(slot.name)] = values;
            }
        }
        trial.values["offsets"] = offsets;
        EXPECT_GE(check_instances(trial).size(), 2U);
    }
}

void expect_reported(const Variant& variant, const Values& offsets, const std::string& message) {
    const Tensors tensors(
        {variant.case_of("--shape 3x100 --offsets --segments 3 --carry --id-dtype i64"),
         {{"offsets", offsets}}});
    const auto argument = tensors.subject.argument(tensors.slots);
    for (const auto& instance : tensors.subject.instances) {
        if (!instance->IsSupportedArgument(argument.get())) continue;
        const std::size_t bytes = instance->GetWorkSpaceSize(argument.get());
        const GuardedTensor workspace(OPS_I8, {bytes});
        instance->SetWorkSpacePointer(argument.get(), detail::moved(workspace.view(), 0), bytes);
        try {
            instance->MakeInvokerPointer()->Run(argument.get());
            throw_on_error(synchronize({}));
            ADD_FAILURE() << instance->GetTypeString() << " reported nothing";
        } catch (const Error& error) {
            EXPECT_EQ(error.code(), OPS_INVALID_DATA);
            EXPECT_PRED_FORMAT2(testing::IsSubstring,
                                std::string(variant.operation->name) + " found " + message,
                                error.what());
        }
        EXPECT_TRUE(workspace.surroundings_intact());
        for (const GuardedTensor& each : tensors.memory) EXPECT_TRUE(each.surroundings_intact());
    }
}

TEST_P(ScanOffsets, ThatAreBadAreReportedAndStayInBounds) {
    expect_reported(GetParam(), {0, 90, 5, 100}, "the offset 5 after 90");
    expect_reported(GetParam(), {-1, 0, 5, 100}, "the offset -1, but");
    expect_reported(GetParam(), {0, 0x1p40, 5, 100}, "the offset 1099511627776, but");
    expect_reported(GetParam(), {0, 1, 2, 101}, "the offset 101, but");
}

INSTANTIATE_TEST_SUITE_P(, ScanOffsets, testing::ValuesIn(scan_variants()),
                         testing::PrintToStringParamName());

TEST(ScanWithOffsets, SumsTheGradientOfABroadcastGate) {
    for (const ops_dtype dtype : built_floats()) {
        for (const char* gates : {"0,0", "1,0", "0,1"}) {
            for (const char* flags : {"--dim 0", "--dim 1", "--dim 0 --carry --reverse",
                                      "--dim 1 --carry", "--dim 1 --carry --reverse"}) {
                Trial trial{{"linear_recurrence_backward", {72, 136}, flags}};
                profiler::read_flags(trial.call, "--offsets --segments 20 --ids zipf");
                profiler::read_flags(trial.call, std::string("--strides-of da=") + gates);
                trial.call.dtype = dtype;
                EXPECT_GE(check_instances(trial).size(), 2U);
            }
        }
    }
}

TEST(ScanWithOffsets, AStreamOfSumsDoesNotDrift) {
    const DeviceBuffer<float> input(std::vector<float>(2, 0.1F));
    const DeviceBuffer<float> output(2);
    const DeviceBuffer<double> sums(std::vector<double>(2));
    const DeviceBuffer<std::int32_t> ends(std::vector<std::int32_t>{0, 1, 2});
    const TensorView state{sums.data(), {2}};
    constexpr int pieces = 200;
    for (int piece = 0; piece < pieces; ++piece) {
        throw_on_error(
            cumsum(TensorView{input.data(), {2}}, TensorView{output.data(), {2}},
                   {.initial = state, .final = state, .offsets = TensorView{ends.data(), {3}}}));
    }
    for (const double sum : sums.to_host()) EXPECT_NEAR(sum, pieces * double{0.1F}, 1e-12);
}

using ScanOffsetArguments = ArgumentsTest;

TEST_F(ScanOffsetArguments, AreChecked) {
    const TensorView x{in, {4, 5}};
    const TensorView y{out, {4, 5}};
    const auto at = [](float* data, const Dims& lengths) {
        return TensorView{reinterpret_cast<std::int32_t*>(data), lengths};
    };
    expect(cumsum(x, y, {.offsets = TensorView{in, {3}}}), "offsets has dtype f32");
    expect(cumsum(x, y, {.offsets = at(in, {0})}), "offsets has shape [0]");
    expect(cumsum(x, y, {.offsets = at(in, {2, 2})}), "offsets has shape [2, 2]");
    expect(cumsum(x, y, {.offsets = at(nullptr, {3})}), "offsets has null data");
    expect(cumsum(x, y, {.offsets = at(out, {3})}), "overlaps offsets");
    expect(cumsum(x, y, {.initial = TensorView{in, {5}}, .offsets = at(in, {3})}),
           "with these offsets, has shape [2, 5]");
    expect(cumsum(x, y, {.offsets = at(in, {3})}, {.instance = "short_rows"}), "takes no offsets",
           OPS_UNSUPPORTED);
}

}  // namespace
}  // namespace ops::test
