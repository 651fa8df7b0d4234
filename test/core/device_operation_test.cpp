// The Composable Kernel protocol.
#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "ops/ops.hpp"
#include "test/support/trial.hpp"

namespace ops::test {
namespace {

using Forward = DeviceOperationInstanceFactory<DeviceLogCumSumExp<float>>;

class Protocol : public testing::Test {
  protected:
    void SetUp() override { x.write(random_values(x.size(), 1)); }

    void expect_right(const GuardedTensor& input, const GuardedTensor& output) const {
        profiler::Subject subject = profiler::subject_of({"logcumsumexp", lengths});
        subject.slots[0].tensor = input.view();
        subject.slots[1].tensor = output.view();
        EXPECT_LE(largest_error(subject.oracle, subject.slots), subject.oracle.bound);
    }

    const Dims lengths{2, 9000};
    const ScanOptions options{.dim = 1};
    GuardedTensor x{OPS_F32, lengths};
    const GuardedTensor y{OPS_F32, lengths};
};

TEST_F(Protocol, InstanceNamesAreStable) {
    std::vector<std::string> names;
    for (const auto& instance : Forward::GetInstances()) names.push_back(instance->GetTypeString());
    EXPECT_EQ(names, (std::vector<std::string>{"strided", "short_rows", "medium_rows", "block_rows",
                                               "long_rows", "split_rows", "short_columns",
                                               "long_columns", "invariant"}));
}

TEST_F(Protocol, AnInstanceRunsOrSaysWhyNot) {
    int default_picks = 0;
    for (const auto& instance : Forward::GetInstances()) {
        const GuardedTensor output(OPS_F32, lengths);
        const auto argument =
            instance->MakeArgumentPointer(x.as<const float>(), output.as<float>(), {.dim = 1});
        const auto invoker = instance->MakeInvokerPointer();
        default_picks += instance->IsDefaultPick(argument.get()) ? 1 : 0;
        if (!instance->IsSupportedArgument(argument.get())) {
            EXPECT_PRED_FORMAT2(testing::IsSubstring, "longer than a tile",
                                instance->CheckArgument(argument.get()).message());
            EXPECT_THROW(invoker->Run(argument.get()), Error);
            EXPECT_TRUE(output.untouched());
            continue;
        }
        const DeviceBuffer<std::byte> workspace(instance->GetWorkSpaceSize(argument.get()));
        instance->SetWorkSpacePointer(argument.get(), workspace.data());
        EXPECT_EQ(invoker->Run(argument.get()), 0);
        expect_right(x, output);
        EXPECT_GT(
            invoker->Run(argument.get(), {.time_kernel = true, .cold_niters = 1, .nrepeat = 2}), 0);
    }
    EXPECT_EQ(default_picks, 1);
}

TEST_F(Protocol, TimingAScanInPlaceRunsItOnce) {
    y.write(x.read());
    const auto instances = Forward::GetInstances();
    const auto argument = instances[0]->MakeArgumentPointer(x.view(), x.view(), options);
    EXPECT_GT(instances[0]->MakeInvokerPointer()->Run(argument.get(), {.time_kernel = true}), 0);
    expect_right(y, x);
}

TEST_F(Protocol, BadArgumentsAreNamed) {
    const auto instances = Forward::GetInstances();
    const GuardedTensor doubles(OPS_F64, lengths);
    const auto mixed = instances[0]->MakeArgumentPointer(x.view(), doubles.view(), options);
    EXPECT_EQ(instances[0]->CheckArgument(mixed.get()).message(), "y has dtype f64, expected f32");

    const auto gradients =
        DeviceOperationInstanceFactory<DeviceLogCumSumExpBackward<float>>::GetInstances();
    const auto foreign = gradients[0]->MakeArgumentPointer(x.view(), x.view(), y.view(), options);
    EXPECT_TRUE(gradients[0]->IsSupportedArgument(foreign.get()));
    EXPECT_FALSE(instances[0]->IsSupportedArgument(foreign.get()));
    EXPECT_FALSE(instances[0]->IsSupportedArgument(nullptr));
}

}  // namespace
}  // namespace ops::test
