/* layer_norm, rms_norm, add_rms_norm and their gradients, by two passes in long double. */
#include "reference/rowwise.h"

enum { rms, centred };

/* Writes x̂, and returns the factor that makes it. Deviations are taken from the first element, and
 * then from their own mean, which keeps digits that one mean would lose. */
static double standardise(ops_verifier* v, int mode, int64_t n, const double* x, double* standard) {
    const long double first = mode == centred && n > 0 ? x[0] : 0;
    long double offset = 0;
    long double squares = 0;
    for (int64_t i = 0; mode == centred && i < n; ++i) offset += (x[i] - first) / (long double)n;
    for (int64_t i = 0; i < n; ++i) squares += (x[i] - first - offset) * (x[i] - first - offset);
    const long double factor =
        1 / sqrtl(squares / (long double)n + ops_real_option(v, "eps", 1e-5));
    for (int64_t i = 0; i < n; ++i) standard[i] = (double)((x[i] - first - offset) * factor);
    return (double)factor;
}

static double at(const double* values, int64_t i, double otherwise) {
    return values != NULL ? values[i] : otherwise;
}

/* The bound is on the row's largest x̂, which the weight then scales. */
static void norm(ops_verifier* v, int mode) {
    const int64_t n = ops_steps(v, "x");
    double* standard = ops_scratch(v, n, sizeof *standard);
    ops_folded* y = ops_scratch(v, n, sizeof *y);
    while (ops_next_line(v)) {
        const double* x = ops_values(v, "x");
        const double* residual = ops_values(v, "residual");
        const double* weight = ops_values(v, "weight");
        const double* bias = ops_values(v, "bias");
        if (residual != NULL) {
            for (int64_t i = 0; i < n; ++i) {
                y[i] = (ops_folded){x[i] + residual[i], fabs(x[i] + residual[i]), 0};
            }
            ops_expect(v, "sum", y, 1);
            x = ops_values(v, "sum");
        }
        standardise(v, mode, n, x, standard);
        double largest = 0;
        for (int64_t i = 0; i < n; ++i) largest = fmax(largest, fabs(standard[i]));
        for (int64_t i = 0; i < n; ++i) {
            y[i].value = standard[i] * at(weight, i, 1) + at(bias, i, 0);
            y[i].scale = largest * fabs(at(weight, i, 1)) + fabs(at(bias, i, 0));
        }
        ops_expect(v, "y", y, 1);
    }
}

typedef struct sum {
    long double value, magnitude;
} sum;

static void add(sum* to, double term, double magnitude) {
    to->value += term;
    to->magnitude += magnitude;
}

static void expect_sums(ops_verifier* v, const char* tensor, int64_t n, const sum* sums) {
    ops_folded* want = ops_scratch(v, n, sizeof *want);
    for (int64_t i = 0; i < n; ++i) {
        want[i] = (ops_folded){(double)sums[i].value, (double)sums[i].magnitude, 0};
    }
    ops_expect(v, tensor, want, ops_line_count(v));
}

/* The terms of a centred x̂ are itself and those of the mean, whose size is 1. */
static void gradient(ops_verifier* v, int mode) {
    const int64_t n = ops_steps(v, "x");
    double* standard = ops_scratch(v, n, sizeof *standard);
    ops_folded* dx = ops_scratch(v, n, sizeof *dx);
    sum* dweight = ops_scratch(v, n, sizeof *dweight);
    sum* dbias = ops_scratch(v, n, sizeof *dbias);
    if (ops_layout(v, "dweight") != NULL || ops_layout(v, "dbias") != NULL) ops_visit_every_line(v);
    while (ops_next_line(v)) {
        const double factor = standardise(v, mode, n, ops_values(v, "x"), standard);
        const double* dy = ops_values(v, "dy");
        const double* dsum = ops_values(v, "dsum");
        const double* weight = ops_values(v, "weight");
        sum along = {0, 0};
        sum mean = {0, 0};
        for (int64_t i = 0; i < n; ++i) {
            const double size = fabs(standard[i]) + (mode == centred);
            const double share = dy[i] * at(weight, i, 1) / (double)n;
            add(&along, share * standard[i], fabs(share) * size);
            if (mode == centred) add(&mean, share, fabs(share));
            add(&dweight[i], dy[i] * standard[i], fabs(dy[i]) * size);
            add(&dbias[i], dy[i], fabs(dy[i]));
        }
        for (int64_t i = 0; i < n; ++i) {
            const double size = fabs(standard[i]) + (mode == centred);
            const double g = dy[i] * at(weight, i, 1);
            dx[i].value =
                (double)(factor * (g - standard[i] * along.value - mean.value)) + at(dsum, i, 0);
            dx[i].scale = (double)(factor * (fabs(g) + size * along.magnitude + mean.magnitude)) +
                          fabs(at(dsum, i, 0));
        }
        ops_expect(v, "dx", dx, n);
    }
    expect_sums(v, "dweight", n, dweight);
    expect_sums(v, "dbias", n, dbias);
}

