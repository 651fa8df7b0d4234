/* The variance and the standard deviation of each segment, and their gradients. A line is a column.
 */
#include "reference/segment.h"
#include "reference/variance.h"

static void spread(ops_verifier* v, int mode) {
    const ops_groups groups = ops_groups_of(v);
    const double correction = ops_real_option(v, "correction", 1);
    ops_folded* y = ops_scratch(v, groups.segments, sizeof *y);
    while (ops_next_line(v)) {
        const double* x = ops_values(v, "data");
        for (int64_t s = 0; s < groups.segments; ++s) {
            const int64_t n = ops_group_size(&groups, s);
            y[s] = n > 0 ? ops_reference_spread((ops_spread)mode, correction, n,
                                                ops_group_of(&groups, s, x))
                         : (ops_folded){0, 0, 0};
        }
        ops_fill_empty(v, &groups, y);
        ops_expect(v, "output", y, 1);
    }
}

static void gradient(ops_verifier* v, int mode) {
    const ops_groups groups = ops_groups_of(v);
    const double correction = ops_real_option(v, "correction", 1);
    ops_folded* sorted = ops_scratch(v, groups.n, sizeof *sorted);
    ops_folded* dx = ops_scratch(v, groups.n, sizeof *dx);
    while (ops_next_line(v)) {
        const double *x = ops_values(v, "data"), *dy = ops_values(v, "dy");
        for (int64_t s = 0; s < groups.segments; ++s) {
            ops_reference_spread_gradient((ops_spread)mode, correction, ops_group_size(&groups, s),
                                          ops_group_of(&groups, s, x), dy[s], 0,
                                          sorted + groups.starts[s]);
        }
        for (int64_t i = 0; i < groups.starts[groups.segments]; ++i) dx[groups.rows[i]] = sorted[i];
        ops_expect(v, "dx", dx, 2);
    }
}

#define ONE(rows) "--shape " #rows " --segments 1"

static const ops_edge_case variances[] = {
    {OPS_FLOATS, "--shape 4 --segments 3", "data = 1 nan 5 3; ids = 0 -1 2 0", "output = 2 0 nan"},
    {OPS_FLOATS, "--shape 3 --segments 3 --correction 0 --fill -1", "data = 1 5 3; ids = 0 2 0",
     "output = 1 -1 0"},
    {"f32 f64", ONE(4), "data = 1000001..1000004; ids = 0", "output = 1.66666667~2e-7"},
    {"f32", ONE(30000) " --correction 0",
     "data = 10000*1000001 10000*1000002 10000*1000004; ids = 0", "output = 1.55555556~1e-6"},
    {OPS_FLOATS, ONE(5001), "data = 0.1; ids = 0", "output = 0"},
    {"f32", ONE(2000) " --correction 0", "data = 1000*0x1p63 1000*-0x1p63; ids = 0",
     "output = 0x1p126~1e-6"},
    {"f32", ONE(2) " --correction 3", "data = 1 2; ids = 0", "output = inf"},
    {"f32", "--shape 4 --segments 2", "data = inf 1 1 3; ids = 0 0 1 1", "output = nan 2"},
    {0}};

static const ops_edge_case deviations[] = {
    {"f32", "--shape 6 --segments 3", "data = 1e30 2e30 3e30 1e-30 2e-30 3e-30; ids = 3*0 3*2",
     "output = 1e30~1e-6 0 1e-30~1e-6"},
    {"f32", ONE(2) " --correction 0", "data = 3e38 -3e38; ids = 0", "output = 3e38~1e-6"},
    {"f64", ONE(3), "data = 1e200 2e200 3e200; ids = 0", "output = 1e200~1e-14"},
    {0}};

static const ops_edge_case of_variances[] = {
    {"f32", "--shape 4 --segments 2",
     "data = 1000001 nan 1000002 1000004; dy = nan 3; ids = 1 -1 1 1",
     "dx = -4~1e-6 0 -1~1e-6 5~1e-6"},
    {OPS_FLOATS, "--shape 3 --segments 2", "data = 5 1 3; dy = 0 1; ids = 0 1 1", "dx = 0 -2 2"},
    {0}};

static const ops_edge_case of_deviations[] = {
    {OPS_FLOATS, "--shape 6 --segments 3", "data = 7; dy = 1 inf nan; ids = 0 1 2 0 1 2",
     "dx = 6*0"},
    {"f32", ONE(2), "data = 3e38 -3e38; dy = 1; ids = 0", "dx = 0.707107~1e-5 -0.707107~1e-5"},
    {"f32", ONE(8192) " --correction 0", "data = 4096*1 4096*3; dy = 8192; ids = 0",
     "dx = 4096*-1~1e-6 4096*1~1e-6"},
    {0}};

#define SPREAD(name, ...)                                               \
    const ops_reference ops_reference_of_segment_##name = {__VA_ARGS__, \
                                                           .samples = &ops_segment_samples}
#define TIMED .targets = ops_graph_targets, .group = "segment"

SPREAD(var, spread, OPS_VARIANCE, .edge_cases = variances, TIMED);
SPREAD(std, spread, OPS_DEVIATION, .edge_cases = deviations);
SPREAD(var_backward, gradient, OPS_VARIANCE, .edge_cases = of_variances, TIMED);
SPREAD(std_backward, gradient, OPS_DEVIATION, .edge_cases = of_deviations);
