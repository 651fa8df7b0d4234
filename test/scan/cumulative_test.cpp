// cumsum, cumprod, cummax and cummin.
#include <cstdint>
#include <vector>

#include "ops/scan.hpp"
#include "src/hardware.hpp"
#include "test/support/trial.hpp"

namespace ops::test {
namespace {

TEST(Cumulative, EachOneCallFunction) {
    using Floats = std::vector<float>;
    const DeviceBuffer<float> input(Floats{1, 3, 3, -2, 3});
    const DeviceBuffer<float> output(5);
    const DeviceBuffer<std::int64_t> indices(5);
    const TensorView x{input.data(), {5}};
    const TensorView y{output.data(), {5}};
    throw_on_error(cumsum(x, y));
    EXPECT_EQ(output.to_host(), (Floats{1, 4, 7, 5, 8}));
    throw_on_error(cumprod(x, y, {.exclusive = true}));
    EXPECT_EQ(output.to_host(), (Floats{1, 1, 3, 9, -18}));
    throw_on_error(cummax(x, y, TensorView{indices.data(), {5}}));
    EXPECT_EQ(output.to_host(), (Floats{1, 3, 3, 3, 3}));
    EXPECT_EQ(indices.to_host(), (std::vector<std::int64_t>{0, 1, 2, 2, 4}));
    throw_on_error(cummin(x, x, TensorView{indices.data(), {5}}, {.reverse = true}));
    EXPECT_EQ(input.to_host(), (Floats{-2, -2, -2, -2, 3}));
    EXPECT_EQ(indices.to_host(), (std::vector<std::int64_t>{3, 3, 3, 3, 4}));

    const Status status = cummax(x, y, TensorView{indices.data(), {5}}, {.exclusive = true});
    EXPECT_PRED_FORMAT2(testing::IsSubstring, "exclusive", status.message());
}

TEST(Cumulative, ALongSumDoesNotDrift) {
    constexpr std::int64_t length = 1 << (on_gpu ? 24 : 20);
    check_instances({{"cumsum", {length}}, {{"x", {0.1}}}});
    check_instances({{"cumsum", {length / 16, 16}, "--dim 0"}, {{"x", {0.1}}}});
}

}  // namespace
}  // namespace ops::test
