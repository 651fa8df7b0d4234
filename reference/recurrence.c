/* The linear recurrence. A result's scale is the sum of its terms' magnitudes, each times the
 * number of roundings that it may go through: a multiplication and an addition for each step since
 * it came in. */
#include <float.h>
#include <math.h>

#include "ops/profile/error.h"
#include "reference/offsets.h"
#include "reference/reference.h"
#include "reference/tracked.h"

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

static void expect(ops_verifier* v, const char* name, ops_folded* want, int64_t count) {
    ops_expect_roundings(v, name, want, count, ops_steps(v, "a") + 1);
}

static void recurrence(ops_verifier* v, int mode) {
    (void)mode;
    const int64_t n = ops_steps(v, "a");
    ops_folded* h = ops_scratch(v, n, sizeof *h);
    ops_folded* final = ops_scratch(v, ops_span_count(v), sizeof *final);
    const bool reverse = ops_integer_option(v, "reverse", 0) != 0;
    while (ops_next_line(v)) {
        const double *a = ops_values(v, "a"), *b = ops_values(v, "b");
        for (int64_t s = 0; s < ops_span_count(v); ++s) {
            const ops_span span = ops_span_at(v, s, n);
            final[s] = run(span.steps, a + span.first, b + span.first,
                           ops_state_at(v, "initial", s, 0), reverse, h + span.first);
        }
        expect(v, "h", h, n);
        expect(v, "final", final, ops_span_count(v));
    }
}

/* A da with strides of 0: for each of its elements, what it holds and the sum of db_t · h_{t-1}. */
typedef struct gate_sums {
    int64_t count;
    double *got, *want, *scale;
} gate_sums;

static gate_sums gate_sums_of(ops_verifier* v) {
    const ops_tensor* da = ops_layout(v, "da");
    int64_t count = 1;
    bool sums = false;
    for (int dim = 0; dim < da->rank; ++dim) {
        if (da->lengths[dim] == 0) return (gate_sums){0};
        if (da->strides[dim] != 0) count *= da->lengths[dim];
        sums |= da->strides[dim] == 0 && da->lengths[dim] > 1;
    }
    if (!sums) return (gate_sums){0};
    ops_visit_every_line(v);
    double* all = ops_scratch(v, 3 * count, sizeof *all);
    return (gate_sums){count, all, all + count, all + 2 * count};
}

static int64_t gate_of(const ops_tensor* da, int64_t along, int64_t line, int64_t step) {
    int64_t gate = 0;
    for (int64_t dim = da->rank - 1, gates = 1; dim >= 0; --dim) {
        const int64_t index = dim == along ? step : line % da->lengths[dim];
        if (dim != along) line /= da->lengths[dim];
        if (da->strides[dim] == 0) continue;
        gate += index * gates;
        gates *= da->lengths[dim];
    }
    return gate;
}

/* A db that has all its digits is checked too, and the sum is held to the terms that it gives. One
 * of 16 bits has not: the terms are then the `exact` ones, with the roundings that those allow. */
static void add_line(ops_verifier* v, const gate_sums* sums, const ops_folded* exact) {
    const ops_dtype of_db = ops_layout(v, "db")->dtype;
    const bool is_narrow = of_db == OPS_F16 || of_db == OPS_BF16;
    const double rounding = FLT_EPSILON / 2 / ops_reference_bound(OPS_F32);
    const ops_tensor* layout = ops_layout(v, "da");
    const int64_t along = (ops_integer_option(v, "dim", 0) + layout->rank) % layout->rank;
    const int64_t n = ops_steps(v, "a");
    const int64_t back = ops_integer_option(v, "reverse", 0) != 0 ? 1 : -1;
    const double *h = ops_values(v, "h"), *da = ops_values(v, "da"), *db = ops_values(v, "db");
    for (int64_t t = 0; t < n; ++t) {
        sums->got[gate_of(layout, along, ops_line_number(v), t)] = da[t];
    }
    for (int64_t s = 0; s < ops_span_count(v); ++s) {
        const ops_span span = ops_span_at(v, s, n);
        for (int64_t i = 0, t = span.first; i < span.steps; ++i, ++t) {
            const int64_t gate = gate_of(layout, along, ops_line_number(v), t);
            const bool goes_on = i + back >= 0 && i + back < span.steps;
            const double earlier = goes_on ? h[t + back] : ops_state_at(v, "initial", s, 0);
            const double term = is_narrow ? exact[t].value : db[t] * earlier;
            sums->want[gate] += term;
            sums->scale[gate] += fabs(term) + (is_narrow ? exact[t].scale * rounding : 0);
        }
    }
}

