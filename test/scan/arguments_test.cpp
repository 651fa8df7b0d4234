// What a call accepts, and what it says of the rest.
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include "ops/scan.hpp"
#include "test/support/arguments.hpp"
#include "test/support/trial.hpp"

namespace ops::test {
namespace {

static_assert(!std::is_constructible_v<TensorView<float>, float*, int, int>);
static_assert(
    std::is_same_v<DeviceScan<long long, reduce::Add>, DeviceScan<std::int64_t, reduce::Add>>);

class Arguments : public ArgumentsTest {
  protected:
    const TensorView<float> x{in, {4, 6}};
    const TensorView<float> y{out, {4, 6}};
};

TEST_F(Arguments, DimOutOfRange) {
    expect(logcumsumexp(x, y, {.dim = 2}),
           "dim 2 is out of range for x of shape [4, 6]: expected -2 to 1");
    expect(logcumsumexp(x, y, {.dim = -3}), "dim -3");
    expect(logcumsumexp(TensorView{in, {}}, TensorView{out, {}}, {.dim = 1}), "dim 1");
}

TEST_F(Arguments, EmptyTensorsAreValidButStillChecked) {
    const TensorView<float> empty{nullptr, {0, 5}};
    EXPECT_TRUE(logcumsumexp(empty, empty, {.dim = 0}).ok());
    EXPECT_TRUE(logcumsumexp_backward(empty, empty, empty, {.dim = 1}).ok());
    EXPECT_EQ(logcumsumexp_workspace_size(empty, empty).bytes, 0U);
    expect(logcumsumexp(empty, empty, {.dim = 9}), "dim 9");
    expect(logcumsumexp(empty, empty, {}, {.instance = "fast"}), "no instance is called 'fast'");
}

TEST_F(Arguments, ScalarsAndRankEight) {
    for (const char* name : {"logcumsumexp", "logcumsumexp_backward"}) {
        check_instances({{name, {}, "--dim 0"}});
        check_instances({{name, {}, "--exclusive"}});
        check_instances(
            {{name, {2, 3, 2, 2, 3, 2, 2, 3}, "--dim -4 --strides-of x=1,2,6,12,24,72,144,288"}});
    }
}

TEST_F(Arguments, BadShapes) {
    const Dims nine{1, 1, 1, 1, 1, 1, 1, 1, 1};
    expect(logcumsumexp(TensorView{in, nine}, TensorView{out, nine}),
           "x has rank 9; the limit is 8");
    expect(logcumsumexp(x, TensorView{out, {6, 4}}), "y has shape [6, 4] but x has shape [4, 6]");
    expect(logcumsumexp_backward(x, TensorView{in, {24}}, y), "dy has shape [24]");
    expect(logcumsumexp(TensorView{in, {4, -6}}, y), "x has a negative length: [4, -6]");
    expect(logcumsumexp(TensorView{in, {4, 6}, {1}}, y), "x has lengths [4, 6] but strides [1]");
}

TEST_F(Arguments, SizesThatOverflow) {
    const Dims huge{INT64_MAX, INT64_MAX, 2};
    expect(logcumsumexp(TensorView{in, huge}, TensorView{out, huge}), "the size of x overflows");
    expect(logcumsumexp(TensorView{in, {4, 6}, {INT64_MIN, 1}}, y), "the offsets of x overflow");
    expect(logcumsumexp(x, TensorView{out, {4, 6}, {INT64_MAX / 2, 1}}),
           "the offsets of y overflow");
    // The stride of a dim of length 1 is never used.
    EXPECT_TRUE(logcumsumexp(TensorView{in, {1, 6}, {INT64_MIN, 1}}, TensorView{out, {1, 6}}).ok());
}

TEST_F(Arguments, BadAddresses) {
    expect(logcumsumexp(TensorView<float>{nullptr, {4, 6}}, y), "x has null data");
    expect(logcumsumexp(x, TensorView<float>{nullptr, {4, 6}}, {.reverse = true}),
           "y has null data");
    auto* odd = reinterpret_cast<float*>(reinterpret_cast<std::byte*>(in) + 2);
    expect(logcumsumexp(TensorView{odd, {4, 6}}, y), "is not aligned to its 4-byte elements");
}

TEST_F(Arguments, Overlaps) {
    expect(logcumsumexp(x, TensorView{out, {4, 6}, {0, 1}}), "y overlaps itself");
    expect(logcumsumexp(x, TensorView{out, {4, 6}, {5, 1}}), "y overlaps itself");
    expect(logcumsumexp(TensorView{out + 1, {4, 6}}, y), "overlaps x");
    expect(logcumsumexp(TensorView{out, {4, 6}, {1, 4}}, y), "overlaps x");
    expect(logcumsumexp_backward(y, x, y), "overlaps x");
    expect(logcumsumexp_backward(x, y, y), "overlaps dy");
}

TEST_F(Arguments, InterleavedSlicesDoNotOverlap) {
    EXPECT_TRUE(
        logcumsumexp(TensorView{out, {4, 6}, {12, 1}}, TensorView{out + 6, {4, 6}, {12, 1}}).ok());
    EXPECT_TRUE(logcumsumexp(TensorView{out, {24}, {2}}, TensorView{out + 1, {24}, {2}}).ok());
}

TEST_F(Arguments, BadWorkspaces) {
    const auto long_x = input.as<float>();
    const auto long_y = output.as<float>();
    const std::size_t bytes = logcumsumexp_workspace_size(long_x, long_y).bytes;
    ASSERT_GT(bytes, 0U);
    const DeviceBuffer<std::byte> memory(bytes + 16);
    const auto with = [&](void* data, std::size_t size) {
        return logcumsumexp(long_x, long_y, {}, {.workspace = {data, size}});
    };
    expect(with(memory.data(), bytes - 1), "but the call needs " + std::to_string(bytes));
    expect(with(memory.data() + 4, bytes), "is not aligned to 16 bytes");
    expect(with(nullptr, bytes), "workspace has null data");
    expect(with(out + 400, bytes), "overlaps y");
    EXPECT_TRUE(with(memory.data() + 16, bytes).ok());
}

TEST_F(Arguments, NamedInstances) {
    expect(logcumsumexp(x, y, {}, {.instance = "fast"}), "there are: strided short_rows");
    expect(logcumsumexp(input.as<float>(), output.as<float>(), {}, {.instance = "short_rows"}),
           "short_rows does not take this problem: a line is longer than a tile", OPS_UNSUPPORTED);
}

}  // namespace
}  // namespace ops::test
