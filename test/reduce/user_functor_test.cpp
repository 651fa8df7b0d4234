// The reduce engine with a user's functor, and with maps.
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "ops/reduce.hpp"
#include "test/support/user_functors.hpp"

namespace ops::test {
namespace {

/// Notes any value but 1.
struct ExpectsOne {
    int* surprises;

    OPS_HOST_DEVICE float operator()(float x) const {
        if (x != 1) *surprises = 1;
        return x;
    }
};

struct SquaredDistance {
    explicit SquaredDistance(float origin) : from(origin) {}

    float from;

    OPS_HOST_DEVICE float operator()(float x) const { return (x - from) * (x - from); }
};

/// Calls `run(strides, execution)` for each instance, with the strides of 16 lines of 81 along
/// rows and along columns. `run` returns 1 if the instance took the problem.
template <class DeviceOp, class Run>
void for_each_instance(const Run& run) {
    for (const auto& instance : DeviceOperationInstanceFactory<DeviceOp>::GetInstances()) {
        const std::string name = instance->GetTypeString();
        SCOPED_TRACE(name);
        int taken = 0;
        for (const Dims& strides : {Dims{81, 1}, Dims{1, 16}}) {
            taken += run(strides, Execution{.allow_nondeterministic = true, .instance = name});
        }
        EXPECT_GT(taken, 0);
    }
}

TEST(UserReduction, AFunctorWithThreeMembers) {
    std::vector<std::int32_t> values(std::size_t{16} * 81);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<int>(i * i);
    const DeviceBuffer<std::int32_t> x(values);
    for_each_instance<DeviceReduce<int, int, Xor>>(
        [&](const Dims& strides, const Execution& execution) {
            const DeviceBuffer<std::int32_t> y(std::vector(16, -1));
            if (!reduction<Xor>(TensorView{x.data(), {16, 81}, strides}, TensorView{y.data(), {16}},
                                {{1}}, execution)
                     .ok()) {
                return 0;
            }
            std::vector<std::int32_t> want(16);
            for (int i = 0; i < 16 * 81; ++i) {
                want[static_cast<std::size_t>(i / 81)] ^=
                    values[static_cast<std::size_t>(i / 81 * strides[0] + i % 81 * strides[1])];
            }
            EXPECT_EQ(y.to_host(), want);
            return 1;
        });
}

TEST(UserReduction, PaddingIsNoSample) {
    for_each_instance<DeviceReduce<float, float, Variance>>(
        [](const Dims& strides, const Execution& execution) {
            std::vector<float> ramps(std::size_t{16} * 81);
            for (int i = 0; i < 16 * 81; ++i) {
                ramps.begin()[i / 81 * strides[0] + i % 81 * strides[1]] = static_cast<float>(i);
            }
            const DeviceBuffer<float> x(ramps);
            const DeviceBuffer<float> y(16);
            for (const int length : {4, 79}) {
                if (!reduction<Variance>(TensorView{x.data(), {16, length}, strides},
                                         TensorView{y.data(), {16}}, {{1}}, execution)
                         .ok()) {
                    return 0;
                }
                for (const float got : y.to_host()) {
                    EXPECT_NEAR(got / variance_of_ramp(length), 1, 1e-4);
                }
            }
            return 1;
        });
}

// The padding of a tile must not pass through `before`, which makes 4 of a 0.
TEST(UserReduction, MapsComeBeforeAndAfterAndAheadOfAlphaAndBeta) {
    const DeviceBuffer<float> x(std::vector(16 * 81, 5.0F));
    using DeviceOp = DeviceMapReduce<float, float, reduce::Add, SquaredDistance, map::Sqrt>;
    for_each_instance<DeviceOp>([&](const Dims& strides, const Execution& execution) {
        const DeviceBuffer<float> y(std::vector(16, 7.0F));
        if (!map_reduce<reduce::Add>(TensorView{x.data(), {16, 81}, strides},
                                     TensorView{y.data(), {16}},
                                     Maps{SquaredDistance{2}, map::Sqrt{}}, {{1}, 2, -1}, execution)
                 .ok()) {
            return 0;
        }
        EXPECT_EQ(y.to_host(), std::vector(16, 2 * 27.0F - 7));
        return 1;
    });
}

TEST(UserReduction, AMapSeesOnlyElementsOfTheTensor) {
    const DeviceBuffer<float> x(std::vector(16 * 81, 1.0F));
    const DeviceBuffer<int> surprises(std::vector{0});
    using DeviceOp = DeviceMapReduce<float, float, reduce::Add, ExpectsOne, map::Divide>;
    for_each_instance<DeviceOp>([&](const Dims& strides, const Execution& execution) {
        const DeviceBuffer<float> y(16);
        if (!map_reduce<reduce::Add>(
                 TensorView{x.data(), {16, 81}, strides}, TensorView{y.data(), {16}},
                 Maps{ExpectsOne{surprises.data()}, map::Divide{40.5F}}, {{1}}, execution)
                 .ok()) {
            return 0;
        }
        EXPECT_EQ(surprises.to_host()[0], 0);
        EXPECT_EQ(y.to_host(), std::vector(16, 2.0F));
        return 1;
    });
}

TEST(UserReduction, AnIndexIsThatOfTheMappedExtreme) {
    const DeviceBuffer<float> x(std::vector<float>{9, -1, 4, 0, 7});
    const DeviceBuffer<float> distance(1);
    const DeviceBuffer<std::int64_t> index(1);
    throw_on_error(map_reduce_with_index<reduce::Min>(
        TensorView{x.data(), {5}}, TensorView{distance.data(), {}}, TensorView{index.data(), {}},
        Maps{SquaredDistance{6.5F}, map::Sqrt{}}));
    EXPECT_EQ(index.to_host()[0], 4);
    EXPECT_EQ(distance.to_host()[0], 0.5);
}

TEST(UserReduction, MapsHaveQueriesAndDeviceOps) {
    const TensorView<float> x{nullptr, {5}};
    const TensorView<float> y{nullptr, {}};
    const TensorView<std::int64_t> index{nullptr, {}};
    const Maps maps{SquaredDistance{0}, map::Sqrt{}};
    EXPECT_TRUE(map_reduce_workspace_size<reduce::Add>(x, y, maps).status.ok());
    EXPECT_TRUE(map_reduce_with_index_workspace_size<reduce::Min>(x, y, index, maps).status.ok());
    using Nearest = DeviceMapReduceWithIndex<float, reduce::Min, SquaredDistance, map::Sqrt>;
    EXPECT_FALSE(DeviceOperationInstanceFactory<Nearest>::GetInstances().empty());
}

TEST(UserReduction, AnAtomicSumIsLoweredOnce) {
    const DeviceBuffer<float> x(std::vector(90'000, 1.0F));
    const DeviceBuffer<float> y(1);
    throw_on_error(
        reduction<RootOfSquares>(TensorView{x.data(), {x.size()}}, TensorView{y.data(), {}}, {},
                                 {.allow_nondeterministic = true, .instance = "atomic"}));
    EXPECT_EQ(y.to_host()[0], 300);
}

}  // namespace
}  // namespace ops::test
