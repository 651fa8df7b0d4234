/* The gradients of the scans with a functor. Each works on a segment in the order of its steps,
 * with the initial state as step 0, and the gradient of the final state beside it. */
#include <math.h>

#include "reference/fold.h"
#include "reference/logcumsumexp.h"
#include "reference/offsets.h"
#include "reference/reference.h"
#include "reference/tracked.h"

typedef struct line {
    int64_t n; /* with the state */
    bool exclusive;
    double d_final;
    double *x, *dy;
    void* scratch; /* for 3 n doubles */
    ops_folded* dx;
} line;

/* A sum with no terms is 0, whatever its factors. */
static void of_products(const line* it) {
    tracked handed = from_state(it->d_final);
    bool has_terms = it->d_final != 0;
    long double* before = it->scratch;
    before[0] = 1;
    for (int64_t i = 1; i < it->n; ++i) before[i] = before[i - 1] * it->x[i - 1];

    for (int64_t i = it->n - 1; i >= 0; --i) {
        if (!it->exclusive) {
            handed = plus(handed, it->dy[i]);
            has_terms |= it->dy[i] != 0;
        }
        const long double scale =
            (handed.scale + (long double)i * handed.magnitude) * fabsl(before[i]);
        it->dx[i] = has_terms ? (ops_folded){(double)(handed.value * before[i]), (double)scale, 0}
                              : (ops_folded){0};
        if (has_terms) handed = times(handed, it->x[i]);
        if (it->exclusive) {
            handed = plus(handed, it->dy[i]);
            has_terms |= it->dy[i] != 0;
        }
    }
}

static void of_extremes(const line* it, ops_fold fold) {
    ops_folded* y = it->scratch;
    ops_reference_scan(fold, it->n, it->x, false, false, y);
    for (int64_t i = 0; i < it->n; ++i) it->dx[i] = (ops_folded){0};
    for (int64_t i = 0; i <= it->n; ++i) {
        const double term = i < it->n ? it->dy[i] : it->d_final;
        ops_folded* target = &it->dx[y[i < it->n ? i : i - 1].index];
        target->value += term;
        target->scale += fabs(term);
    }
}

/* The final state is the last inclusive output. */
static void of_log_sums(const line* it) {
    double *values = it->scratch, *scales = values + it->n, *last = scales + it->n;
    ops_reference_logcumsumexp_backward(it->n, it->x, it->dy, it->exclusive, false, values, scales);
    for (int64_t i = 0; i < it->n; ++i) it->dx[i] = (ops_folded){values[i], scales[i], 0};
    if (it->d_final == 0) return;
    for (int64_t i = 0; i < it->n; ++i) last[i] = i == it->n - 1 ? it->d_final : 0;
    ops_reference_logcumsumexp_backward(it->n, it->x, last, false, false, values, scales);
    for (int64_t i = 0; i < it->n; ++i) {
        it->dx[i].value += values[i];
        it->dx[i].scale += scales[i];
    }
}

static void gradient(ops_verifier* v, int mode) {
    const ops_fold fold = (ops_fold)mode;
    const int64_t n = ops_steps(v, "x");
    const bool reverse = ops_integer_option(v, "reverse", 0) != 0;
    line it = {n + 1,
               ops_integer_option(v, "exclusive", 0) != 0,
               0,
               ops_scratch(v, n + 1, sizeof(double)),
               ops_scratch(v, n + 1, sizeof(double)),
               ops_scratch(v, 3 * (n + 1), sizeof(double)),
               ops_scratch(v, n + 1, sizeof(ops_folded))};
    ops_folded* dx = ops_scratch(v, n, sizeof *dx);
    const int64_t words = fold == OPS_FOLD_MAX || fold == OPS_FOLD_MIN ? 3 : 1;
    ops_folded* d_initial = ops_scratch(v, ops_span_count(v) * words, sizeof *d_initial);
    while (ops_next_line(v)) {
        const double *x = ops_values(v, "x"), *dy = ops_values(v, "dy");
        for (int64_t s = 0; s < ops_span_count(v); ++s) {
            const ops_span span = ops_span_at(v, s, n);
            const int64_t first = span.first + (reverse ? span.steps - 1 : 0),
                          step = reverse ? -1 : 1;
            it.n = span.steps + 1;
            it.x[0] = ops_state_at(v, "initial", s, ops_reference_reduce(fold, 0, x).value);
            it.d_final = ops_state_at(v, "d_final", s, 0);
            for (int64_t i = 0; i < span.steps; ++i) {
                it.x[1 + i] = x[first + i * step];
                it.dy[1 + i] = dy[first + i * step];
            }
            if (fold == OPS_FOLD_PROD) {
                of_products(&it);
            } else if (fold == OPS_FOLD_LOGSUMEXP) {
                of_log_sums(&it);
            } else {
                of_extremes(&it, fold);
            }
            for (int64_t i = 0; i < span.steps; ++i) dx[first + i * step] = it.dx[1 + i];
            d_initial[s * words] = it.dx[0];
        }
        ops_expect_roundings(v, "dx", dx, n, n + 1);
        ops_expect_roundings(v, "d_initial", d_initial, ops_span_count(v) * words, n + 1);
    }
}

