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

TEST(UserFunctor, GoesOnFromAState) {
    const std::vector<std::int64_t> maps = random_maps(5000);
    const DeviceBuffer<std::int64_t> x(maps);
    const DeviceBuffer<scan_state_t<std::int64_t>> memory(1);
    const TensorView state{memory.data(), {}};
    const TensorView first{x.data(), {1234}};
    const TensorView second{x.data() + 1234, {5000 - 1234}};
    throw_on_error(scan<Compose>(first, first, {.final = state}));
    throw_on_error(scan<Compose>(second, second, {.initial = state, .final = state}));
    const auto want = compose_serially(maps, maps.size(), 1, false, false);
    EXPECT_TRUE(x.to_host() == want);
    EXPECT_EQ(memory.to_host()[0], want.back());
}

// Without the scan's own kernels, which would take long to compile.
TEST(UserFunctor, AStateOfSeveralNumbersTravelsAsBits) {
    using Carry = detail::FunctorCarry<float, reduce::Hypot>;
    constexpr int words = scan_state_words<float, reduce::Hypot>;
    static_assert(words > 0);
    const DeviceBuffer<double> memory(words);
    const TensorView state{memory.data(), {words}};
    const DeviceBuffer<Carry::State> slots(4);
    const auto start_after = [&](float value, const ScanOptions& options) {
        const TensorView<float> x{nullptr, {1}};
        const auto problem = detail::Scan<float, reduce::Hypot>::describe(x, x, options).problem;
        const detail::Carrying<Carry> carrying(problem, slots.data());
        const Carry::State total = Carry::M::lift(value);
        throw_on_error(copy_memory(carrying.carried().totals, &total, sizeof total));
        throw_on_error(carrying.close({}));
        throw_on_error(carrying.open({}));
        return Carry::M::lower(slots.to_host()[0]);
    };
    start_after(3e30F, {.final = state});
    EXPECT_FLOAT_EQ(start_after(4e30F, {.initial = state, .final = state}), 5e30F);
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
