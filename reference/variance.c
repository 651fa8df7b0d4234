/* The variance, the standard deviation and their gradients, by two passes in long double. */
#include "reference/variance.h"

#include <math.h>

#include "reference/fold.h"
#include "reference/reference.h"

/* The mean is `first` + `offset`, which keeps digits that one number would lose. */
typedef struct moments {
    long double first, offset, freedom, variance;
} moments;

static moments moments_of(double correction, int64_t n, const double* x) {
    moments all = {n > 0 && isfinite(x[0]) ? x[0] : 0, 0, fmaxl((long double)n - correction, 0),
                   n > 0 ? 0 : NAN};
    for (int64_t i = 0; i < n; ++i) all.offset += x[i] - all.first;
    all.offset /= (long double)n;
    for (int64_t i = 0; i < n; ++i) {
        const long double gap = x[i] - all.first - all.offset;
        all.variance += gap * gap;
    }
    all.variance /= all.freedom;
    return all;
}

ops_folded ops_reference_spread(ops_spread what, double correction, int64_t n, const double* x) {
    const long double square = moments_of(correction, n, x).variance;
    const double y = (double)(what == OPS_DEVIATION ? sqrtl(square) : square);
    return (ops_folded){y, y, 0};
}

/* The terms of a deviation are itself and those of the mean, whose size is the line's deviation. */
void ops_reference_spread_gradient(ops_spread what, double correction, int64_t n, const double* x,
                                   double dy, double dmean, ops_folded* dx) {
    const moments all = moments_of(correction, n, x);
    const long double root = sqrtl(all.variance);
    if (what == OPS_DEVIATION && root == 0) dy = 0;
    const long double factor = (what == OPS_VARIANCE ? 2 : 1 / root) * dy / all.freedom;
    const long double shift = dmean / (long double)n;
    for (int64_t i = 0; i < n; ++i) {
        const long double gap = x[i] - all.first - all.offset;
        dx[i].value = (double)((dy == 0 ? 0 : gap * factor) + shift);
        dx[i].scale = (double)((dy == 0 ? 0 : (fabsl(gap) + root) * fabsl(factor)) + fabsl(shift));
    }
}

static void spread(ops_verifier* v, int mode) {
    const int64_t n = ops_steps(v, "x");
    const double correction = ops_real_option(v, "correction", 1);
    while (ops_next_line(v)) {
        const double* x = ops_values(v, "x");
        const ops_folded y = ops_reference_spread((ops_spread)mode, correction, n, x);
        ops_expect(v, "y", &y, 1);
        const ops_folded mean = ops_reference_reduce(OPS_FOLD_MEAN, n, x);
        ops_expect(v, "mean", &mean, 1);
    }
}

static void gradient(ops_verifier* v, int mode) {
    const int64_t n = ops_steps(v, "x");
    const double correction = ops_real_option(v, "correction", 1);
    ops_folded* dx = ops_scratch(v, n, sizeof *dx);
    while (ops_next_line(v)) {
        const double* dmean = ops_values(v, "dmean");
        ops_reference_spread_gradient((ops_spread)mode, correction, n, ops_values(v, "x"),
                                      *ops_values(v, "dy"), dmean != NULL ? *dmean : 0, dx);
        ops_expect(v, "dx", dx, 2);
    }
}

static const ops_edge_case variances[] = {
    {"f32 f64", "--shape 4", "x = 1000001..1000004", "y = 1.66666667~2e-7"},
    {"f32", "--shape 3", "x = 1000001 1000002 1000004", "y = 2.33333333~3e-7"},
    {"f32", "--shape 30000 --correction 0", "x = 10000*1000001 10000*1000002 10000*1000004",
     "y = 1.55555556~1e-6"},
    {OPS_FLOATS, "--shape 5001", "x = 0.1", "y = 0"},
    {"f32", "--shape 2000 --correction 0", "x = 1000*0x1p63 1000*-0x1p63", "y = 0x1p126~1e-6"},
    {"f32", "--shape 1", "x = 5", "y = nan"},
    {"f32", "--shape 1 --correction 0", "x = 5", "y = 0"},
    {"f32", "--shape 2 --correction 3", "x = 1 2", "y = inf"},
    {"f32", "--shape 2 --correction 0.5", "x = 0 3", "y = 3"},
    {"f32", "--shape 0", "", "y = nan"},
    {"f32", "--shape 1 --correction 0", "x = inf", "y = nan"},
    {0}};

