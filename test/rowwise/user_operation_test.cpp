// The row-wise engine with a user's operation.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <gtest/gtest.h>

#include "ops/rowwise.hpp"

namespace ops::test {
namespace {

/// It has every optional part: data, `before`, a functor with a state, and a struct for a row.
struct Tilted {
    using Functor = reduce::LogAddExp;

    struct Finished {
        float logsumexp, length;
    };

    float power;

    OPS_HOST_DEVICE float before(float x) const { return power * x; }
    OPS_HOST_DEVICE static Finished finish(float total, std::int64_t length) {
        return {total, static_cast<float>(length)};
    }
    OPS_HOST_DEVICE float operator()(float x, Finished row) const {
        return x - row.logsumexp + 1 / row.length;
    }
};

TEST(UserRowwise, ReducesFinishesAndMapsOnEitherAxis) {
    for (const std::size_t length : {7U, 64U, 20'001U}) {
        std::vector<float> values(3 * length);
        for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(std::sin(i));
        const DeviceBuffer<float> x(values), y(values.size());
        for (const int dim : {0, 1}) {
            const Dims shape = dim == 1 ? Dims{3, length} : Dims{length, 3};
            const TensorView in{x.data(), shape}, out{y.data(), shape};
            ASSERT_EQ(rowwise(in, out, Tilted{2}, {dim}).message(), "");
            const std::vector<float> got = y.to_host();
            const auto row_of = [&](std::size_t i) { return dim == 1 ? i / length : i % 3; };
            double sums[3] = {};
            for (std::size_t i = 0; i < got.size(); ++i) {
                sums[row_of(i)] += std::exp(2.0 * values[i]);
            }
            for (std::size_t i = 0; i < got.size(); ++i) {
                const double want =
                    values[i] - std::log(sums[row_of(i)]) + 1 / static_cast<double>(length);
                ASSERT_NEAR(got[i], want, 1e-5) << length << " steps along " << dim << ", at " << i;
            }
        }
    }
}

TEST(UserRowwise, HasAQueryAndADeviceOp) {
    const TensorView<float> x{nullptr, {2, 100'000}};
    EXPECT_GT(rowwise_workspace_size(x, x, Tilted{1}).bytes, 0U);
    EXPECT_EQ((DeviceOperationInstanceFactory<DeviceRowwise<float, Tilted>>::GetInstances().size()),
              1U);
}

}  // namespace
}  // namespace ops::test