static const ops_edge_case products[] = {
    {OPS_FLOATS, "--shape 3", "x = 2 0 3; dy = 1", "dx = 1 8 0"},
    {"f32", "--shape 3 --exclusive", "x = 2 3 nan; dy = 1", "dx = 4 2 0"},
    {"f32", "--shape 3", "x = 2 inf nan; dy = 1 0 0", "dx = 1 0 0"},
    {"f32", "--shape 3", "x = 1 0 nan; dy = 1", "dx = nan nan 0"},
    {"f32", "--shape 3", "x = 0x1p-100 0x1p100 0x1p100; dy = 0 0 0x1p-120",
     "dx = 0x1p80 0x1p-120 0x1p-120"},
    {"f64", "--shape 3", "x = 0x1p-1000 0x1p-1000 1; dy = 0 0 0x1p1000", "dx = 1 1 0x1p-1000"},
    {"f32", "--shape 9000", "x = 4500*0.5 4500*2; dy = 8999*0 1", "dx = 4500*2 4500*0.5"},
    {"f32", "--shape 2 --carry", "x = 2 3; dy = 0; initial = 0x1p-200; d_final = 0x1p200",
     "dx = 3 2"},
    {OPS_FLOATS, "--shape 2 --carry", "x = 2 3; dy = 1; initial = 0; d_final = 1",
     "dx = 0 0; d_initial = 14"},
    {OPS_FLOATS, "--shape 7 --offsets --segments 2",
     "x = nan 2 0 3 nan 5 inf; dy = nan 1 1 1 1 1 nan; offsets = 1 4 6", "dx = 0 1 8 0 6 nan 0"},
    {0}};

static const ops_edge_case maxima[] = {
    {OPS_FLOATS, "--shape 5", "x = 1 3 3 2 3; dy = 1..5", "dx = 1 2 7 0 5"},
    {"f32", "--shape 5", "x = 1 nan 5 nan 7; dy = 1", "dx = 1 2 0 2 0"},
    {"f32", "--shape 3", "x = -inf; dy = 1 nan 3", "dx = 1 nan 3"},
    {"bf16", "--shape 16384", "x = 1 16383*0; dy = 1", "dx = 16384 16383*0"},
    {"f32", "--shape 3 --carry", "x = 1 2 3; dy = 1; initial = 2.5 -1 0; d_final = 4 9 9",
     "dx = 0 0 5; d_initial = 2 0 0"},
    {"f32", "--shape 6 --offsets --segments 2",
     "x = 9 1 2 1 0 0; dy = 1 2 nan 4 5 nan; offsets = 0 2 5", "dx = 3 0 nan 0 0 0"},
    {0}};

static const ops_edge_case minima[] = {
    {"f32", "--shape 4 --reverse", "x = 1 3 2 2; dy = 1", "dx = 1 0 2 1"}, {0}};

static const ops_edge_case log_sums[] = {
    {"f32", "--shape 4", "x = -inf -inf 0 0; dy = 1", "dx = 0 0 1.5~1e-5 0.5~1e-5"},
    {"f32", "--shape 4", "x = 0 inf inf 1; dy = 1", "dx = 1~1e-5 nan nan 0"},
    {"f32", "--shape 1 --carry", "x = 1e8; dy = 0; initial = 100000001; d_final = 1",
     "dx = 0.268941~1e-5; d_initial = 0.731059~1e-5"},
    {"f32", "--shape 2 --carry", "x = 1e9; dy = 1; initial = 999999980; d_final = 0",
     "dx = 1.5~1e-5 0.5~1e-5; d_initial = 3.09173e-9~1e-5"},
    {"f32", "--shape 1 --carry", "x = 0; dy = 0; initial = 1e60; d_final = 1",
     "dx = 0; d_initial = 1~1e-5"},
    {"f32", "--shape 2 --exclusive --carry", "x = 0 nan; dy = 1; initial = 0; d_final = 0",
     "dx = 0.5~1e-5 0; d_initial = 1.5~1e-5"},
    {"f32", "--shape 1 --carry", "x = 0; dy = 1; initial = inf; d_final = 1",
     "dx = 0; d_initial = nan"},
    {"f32", "--shape 7 --offsets --segments 3",
     "x = 0 0 nan 0 0 0 inf; dy = 1 1 1 nan 1 1 nan; offsets = 0 2 4 6",
     "dx = 1.5~1e-5 0.5~1e-5 nan nan 1.5~1e-5 0.5~1e-5 0"},
    {"f32", "--shape 4 --offsets --segments 2 --exclusive",
     "x = 0 nan 0 inf; dy = 1; offsets = 0 2 4", "dx = 1~1e-5 0 1~1e-5 0"},
    {0}};

#define GRADIENT(name, fold, ...)                              \
    const ops_reference ops_reference_of_##name##_backward = { \
        gradient, fold, .samples = &ops_scan_samples, __VA_ARGS__}

GRADIENT(cumprod, OPS_FOLD_PROD, .bound = OPS_IN_ROUNDINGS, .edge_cases = products);
GRADIENT(cummax, OPS_FOLD_MAX, .edge_cases = maxima, .has_ties = true);
GRADIENT(cummin, OPS_FOLD_MIN, .edge_cases = minima, .has_ties = true);
GRADIENT(logcumsumexp, OPS_FOLD_LOGSUMEXP, .edge_cases = log_sums, .is_swept_fully = true);
