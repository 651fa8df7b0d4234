// The oracle, against results worked out by hand.
#include "reference/fold.h"

#include <cmath>
#include <cstdint>
#include <numbers>
#include <vector>

#include <gtest/gtest.h>

namespace {

ops_folded reduced(ops_fold fold, const std::vector<double>& x) {
    return ops_reference_reduce(fold, std::ssize(x), x.data());
}

TEST(FoldReference, Reductions) {
    const std::vector<double> x{3, -4, 12, -1};
    EXPECT_EQ(reduced(OPS_FOLD_SUM, x).value, 10);
    EXPECT_EQ(reduced(OPS_FOLD_SUM, x).scale, 20);
    EXPECT_EQ(reduced(OPS_FOLD_MEAN, x).value, 2.5);
    EXPECT_EQ(reduced(OPS_FOLD_PROD, x).value, 144);
    EXPECT_EQ(reduced(OPS_FOLD_MAX, x).index, 2);
    EXPECT_EQ(reduced(OPS_FOLD_MIN, x).value, -4);
    EXPECT_EQ(reduced(OPS_FOLD_ABS_MAX, {3, -4}).value, 4);
    EXPECT_EQ(reduced(OPS_FOLD_NORM1, x).value, 20);
    EXPECT_DOUBLE_EQ(reduced(OPS_FOLD_NORM2, {3e300, -4e300, 12e300}).value, 13e300);
    EXPECT_DOUBLE_EQ(reduced(OPS_FOLD_LOGSUMEXP, {900, 900}).value, 900 + std::numbers::ln2);
    EXPECT_EQ(reduced(OPS_FOLD_MAX, {1, NAN, 5, NAN}).index, 1);
}

TEST(FoldReference, ALongSumKeepsItsDigits) {
    EXPECT_DOUBLE_EQ(reduced(OPS_FOLD_MEAN, std::vector(1 << 22, 0.1)).value, 0.1);
}

TEST(FoldReference, Scans) {
    const double x[] = {1, 3, 3, 2};
    ops_folded y[4];
    ops_reference_scan(OPS_FOLD_SUM, 4, x, true, true, y);
    EXPECT_EQ((std::vector{y[0].value, y[1].value, y[2].value, y[3].value}),
              (std::vector<double>{8, 5, 2, 0}));
    ops_reference_scan(OPS_FOLD_MAX, 4, x, false, false, y);
    EXPECT_EQ((std::vector{y[0].index, y[1].index, y[2].index, y[3].index}),
              (std::vector<std::int64_t>{0, 1, 2, 2}));
}

TEST(FoldReference, IntegersWrap) {
    const std::int64_t x[] = {INT32_MAX, 2};
    EXPECT_EQ(ops_reference_reduce_integers(OPS_FOLD_SUM, 32, 2, x).value, INT32_MIN + 1);
    EXPECT_EQ(ops_reference_reduce_integers(OPS_FOLD_PROD, 32, 2, x).value, -2);
    EXPECT_EQ(ops_reference_reduce_integers(OPS_FOLD_PROD, 64, 2, x).value, 2LL * INT32_MAX);
    EXPECT_EQ(ops_reference_wrap(200, 8), -56);
}

}  // namespace
