// The engine with functors other than LogAddExp.
#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <gtest/gtest.h>

#include "ops/ops.hpp"
#include "test/support/compose.hpp"

namespace ops::test {
namespace {

TEST(UserFunctor, EveryInstanceKeepsOperandOrder) {
    using Shape = std::array<std::size_t, 3>;
    const std::vector<Shape> shapes{{300, 3, 1},  {9, 101, 1},  {5, 500, 1},   {3, 1999, 1},
                                    {1, 100, 37}, {2, 2300, 3}, {1, 3000, 34}, {1, 140'001, 1}};
    for (const auto& instance :
         DeviceOperationInstanceFactory<DeviceScan<std::int64_t, Compose>>::GetInstances()) {
        const std::string name = instance->GetTypeString();
        int taken = 0;
        for (const Shape& shape : shapes) {
            const std::vector<std::int64_t> maps = random_maps(shape[0] * shape[1] * shape[2]);
            const DeviceBuffer<std::int64_t> x(maps);
            for (const int flags : {0, 1, 2, 3}) {
                const DeviceBuffer<std::int64_t> y(std::vector<std::int64_t>(maps.size()));
                const ScanOptions options{1, flags % 2 == 1, flags >= 2};
                const Status status =
                    scan<Compose>(TensorView{x.data(), shape}, TensorView{y.data(), shape}, options,
                                  {.instance = name});
                if (status.code() == OPS_UNSUPPORTED) continue;
                ASSERT_TRUE(status.ok()) << status.message();
                ++taken;
                ASSERT_TRUE(y.to_host() == compose_serially(maps, shape[1], shape[2],
                                                            options.exclusive, options.reverse))
                    << name << " " << Dims(shape) << " flags " << flags;
            }
        }
        EXPECT_GE(taken, 12) << name;
    }
}

TEST(UserFunctor, AStateIsLiftedOnce) {
    std::vector<std::int32_t> values(30'001);
    std::vector<std::int32_t> want(values.size());
    std::int32_t total = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
        values[i] = static_cast<std::int32_t>(i % 7) - 3;
        want[i] = total += values[i] * values[i];
    }
    const DeviceBuffer<std::int32_t> x(values);
    const TensorView view{x.data(), {values.size()}};
    throw_on_error(scan<reduce::SquaredAdd>(view, view));
    EXPECT_TRUE(x.to_host() == want);
}

}  // namespace
}  // namespace ops::test
