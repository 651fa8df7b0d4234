#include <cstdint>
#include <random>

#include <gtest/gtest.h>

#include "ops/core/integer.hpp"

namespace ops::test {
namespace {

TEST(Divisor, IsExactOverItsWholeRange) {
    std::mt19937 random(1);
    const auto draw = [&] { return static_cast<int>(random() >> (1 + random() % 31)); };
    for (int round = 0; round < 20'000; ++round) {
        const int divisor = round == 0 ? INT32_MAX : draw() / 2 + 1;
        const int last_multiple = INT32_MAX / divisor * divisor;
        for (const int n :
             {0, divisor - 1, divisor, last_multiple - 1, last_multiple, INT32_MAX, draw()}) {
            ASSERT_EQ(detail::Divisor(divisor).divide(n), n / divisor) << n << " / " << divisor;
            ASSERT_EQ(detail::Divisor(divisor).remainder(n), n % divisor);
        }
    }
}

}  // namespace
}  // namespace ops::test
