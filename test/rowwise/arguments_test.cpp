// Errors, workspaces and the one-call functions.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "ops/rowwise.hpp"
#include "test/support/arguments.hpp"
#include "test/support/trial.hpp"

namespace ops::test {
namespace {

using Floats = TensorView<float>;

class RowwiseArguments : public ArgumentsTest {
  protected:
    const Floats x{in, {6, 4}}, saved{in + 100, {6, 3}}, one{in + 200, {}}, rows{in + 300, {6}};
    const Floats y{out, {6, 4}}, total{out, {}}, losses{out, {6}};
    const TensorView<std::int64_t> classes{reinterpret_cast<std::int64_t*>(in + 400), {6}};
};

TEST_F(RowwiseArguments, Shapes) {
    expect(softmax(x, Floats{out, {4, 6}}), "y has shape [4, 6], expected [6, 4] for x of shape");
    expect(softmax(x, y, {.dim = 2}), "dim 2 is out of range for x");
    expect(softmax(Floats{in, {0, 4}}, Floats{out, {0, 4}}, {.dim = 9}), "dim 9 is out of range");
    expect(layer_norm(x, y, {.dim = 0, .weight = Floats{in, {4}}}),
           "weight has shape [4], expected [6] for x of shape [6, 4] and dim 0");
    expect(rms_norm_backward(x, saved, x, y), "saved has shape [6, 3], expected [6, 1]");
    expect(cross_entropy(x, classes, losses), "y has shape [6], expected []");
    expect(soft_cross_entropy(x, rows, total), "target has shape [6], expected [6, 4]");
    expect(token_log_probs(Floats{in, {6, 0}}, classes, losses), "has no classes");
}

TEST_F(RowwiseArguments, Dtypes) {
    expect(log_softmax(x, TensorView<double>{nullptr, {6, 4}}), "y has dtype f64, expected f32");
    expect(cross_entropy(x, rows, total), "target has dtype f32, expected i64");
}

TEST_F(RowwiseArguments, Options) {
    expect(layer_norm(x, y, {.eps = -1}), "eps -1 is out of range");
    expect(rms_norm(x, y, {.eps = NAN}), "eps nan is out of range");
    expect(rms_norm(x, y, {.bias = Floats{in, {4}}}), "rms_norm has none");
    expect(layer_norm_backward(x, saved, x, y, {.dsum = x}), "dsum is set");
    expect(cross_entropy(x, classes, total, {.label_smoothing = 1.5}), "label_smoothing 1.5");
    expect(soft_cross_entropy(x, x, total, {.ignore_index = 0}), "the targets are soft");
    expect(cross_entropy_backward(x, classes, saved, one, one, y, {.saved = saved}),
           "options.saved is set");
    expect(token_log_probs(x, classes, losses, {.temperature = 0}), "temperature 0 is out of");
}

TEST_F(RowwiseArguments, Addresses) {
    expect(softmax(y, y), "overlaps x");
    expect(add_rms_norm(x, x, y, y), "overlaps y");
    expect(softmax_backward(x, Floats{nullptr, {6, 4}}, y), "dy has null data");
}

TEST(RowwiseWorkspace, IsSmallBesideTheRows) {
    const TensorView<float> x{nullptr, {4096, 50'257}}, three{nullptr, {4096, 3}};
    const TensorView<float> one{nullptr, {4096, 1}}, rows{nullptr, {4096}}, scalar{nullptr, {}};
    const TensorView<float> weight{nullptr, {50'257}};
    const TensorView<std::int64_t> classes{nullptr, {4096}};
    for (const WorkspaceSize& size :
         {cross_entropy_workspace_size(x, classes, scalar),
          cross_entropy_backward_workspace_size(x, classes, three, scalar, scalar, x),
          soft_cross_entropy_workspace_size(x, x, scalar),
          soft_cross_entropy_backward_workspace_size(x, x, three, scalar, scalar, x),
          token_log_probs_workspace_size(x, classes, rows),
          token_log_probs_backward_workspace_size(x, classes, three, rows, x),
          rms_norm_backward_workspace_size(x, one, x, x, {.dweight = weight})}) {
        EXPECT_EQ(size.status.message(), "");
        EXPECT_LT(size.bytes, std::size_t{4096} * 50'257 * sizeof(float) / 50);
    }
    // Two sums for every 128 rows, and up to as many again so that the blocks fill a GPU.
    const WorkspaceSize size =
        layer_norm_backward_workspace_size(x, three, x, x, {.dweight = weight});
    EXPECT_EQ(size.status.message(), "");
    EXPECT_LT(size.bytes, std::size_t{4096} * 50'257 * sizeof(float) / 32);
}

// The row counts for nothing, and the others are right.
TEST(RowwiseClasses, OneOutOfRangeIsReported) {
    for (const char* function : {"cross_entropy", "token_log_probs"}) {
        for (const std::int64_t length : {5, 300, 20'000}) {
            for (const std::int64_t bad : {length, std::int64_t{-1}, std::int64_t{1} << 32}) {
                check_instances({.call = {function, {3, length}},
                                 .values = {{"target", {0, static_cast<double>(bad), 4}}},
                                 .reports = "the target " + std::to_string(bad) +
                                            ", but the number of classes is " +
                                            std::to_string(length)});
            }
        }
    }
}

}  // namespace
}  // namespace ops::test
