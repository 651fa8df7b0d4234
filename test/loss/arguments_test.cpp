// Errors, workspaces and the one-call functions.
#include <cmath>
#include <cstddef>
#include <vector>

#include "ops/loss.hpp"
#include "test/support/arguments.hpp"

namespace ops::test {
namespace {

using Floats = TensorView<float>;
constexpr auto& forward = multilabel_soft_margin_loss;
constexpr auto& backward = multilabel_soft_margin_loss_backward;

class LossArguments : public ArgumentsTest {
  protected:
    const Floats x{in, {6, 4}}, target{in + 100, {6, 4}}, dy{in + 200, {}};
    const Floats total{out, {}}, dx{out, {6, 4}};
};

TEST_F(LossArguments, Shapes) {
    expect(forward(x, Floats{in, {6, 5}}, total), "target has shape [6, 5] but x has shape [6, 4]");
    expect(forward(dy, dy, total), "x has rank 0");
    expect(forward(x, target, Floats{out, {6}}),
           "y has shape [6] but the loss of x of shape [6, 4] has shape []");
    expect(forward(x, target, total, {.reduction = LossReduction::none}), "has shape [6] under");
    expect(forward(x, target, total, {.reduction = LossReduction{3}}), "reduction is 3");
    expect(backward(x, target, Floats{in, {6}}, dx), "dy has shape [6]");
    expect(backward(x, target, dy, Floats{out, {4, 6}}), "dx has shape [4, 6]");
    expect(forward(Floats{in, {0, 4}}, target, total), "target has shape [6, 4]");
}

TEST_F(LossArguments, Weights) {
    expect(forward(x, target, total, {Floats{in, {6}}}),
           "weight has shape [6], which does not broadcast to the shape [6, 4] of x");
    expect(backward(x, target, dy, dx, {Floats{in, {1, 6, 4}}}), "weight has shape [1, 6, 4]");
    expect(forward(x, target, total, {TensorView<double>{nullptr, {4}}}),
           "weight has dtype f64, expected f32");
    expect(forward(x, target, total, {Floats{nullptr, {4}}}), "weight has null data");
    expect(forward(x, target, total, {Floats{out, {4}}}), "overlaps weight");
}

TEST_F(LossArguments, OfTheBinaryCrossEntropy) {
    const auto& loss = binary_cross_entropy_with_logits;
    expect(loss(x, target, Floats{out, {6}}, {.reduction = LossReduction::none}),
           "has shape [6, 4] under");
    expect(loss(x, target, total, {.pos_weight = Floats{in, {6}}}), "pos_weight has shape [6]");
    expect(binary_cross_entropy_with_logits_backward(x, target, dy, dx, {.pos_weight = dx}),
           "overlaps pos_weight");
    EXPECT_TRUE(binary_cross_entropy_with_logits_workspace_size(dy, dy, total).status.ok());
    EXPECT_EQ(binary_cross_entropy_with_logits_backward_workspace_size(x, target, dy, dx).bytes, 0);

    const DeviceBinaryCrossEntropyWithLogits<float> op(
        DeviceBinaryCrossEntropyWithLogits<float>::all().front());
    EXPECT_TRUE(op.IsSupportedArgument(op.MakeArgumentPointer(x, target, total).get()));
    EXPECT_EQ(DeviceBinaryCrossEntropyWithLogitsBackward<float>::all().size(), 3);
}

TEST_F(LossArguments, Addresses) {
    expect(forward(x, Floats{nullptr, {6, 4}}, total), "target has null data");
    expect(backward(dx, target, dy, dx), "overlaps x");
    expect(backward(x, target, total, dx), "overlaps dy");
    expect(backward(x, target, dy, Floats{out, {6, 4}, {0, 1}}), "dx overlaps itself");
}

TEST_F(LossArguments, TheWorkspaceHoldsOnlyPartialSums) {
    const Floats none{nullptr, {4096, 30'000}};
    const auto [status, bytes] = multilabel_soft_margin_loss_workspace_size(none, none, total);
    ASSERT_TRUE(status.ok());
    EXPECT_GT(bytes, 0);
    EXPECT_LT(bytes, 100'000);
    EXPECT_EQ(multilabel_soft_margin_loss_backward_workspace_size(none, none, dy, none).bytes, 0);

    const Floats line{in, {40'000}};
    expect(forward(line, line, total, {}, {.workspace = {out + 16, 4}, .instance = "split_rows"}),
           "workspace has 4 bytes");
}

TEST(LossFunctions, TakeConstInputs) {
    const DeviceBuffer<float> inputs(std::vector{0.0F, 0.0F, 1.0F, 0.0F, 3.0F});
    const DeviceBuffer<float> outputs(3);
    const TensorView<const float> x{inputs.data(), {2}}, target{inputs.data() + 2, {2}};
    const TensorView<const float> three{inputs.data() + 4, {}};
    throw_on_error(forward(x, target, Floats{outputs.data(), {}}, {.weight = three}));
    throw_on_error(backward(x, target, three, Floats{outputs.data() + 1, {2}}));
    const std::vector<float> got = outputs.to_host();
    EXPECT_FLOAT_EQ(got[0], 3 * std::log(2.0F));
    EXPECT_FLOAT_EQ(got[1], -0.75F);
    EXPECT_FLOAT_EQ(got[2], 0.75F);
}

}  // namespace
}  // namespace ops::test