static const ops_samples samples =
    OPS_ROW_SAMPLES(" --weight --bias --dweight --dbias --dsum", " --dweight");

#define LARGE_MEAN "x = 1000001 1000002 1000004"
#define LONG_LARGE_MEAN "x = 7000*1000001 7000*1000002 7000*1000004"

static const ops_edge_case layers[] = {
    {"f32 f64", "--shape 3 --eps 0", LARGE_MEAN,
     "y = -1.069045~2e-6 -0.2672612~2e-6 1.336306~2e-6"},
    {"f32", "--shape 21000 --eps 0", LONG_LARGE_MEAN,
     "y = 7000*-1.069045~2e-6 7000*-0.2672612~2e-6 7000*1.336306~2e-6"},
    {"f32", "--shape 1024 --eps 0", "x = 1023*1000000 1000000.0625",
     "y = 1023*-0.03126527~1e-5 31.98437~1e-5"},
    {"f32", "--shape 2x2", "x = 1e30 3e30 3e38 -3e38", "y = -1~1e-6 1~1e-6 1~1e-6 -1~1e-6"},
    {"f32", "--shape 2 --eps 0", "x = 1e-30 3e-30", "y = -1~1e-6 1~1e-6"},
    {"f32", "--shape 2", "x = 1e-30 3e-30", "y = -3.162278e-28~1e-5 3.162278e-28~1e-5"},
    {"f64", "--shape 2", "x = 1e300 3e300", "y = -1~1e-14 1~1e-14"},
    {OPS_FLOATS, "--shape 20001 --bias", "x = 0.1; bias = 2", "y = 20001*2"},
    {"f32 bf16", "--shape 1001", "x = 1e30", "y = 1001*0"},
    {OPS_FLOATS, "--shape 2x2", "x = inf 0 1 nan", "y = 4*nan"},
    {0}};

static const ops_edge_case roots[] = {
    {"f32", "--shape 2x2", "x = 1e30 -1e30 3e38 3e38", "y = 1~1e-6 -1~1e-6 2*1~1e-6"},
    {"f32", "--shape 20000", "x = 15000*0 5000*1e30", "y = 15000*0 5000*2~1e-6"},
    {"f32", "--shape 2 --eps 0", "x = 1e-30", "y = 2*1~1e-6"},
    {OPS_FLOATS, "--shape 2x2", "x = 0 0 inf 1", "y = 0 0 nan 0"},
    {0}};

static const ops_edge_case sums[] = {
    {"bf16", "--shape 2 --eps 0", "x = 256; residual = 1 0", "y = 1 1; sum = 256 256"}, {0}};

static const ops_edge_case of_layers[] = {
    {"f32", "--shape 3 --dweight", LARGE_MEAN "; dy = 1 0 0",
     "dx = 0.2290828~1e-5 -0.3436212~1e-5 0.1145384~2e-5; dweight = -1.069042~2e-6 0 0"},
    {"f32", "--shape 3", "x = 1e30 2e30 3e30; dy = 0 3 0",
     "dx = -1.224745e-30~1e-5 2.44949e-30~1e-5 -1.224745e-30~1e-5"},
    {"f16 bf16", "--shape 4096x16 --dbias", "dy = 1", "dbias = 16*4096"},
    {"f32", "--shape 0x3 --dweight --dbias", "", "dweight = 0 0 0; dbias = 0 0 0"},
    {0}};

static const ops_edge_case of_roots[] = {
    {"f32", "--shape 2 --dsum", "x = 1e30 1e30; dy = 1e30 -1e30; dsum = 2", "dx = 3~1e-6 1~1e-6"},
    {0}};

#define NORM(name, flags, ...)                                \
    OPS_ROW_REFERENCE(name, __VA_ARGS__, .samples = &samples, \
                      .targets = OPS_ROW_TARGETS(" --weight" flags, 92, 88, 85, 80))

NORM(layer_norm, " --bias", norm, centred, .edge_cases = layers);
NORM(layer_norm_backward, " --dweight --dbias", gradient, centred, .edge_cases = of_layers);
NORM(rms_norm, "", norm, rms, .edge_cases = roots);
NORM(rms_norm_backward, " --dweight", gradient, rms, .edge_cases = of_roots);
NORM(add_rms_norm, "", norm, rms, .edge_cases = sums);
