// The engine with functors other than LogAddExp.
#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "ops/ops.hpp"
#include "test/support/compose.hpp"
#include "test/support/user_functors.hpp"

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

TEST(UserFunctor, KeepsOperandOrderInEachSegment) {
    const std::vector<std::int64_t> maps = random_maps(9000);
    const DeviceBuffer<std::int64_t> x(maps);
    const DeviceBuffer<std::int32_t> offsets(std::vector<std::int32_t>{0, 4500, 4500, 9000});
    const TensorView line{x.data(), {9000}};
    throw_on_error(
        scan<Compose>(line, line, {.reverse = true, .offsets = TensorView{offsets.data(), {4}}}));
    EXPECT_TRUE(x.to_host() == compose_serially(maps, 4500, 1, false, true));
}

/// Scans two ramps of `length` in two pieces, or in one if `cut` is 0.
Status expect_running_variance(const std::string& instance, int length, int cut, bool reverse) {
    std::vector<float> ramps(2 * static_cast<std::size_t>(length));
    std::iota(ramps.begin(), ramps.end(), 101.0F);
    const DeviceBuffer<float> x(ramps);
    constexpr int words = scan_state_words<float, Variance>;
    const DeviceBuffer<double> memory(std::size_t{2} * words);
    const TensorView state{memory.data(), {2, words}};
    const auto piece = [&](int first, int steps, ScanOptions options) {
        const TensorView part{
            x.data() + (reverse ? length - first - steps : first), {2, steps}, {length, 1}};
        options.dim = 1;
        options.reverse = reverse;
        return scan<Variance>(part, part, options, {.instance = instance});
    };
    Status status = cut > 0 ? piece(0, cut, {.final = state}) : piece(0, length, {});
    if (cut > 0 && status.ok()) status = piece(cut, length - cut, {.initial = state});
    if (!status.ok()) return status;

    const std::vector<float> y = x.to_host();
    for (int i = 0; i < 2 * length && !testing::Test::HasFailure(); ++i) {
        const double want = variance_of_ramp(reverse ? length - i % length : i % length + 1);
        EXPECT_NEAR(y.begin()[i], want, 1e-3 * want) << instance << " " << length << " at " << i;
    }
    return status;
}

TEST(UserFunctor, PaddingIsNoSampleAndAStateOfSeveralNumbersTravelsAsBits) {
    for (const auto& op :
         DeviceOperationInstanceFactory<DeviceScan<float, Variance>>::GetInstances()) {
        int taken = 0;
        for (const int length : {4, 37, 1001, 9001}) {
            for (const int cut : {0, length / 3}) {
                for (const bool reverse : {false, true}) {
                    if (expect_running_variance(op->GetTypeString(), length, cut, reverse).ok()) {
                        ++taken;
                    }
                }
            }
        }
        EXPECT_GE(taken, 4) << op->GetTypeString();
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
