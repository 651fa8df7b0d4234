/* softmax, log_softmax and their gradients. */
#include "reference/rowwise.h"

enum { plain, logarithmic };

static void softmax(ops_verifier* v, int mode) {
    const int64_t n = ops_steps(v, "x");
    double* logs = ops_scratch(v, n, sizeof *logs);
    ops_folded* y = ops_scratch(v, n, sizeof *y);
    while (ops_next_line(v)) {
        ops_log_softmax(n, ops_values(v, "x"), 1, logs);
        for (int64_t i = 0; i < n; ++i) {
            const double size = fmax(1, -logs[i]);
            y[i] = mode == logarithmic
                       ? (ops_folded){logs[i], size, 0}
                       : (ops_folded){exp(logs[i]), ops_masked(exp(logs[i]), size), 0};
        }
        ops_expect(v, "y", y, 1);
    }
}

static void gradient(ops_verifier* v, int mode) {
    const int64_t n = ops_steps(v, "dy");
    double* logs = ops_scratch(v, n, sizeof *logs);
    ops_folded* dx = ops_scratch(v, n, sizeof *dx);
    while (ops_next_line(v)) {
        const double* y = ops_values(v, "y");
        const double* dy = ops_values(v, "dy");
        if (mode == logarithmic) ops_log_softmax(n, ops_values(v, "x"), 1, logs);
        long double total = 0;
        long double magnitudes = 0;
        for (int64_t i = 0; i < n; ++i) {
            dx[i].value = mode == logarithmic ? dy[i] : ops_masked(y[i], dy[i]);
            total += dx[i].value;
            magnitudes += fabs(dx[i].value);
        }
        for (int64_t i = 0; i < n; ++i) {
            const double p = mode == logarithmic ? exp(logs[i]) : y[i];
            dx[i].scale = fabs(dx[i].value) + fabs(p) * (double)magnitudes;
            dx[i].value -= mode == logarithmic ? p * (double)total : ops_masked(p, (double)total);
        }
        ops_expect(v, "dx", dx, n);
    }
}

static const ops_samples samples = OPS_ROW_SAMPLES("", "");

static const ops_edge_case probabilities[] = {
    {OPS_FLOATS, "--shape 3", "x = -inf 0 0", "y = 0 0.5 0.5"},
    {OPS_FLOATS, "--shape 2x2", "x = -inf -inf 0 0", "y = nan nan 0.5 0.5"},
    {OPS_FLOATS, "--shape 2x2", "x = inf 0 nan 0", "y = 4*nan"},
    {"f32 bf16", "--shape 2", "x = 3e38 -3e38", "y = 1 0"},
    {"f32", "--shape 4", "x = 1e8", "y = 4*0.25"},
    {OPS_FLOATS, "--shape 20002", "x = 20000*-inf 7 7", "y = 20000*0 0.5 0.5"},
    {"f32", "--shape 20002", "x = -inf", "y = 20002*nan"},
    {0}};

static const ops_edge_case logarithms[] = {
    {"f32 f64", "--shape 2", "x = 0 -30", "y = -9.3576e-14~1e-4 -30~1e-7"},
    {"f32 f64", "--shape 20001", "x = 0 20000*-30", "y = -1.87152e-9~1e-4 20000*-30~1e-7"},
    {OPS_FLOATS, "--shape 2x2", "x = -inf 5 -inf -inf", "y = -inf 0 nan nan"},
    {0}};

static const ops_edge_case of_probabilities[] = {
    {OPS_FLOATS, "--shape 3", "y = 0 0.5 0.5; dy = inf 1 3", "dx = 0 -0.5 0.5"},
    {OPS_FLOATS, "--shape 2", "y = 0 1; dy = 1 nan", "dx = 0 nan"},
    {0}};

static const ops_edge_case of_logarithms[] = {
    {OPS_FLOATS, "--shape 3", "x = -inf 9 9; dy = 1 1 2", "dx = 1 -1 0"}, {0}};

#define SOFTMAX(name, ...)                                    \
    OPS_ROW_REFERENCE(name, __VA_ARGS__, .samples = &samples, \
                      .targets = OPS_ROW_TARGETS("", 92, 88, 85, 80))

SOFTMAX(softmax, softmax, plain, .edge_cases = probabilities);
SOFTMAX(log_softmax, softmax, logarithmic, .edge_cases = logarithms);
SOFTMAX(softmax_backward, gradient, plain, .edge_cases = of_probabilities);
SOFTMAX(log_softmax_backward, gradient, logarithmic, .edge_cases = of_logarithms);
