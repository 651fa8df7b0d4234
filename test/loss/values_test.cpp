// What the samples and the edge cases of the loss leave out.
#include <algorithm>
#include <cstdint>

#include "src/hardware.hpp"
#include "test/support/trial.hpp"

namespace ops::test {
namespace {

constexpr const char* passes[] = {"multilabel_soft_margin_loss",
                                  "multilabel_soft_margin_loss_backward"};

TEST(LossValues, EveryLogitUpToUnderflowKeepsItsDigits) {
    Values x;
    for (int i = -1400; i <= 1400; ++i) x.push_back(i / 16.1);
    for (const double target : {0.0, 1.0, 0.999}) {
        for (const char* name : passes) {
            const auto outcomes = check_instances(
                {{name, {x.size(), 1}, "--reduction none"}, {{"x", x}, {"target", {target}}}});
            EXPECT_NE(outcomes.at("strided").begin()->second.back(), 0);
        }
    }
}

// Only with so many elements does a thread get more than one vector.
TEST(LossValues, WithEnoughToFillTheTiles) {
    const int rows = on_gpu ? 50'000 : 11'000;
    for (const ops_dtype dtype : on_gpu ? built_floats() : std::vector{OPS_F32}) {
        for (Case call : {Case(passes[0], {rows, 99}, "--reduction none"),
                          Case(passes[1], {rows, 99}, "--reduction none"),
                          Case(passes[0], {rows, 99}, "--reduction none --weight classes")}) {
            call.dtype = dtype;
            check_instances({call});
        }
    }
}

TEST(LossValues, AWeightMayHaveAnyShapeThatBroadcasts) {
    for (const char* name : passes) {
        for (const Dims& shape :
             {Dims{}, Dims{1}, Dims{4, 1}, Dims{4, 24}, Dims{3, 1, 24}, Dims{3, 1, 1}}) {
            const Trial trial{{name, {3, 4, 24}, "--reduction none --weight elements"}};
            Tensors tensors(trial);
            const GuardedTensor weight(OPS_F32, shape);
            weight.write(random_values(weight.size(), 1));
            tensors.slots.back().tensor = weight.view();
            const auto argument = tensors.subject.argument(tensors.slots);
            for (const auto& instance : tensors.subject.instances) {
                if (instance->CheckArgument(argument.get()).code() == OPS_UNSUPPORTED) continue;
                profiler::reset_outputs(tensors.slots);
                instance->MakeInvokerPointer()->Run(argument.get());
                EXPECT_LE(largest_error(tensors.subject.oracle, tensors.slots), 1e-5)
                    << name << shape;
            }
        }
    }
}

}  // namespace
}  // namespace ops::test
