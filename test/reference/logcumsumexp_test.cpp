// The oracle against the definition, and the error measure against planted errors.
#include <cmath>
#include <cstddef>

#include <gtest/gtest.h>

#include "ops/profile/error.h"
#include "reference/logcumsumexp.h"
#include "test/support/generator.hpp"

namespace ops::test {
namespace {

TEST(Reference, FollowsTheDefinition) {
    constexpr std::size_t n = 40;
    const Values x = random_values(n, 1);
    const Values dy = random_values(n, 2);
    for (const int flags : {0, 1, 2, 3}) {
        const bool exclusive = flags % 2 == 1;
        const bool reverse = flags >= 2;
        const auto counts = [&](std::size_t i, std::size_t j) {
            return i == j ? !exclusive : (i < j) != reverse;
        };
        Values sums(n);
        Values y(n);
        Values dx(n);
        Values scale(n);
        ops_reference_logcumsumexp(n, x.data(), exclusive, reverse, y.data(), scale.data());
        for (std::size_t j = 0; j < n; ++j) {
            for (std::size_t i = 0; i < n; ++i) sums[j] += counts(i, j) ? std::exp(x[i]) : 0;
            EXPECT_NEAR(std::exp(y[j]), sums[j], 1e-14 * sums[j]);
        }
        ops_reference_logcumsumexp_backward(n, x.data(), dy.data(), exclusive, reverse, dx.data(),
                                            scale.data());
        for (std::size_t i = 0; i < n; ++i) {
            double gradient = 0;
            double magnitude = 0;
            for (std::size_t j = 0; j < n; ++j) {
                const double term = counts(i, j) ? dy[j] * std::exp(x[i]) / sums[j] : 0;
                gradient += term;
                magnitude += std::abs(term);
            }
            EXPECT_NEAR(dx[i], gradient, 1e-14 * magnitude);
            EXPECT_NEAR(scale[i], magnitude, 1e-14 * magnitude);
        }
    }
}

TEST(Reference, TheErrorMeasureForgivesOneRoundingAndNoMore) {
    const auto error = [](ops_dtype dtype, double got, double want, double scale = 1) {
        return ops_reference_error(dtype, 1, &got, &want, &scale, 1);
    };
    EXPECT_NEAR(error(OPS_F32, 1.001, 1, 2), 5e-4, 1e-12);
    EXPECT_EQ(error(OPS_BF16, 1, 1 + 0x1p-8), 0);
    EXPECT_NEAR(error(OPS_BF16, 1, 1 + 0x1p-7), 0x1p-8, 1e-12);
    EXPECT_EQ(error(OPS_F16, 1, 1 + 0x1p-11), 0);
    EXPECT_NEAR(error(OPS_F16, 1, 1 + 0x1p-10), 0x1p-11, 1e-12);
    EXPECT_EQ(error(OPS_F32, NAN, NAN), 0);
    EXPECT_EQ(error(OPS_F32, NAN, 1), inf);
    EXPECT_EQ(error(OPS_F32, inf, -inf), inf);
    EXPECT_EQ(error(OPS_F32, 1e-20, 0, 0), inf);
    EXPECT_EQ(error(OPS_F32, 5, 1, NAN), inf);
}

}  // namespace
}  // namespace ops::test