static const ops_edge_case deviations[] = {
    {"f32", "--shape 3", "x = 1e30 2e30 3e30", "y = 1e30~1e-6"},
    {"f32", "--shape 3", "x = 1e-30 2e-30 3e-30", "y = 1e-30~1e-6"},
    {"f32", "--shape 2 --correction 0", "x = 3e38 -3e38", "y = 3e38~1e-6"},
    {"f64", "--shape 3", "x = 1e200 2e200 3e200", "y = 1e200~1e-14"},
    {"f64", "--shape 3", "x = 1e-200 2e-200 3e-200", "y = 1e-200~1e-14"},
    {0}};

static const ops_edge_case with_means[] = {
    {"f32", "--shape 3", "x = 0x1p127", "y = 0; mean = 0x1p127"},
    {"f32", "--shape 3", "x = 1 inf 2", "y = nan; mean = inf"},
    {"f32", "--shape 0", "", "y = nan; mean = nan"},
    {0}};

static const ops_edge_case of_variances[] = {
    {"f32", "--shape 3", "x = 1000001 1000002 1000004; dy = 3", "dx = -4~1e-6 -1~1e-6 5~1e-6"},
    {OPS_FLOATS, "--shape 2 --dmean", "x = 1 3; dy = 1; dmean = 4", "dx = 0 4"},
    {"f32", "--shape 1 --dmean", "x = 5; dy = 0; dmean = 4", "dx = 4"},
    {0}};

static const ops_edge_case of_deviations[] = {
    {OPS_FLOATS, "--shape 3x3 --dim 1", "x = 7; dy = 1 inf nan", "dx = 9*0"},
    {"f32", "--shape 2 --correction 0", "x = 3e37 -3e37; dy = 2", "dx = 1~1e-6 -1~1e-6"},
    {"f32", "--shape 2", "x = 3e38 -3e38; dy = 1", "dx = 0.707107~1e-5 -0.707107~1e-5"},
    {"f32", "--shape 2 --correction 0", "x = 0x1p-133 0; dy = 2", "dx = 1~1e-5 -1~1e-5"},
    {0}};

static const ops_target targets[] = {{"2097152x128, dim 1", "--shape 2097152x128 --dim 1", 95, 90},
                                     {"65536x4096, dim 1", "--shape 65536x4096 --dim 1", 95, 90},
                                     {"2^28", "--shape 268435456", 95, 90},
                                     {"65536x4096, dim 0", "--shape 65536x4096 --dim 0", 0, 0},
                                     {0}};

#define SPREAD(name, ...) \
    const ops_reference ops_reference_of_##name = {__VA_ARGS__, .samples = &ops_reduce_samples}

SPREAD(var, spread, OPS_VARIANCE, .edge_cases = variances, .targets = targets, .group = "reduce");
SPREAD(std, spread, OPS_DEVIATION, .edge_cases = deviations);
SPREAD(var_mean, spread, OPS_VARIANCE, .edge_cases = with_means);
SPREAD(std_mean, spread, OPS_DEVIATION, .edge_cases = with_means);

const ops_reference ops_reference_of_var_backward = {
    gradient, OPS_VARIANCE, .samples = &ops_reduce_gradient_samples, .edge_cases = of_variances};
const ops_reference ops_reference_of_std_backward = {
    gradient, OPS_DEVIATION, .samples = &ops_reduce_gradient_samples, .edge_cases = of_deviations};
