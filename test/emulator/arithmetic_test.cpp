// The compiler knows what each instruction means, so its expansion of an exact operation must give
// the host's bits.
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <type_traits>
#include <vector>

#include <gtest/gtest.h>

#include "ops/backend/float16.hpp"
#include "ops/backend/math.hpp"
#include "ops/core/device_buffer.hpp"
#include "ops/core/for_each.hpp"

namespace ops::emulator {
namespace {

constexpr int count = 512;

template <class T>
using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

/// The ends of the type's range, and random bits of every length.
template <class T>
std::vector<T> operands() {
    using Limits = std::numeric_limits<T>;
    std::vector<T> all{0,
                       1,
                       3,
                       Limits::max(),
                       Limits::min(),
                       Limits::lowest(),
                       Limits::denorm_min(),
                       Limits::infinity(),
                       Limits::quiet_NaN()};
    std::mt19937_64 random(1);
    while (all.size() < count) {
        const auto bits = static_cast<Bits<T>>(random());
        all.push_back(
            std::bit_cast<T>(bits >> (all.size() % 4 == 0 ? random() % (8 * sizeof(T)) : 0)));
    }
    return all;
}

/// Applies the function to every pair of operands.
template <class T, class Function>
void expect_the_hosts_results(Function function) {
    const std::vector<T> given = operands<T>();
    const DeviceBuffer<T> from(given), to(count * count);
    const auto apply = [=, x = from.data(), y = to.data()](std::int64_t i) {
        y[i] = function(x[i / count], x[i % count]);
    };
    throw_on_error(detail::for_each<1>(count * count, apply));
    const std::vector<T> results = to.to_host();
    for (std::size_t i = 0; i < results.size(); ++i) {
        const T a = given[i / count], b = given[i % count], expected = function(a, b);
        if (std::isnan(expected) && std::isnan(results[i])) continue;
        ASSERT_EQ(std::bit_cast<Bits<T>>(results[i]), std::bit_cast<Bits<T>>(expected))
            << std::hexfloat << a << " and " << b;
    }
}

template <class T>
struct InterpretedFloats : testing::Test {};
using Floats = testing::Types<float, double>;
TYPED_TEST_SUITE(InterpretedFloats, Floats);

TYPED_TEST(InterpretedFloats, Divide) {
    expect_the_hosts_results<TypeParam>([](auto a, auto b) { return a / b; });
}

TYPED_TEST(InterpretedFloats, TakeRoots) {
    expect_the_hosts_results<TypeParam>([](auto a, auto b) { return std::sqrt(a + b); });
}

// The host takes the plain form of these, and each target its own.
TEST(InterpretedFloats32, RoundToBfloat16) {
    for (const int which : {0, 1}) {
        expect_the_hosts_results<float>([which](float a, float b) {
            return detail::unpack<bfloat16>(detail::pack<bfloat16>(a, b), which);
        });
    }
}

/// The two zeros tie, and adding 0 makes them alike.
TEST(InterpretedFloats32, KeepNanInAnExtreme) {
    expect_the_hosts_results<float>([](float a, float b) { return detail::min_or_nan(a, b) + 0; });
    expect_the_hosts_results<float>([](float a, float b) {
        detail::RunningMax<float> running{a};
        running.take(b);
        running.take(-1);
        return running.value() + 0;
    });
}

template <class T>
struct InterpretedIntegers : testing::Test {};
using Integers = testing::Types<std::int32_t, std::uint32_t, std::int64_t, std::uint64_t>;
TYPED_TEST_SUITE(InterpretedIntegers, Integers);

TYPED_TEST(InterpretedIntegers, Divide) {
    expect_the_hosts_results<TypeParam>([](auto a, auto b) { return b == 0 ? a : a / 2 / b; });
}

TYPED_TEST(InterpretedIntegers, RoundToFloats) {
    expect_the_hosts_results<TypeParam>([](auto a, auto b) {
        return static_cast<TypeParam>(std::bit_cast<std::uint32_t>(static_cast<float>(a ^ b)));
    });
}

}  // namespace
}  // namespace ops::emulator
