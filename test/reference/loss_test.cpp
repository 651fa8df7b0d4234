#include "reference/loss.h"

#include <array>
#include <cmath>
#include <cstddef>

#include <gtest/gtest.h>

namespace {

using Row = std::array<double, 3>;
constexpr Row target{1, 0, 0.25};
constexpr Row weight{2, -1, 0.5};

double loss_of(const Row& x) {
    double loss = 0;
    double scale = 0;
    ops_reference_soft_margin(3, x.data(), target.data(), weight.data(), &loss, &scale);
    return loss;
}

TEST(LossReference, IsThePlainFormulaWhereThatHolds) {
    const Row x{0.5, -1, 2};
    double want = 0;
    for (std::size_t c = 0; c < 3; ++c) {
        const double p = 1 / (1 + std::exp(-x[c]));
        want -= weight[c] * (target[c] * std::log(p) + (1 - target[c]) * std::log(1 - p)) / 3;
    }
    EXPECT_NEAR(loss_of(x), want, 1e-15);
}

TEST(LossReference, HasTheGradientOfItsLoss) {
    const Row x{0.5, -1, 2};
    Row dx{}, scale{};
    ops_reference_soft_margin_backward(3, x.data(), target.data(), weight.data(), 7, dx.data(),
                                       scale.data());
    for (std::size_t c = 0; c < 3; ++c) {
        Row above = x, below = x;
        above[c] += 1e-6;
        below[c] -= 1e-6;
        EXPECT_NEAR(dx[c], 7 * (loss_of(above) - loss_of(below)) / 2e-6, 1e-8);
    }
}

}  // namespace