static void gradient(ops_verifier* v, int mode) {
    (void)mode;
    const int64_t n = ops_steps(v, "a");
    ops_folded* da = ops_scratch(v, n, sizeof *da);
    ops_folded* db = ops_scratch(v, n, sizeof *db);
    const gate_sums sums = gate_sums_of(v);
    ops_folded* d_initial = ops_scratch(v, ops_span_count(v), sizeof *d_initial);
    const bool reverse = ops_integer_option(v, "reverse", 0) != 0;
    while (ops_next_line(v)) {
        const double *a = ops_values(v, "a"), *h = ops_values(v, "h"), *dh = ops_values(v, "dh");
        for (int64_t s = 0; s < ops_span_count(v); ++s) {
            const ops_span span = ops_span_at(v, s, n);
            const int64_t t = span.first;
            d_initial[s] =
                run_back(span.steps, a + t, h + t, dh + t, ops_state_at(v, "initial", s, 0),
                         ops_state_at(v, "d_final", s, 0), reverse, da + t, db + t);
        }
        if (sums.count > 0) {
            add_line(v, &sums, da);
        } else {
            expect(v, "da", da, n);
        }
        expect(v, "db", db, n);
        expect(v, "d_initial", d_initial, ops_span_count(v));
    }
    if (sums.count == 0) return;
    const double error = ops_reference_error(ops_layout(v, "da")->dtype, sums.count, sums.got,
                                             sums.want, sums.scale, n * ops_line_count(v));
    ops_require(v, error <= ops_reference_bound(ops_accumulator(v)));
}

static const ops_edge_case recurrences[] = {
    {OPS_FLOATS, "--shape 4 --carry", "a = 2 -1 0 0.5; b = 1..4; initial = 10",
     "h = 21 -19 3 5.5; final = 5.5"},
    {"f32", "--shape 2 --dtype-of b=bf16", "a = 0x1.002p0; b = 1", "h = 1 0x2.002p0"},
    {"f32", "--shape 200x8 --dim 0 --dtype-of b=bf16", "a = 0; b = 3", "h = 1600*3"},
    {"f32", "--shape 2x9000", "a = nan 17999*0; b = 1", "h = 9000*nan 9000*1"},
    {"f32", "--shape 2x9000", "a = 4500*0 nan 13499*0; b = 1", "h = 4500*1 4500*nan 9000*1"},
    {OPS_FLOATS, "--shape 4 --offsets --segments 2",
     "a = 0 0.5 0 0.5; b = 1 inf 1 1; offsets = 0 2 4", "h = 1 inf 1 1.5"},
    {OPS_FLOATS, "--shape 5 --offsets --segments 3 --carry",
     "a = nan 2 2 -1 0.5; b = 1; offsets = 1 3 3 5; initial = 1 7 4",
     "h = 0 3 7 -3 -0.5; final = 7 7 -0.5"},
    {0}};

#define CANCELLING "a = 1; h = 0.5; initial = 0.5; dh = 2*32768 4*-32768 2*32768 2"

static const ops_edge_case gradients[] = {
    {OPS_FLOATS, "--shape 4 --carry --without d_final",
     "a = 2 -1 0 0.5; h = 21 -19 3 5.5; dh = 1; initial = 10",
     "da = 0 21 -28.5 3; db = 0 1 1.5 1; d_initial = 0"},
    {OPS_FLOATS, "--shape 2x2 --strides-of a=0,0 --strides-of da=0,0", "a = 0.5; h = 1..4; dh = 1",
     "da = 4*4; db = 1.5 1 1.5 1"},
    /* db is 2, 2 - 2^15, 2 - 2^16, 2 - 2^15 and so on, which 16 bits do not hold. */
    {OPS_FLOATS, "--shape 9 --carry --without d_final --strides-of a=0 --strides-of da=0",
     CANCELLING, "da = 9*9"},
    {"f32",
     "--shape 9 --carry --without d_final --strides-of a=0 --strides-of da=0 --dtype-of db=f16",
     CANCELLING, "da = 9*9"},
    {"f32", "--shape 2 --dtype-of db=bf16", "a = 0.25; h = 0x1.002p0; dh = 1",
     "da = 0 0x1.002p0; db = 1.25 1"},
    {OPS_FLOATS, "--shape 5 --offsets --segments 2",
     "a = 2; h = 1 inf 3 4 nan; dh = 1 1 nan 1 nan; offsets = 0 2 4",
     "da = 0 1 nan 3 0; db = 3 1 nan 1 0"},
    {OPS_FLOATS, "--shape 5 --offsets --segments 2 --carry --strides-of a=0 --strides-of da=0",
     "a = 2; h = 1 inf 3 4 nan; dh = 1; offsets = 0 2 4; initial = 1 2; d_final = 0",
     "da = 5*13; db = 3 1 3 1 0; d_initial = 6 6"},
    {0}};

const ops_reference ops_reference_of_linear_recurrence = {
    recurrence, .bound = OPS_IN_ROUNDINGS, .samples = &ops_scan_samples, .edge_cases = recurrences};
const ops_reference ops_reference_of_linear_recurrence_backward = {
    gradient, .bound = OPS_IN_ROUNDINGS, .samples = &ops_scan_samples, .edge_cases = gradients};
