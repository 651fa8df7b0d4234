/* The linear recurrence. A result's scale is the sum of its terms' magnitudes, each times the
 * number of roundings that it may go through: a multiplication and an addition for each step since
 * it came in. */
#include <math.h>

#include "reference/reference.h"

/* A sum of terms, the sum of their magnitudes, and the same weighted by their roundings. */
typedef struct tracked {
    long double value, magnitude, scale;
} tracked;

static tracked plus(tracked sum, double term) {
    const long double magnitude = sum.magnitude + fabs(term);
    return (tracked){sum.value + term, magnitude, sum.scale + magnitude};
}

static tracked times(tracked sum, double factor) {
    return (tracked){sum.value * factor, sum.magnitude * fabs(factor),
                     (sum.scale + sum.magnitude) * fabs(factor)};
}

/* A state may be rounded as it comes in. */
static tracked from_state(double value) { return plus((tracked){0, 0, 0}, value); }

static ops_folded result(tracked sum) {
    return (ops_folded){(double)sum.value, (double)sum.scale, 0};
}

/* Writes h, and returns the final state. */
static ops_folded run(int64_t n, const double* a, const double* b, double initial, bool reverse,
                      ops_folded* h) {
    tracked state = from_state(initial);
    for (int64_t step = 0; step < n; ++step) {
        const int64_t t = reverse ? n - 1 - step : step;
        state = plus(times(state, a[t]), b[t]);
        h[t] = result(state);
    }
    return result(state);
}

/* Writes the gradients of a and b, and returns that of `initial`. */
static ops_folded run_back(int64_t n, const double* a, const double* h, const double* dh,
                           double initial, double d_final, bool reverse, ops_folded* da,
                           ops_folded* db) {
    tracked gradient = from_state(d_final);
    for (int64_t step = n - 1; step >= 0; --step) {
        const int64_t t = reverse ? n - 1 - step : step;
        gradient = plus(gradient, dh[t]);
        db[t] = result(gradient);
        da[t] = result(step == 0 ? times(times(gradient, 1), initial) /* rounded, as a state */
                                 : times(gradient, h[reverse ? t + 1 : t - 1]));
        gradient = times(gradient, a[t]);
    }
    return result(gradient);
}

static double state(ops_verifier* v, const char* name) {
    const double* value = ops_values(v, name);
    return value != NULL ? *value : 0;
}

/* The oracle is itself rounded to f64, which matters where the bound counts such roundings. */
static void expect(ops_verifier* v, const char* name, ops_folded* want, int64_t count) {
    for (int64_t i = 0; ops_accumulator(v) == OPS_F64 && i < count; ++i) {
        want[i].scale += fabs(want[i].value);
    }
    ops_expect(v, name, want, ops_steps(v, "a") + 1);
}

static void recurrence(ops_verifier* v, int mode) {
    (void)mode;
    const int64_t n = ops_steps(v, "a");
    ops_folded* h = ops_scratch(v, n, sizeof *h);
    while (ops_next_line(v)) {
        ops_folded final = run(n, ops_values(v, "a"), ops_values(v, "b"), state(v, "initial"),
                               ops_integer_option(v, "reverse", 0) != 0, h);
        expect(v, "h", h, n);
        expect(v, "final", &final, 1);
    }
}

static void gradient(ops_verifier* v, int mode) {
    (void)mode;
    const int64_t n = ops_steps(v, "a");
    ops_folded* da = ops_scratch(v, n, sizeof *da);
    ops_folded* db = ops_scratch(v, n, sizeof *db);
    while (ops_next_line(v)) {
        ops_folded d_initial = run_back(
            n, ops_values(v, "a"), ops_values(v, "h"), ops_values(v, "dh"), state(v, "initial"),
            state(v, "d_final"), ops_integer_option(v, "reverse", 0) != 0, da, db);
        expect(v, "da", da, n);
        expect(v, "db", db, n);
        expect(v, "d_initial", &d_initial, 1);
    }
}

static const ops_edge_case recurrences[] = {
    {OPS_FLOATS, "--shape 4 --carry", "a = 2 -1 0 0.5; b = 1..4; initial = 10",
     "h = 21 -19 3 5.5; final = 5.5"},
    {"f32", "--shape 2x9000", "a = nan 17999*0; b = 1", "h = 9000*nan 9000*1"},
    {"f32", "--shape 2x9000", "a = 4500*0 nan 13499*0; b = 1", "h = 4500*1 4500*nan 9000*1"},
    {0}};

static const ops_edge_case gradients[] = {{OPS_FLOATS, "--shape 4 --carry --without d_final",
                                           "a = 2 -1 0 0.5; h = 21 -19 3 5.5; dh = 1; initial = 10",
                                           "da = 0 21 -28.5 3; db = 0 1 1.5 1; d_initial = 0"},
                                          {0}};

const ops_reference ops_reference_of_linear_recurrence = {
    recurrence, .bound = OPS_IN_ROUNDINGS, .samples = &ops_scan_samples, .edge_cases = recurrences};
const ops_reference ops_reference_of_linear_recurrence_backward = {
    gradient, .bound = OPS_IN_ROUNDINGS, .samples = &ops_scan_samples, .edge_cases = gradients};
