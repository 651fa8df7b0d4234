/* The scans with a functor. A state is one more step before the line, and that of a scan with
 * indices has the line's first index as its next. With offsets that holds for each
 * segment, and the padding keeps the zeros that the results start as. */
#include <math.h>
#include <string.h>

#include "reference/fold.h"
#include "reference/logcumsumexp.h"
#include "reference/offsets.h"
#include "reference/reference.h"

/* Where things lie when a segment of n steps is a line of n + 1. */
typedef struct longer {
    int64_t first, n;
    bool reverse;
    int64_t state, steps, outputs, last;
} longer;

static longer longer_line(ops_verifier* v, int64_t segment) {
    const ops_span span = ops_span_at(v, segment, ops_steps(v, "x"));
    const bool reverse = ops_integer_option(v, "reverse", 0) != 0;
    const bool exclusive = ops_integer_option(v, "exclusive", 0) != 0;
    return (longer){span.first,
                    span.steps,
                    reverse,
                    reverse ? span.steps : 0,
                    reverse ? 0 : 1,
                    reverse == exclusive ? 1 : 0,
                    reverse ? 0 : span.steps};
}

static const char* values_of(ops_verifier* v) {
    return ops_layout(v, "y") != NULL ? "y" : "values";
}

static int64_t state_words(ops_verifier* v) { return ops_layout(v, "indices") != NULL ? 3 : 1; }

/* Writes a segment's indices along the axis, and checks those of its final state. `found` are those
 * of the longer line, so many bytes apart. */
static void place_indices(ops_verifier* v, int64_t segment, const int64_t* found, size_t spacing,
                          int64_t* indices) {
    if (state_words(v) == 1) return;
    const longer line = longer_line(v, segment);
    const size_t step = spacing / sizeof *found;
    const int64_t origin = line.first - line.steps;
    const double *initial = ops_values(v, "initial"), *final = ops_values(v, "final");
    const int64_t start = line.first + (line.reverse ? line.n - 1 : 0);
    const int64_t of_state =
        initial != NULL ? start + (int64_t)(initial[3 * segment + 1] - initial[3 * segment + 2])
                        : origin + line.state;
    for (int64_t i = 0; i < line.n; ++i) {
        const int64_t own = found[(size_t)(line.outputs + i) * step];
        indices[line.first + i] = own == line.state ? of_state : origin + own;
    }
    if (final == NULL) return;
    const int64_t last = found[(size_t)line.last * step];
    ops_require(v,
                final[3 * segment + 1] == (double)(last == line.state ? of_state : origin + last) &&
                    final[3 * segment + 2] == (double)(start + (line.reverse ? -line.n : line.n)));
}

static void expect_integers(ops_verifier* v, const char* tensor, const int64_t* want) {
    const int64_t* got = ops_integers(v, tensor);
    if (got == NULL) return;
    ops_require(v, memcmp(got, want, (size_t)ops_steps(v, tensor) * sizeof *got) == 0);
}

static void scan_integers(ops_verifier* v, ops_fold fold) {
    const int64_t n = ops_steps(v, "x"), words = state_words(v);
    const int bits = ops_bits_of(ops_accumulator(v));
    int64_t* x = ops_scratch(v, n + 1, sizeof *x);
    ops_folded_integer* y = ops_scratch(v, n + 1, sizeof *y);
    int64_t *values = ops_scratch(v, n, sizeof *values),
            *indices = ops_scratch(v, n, sizeof *indices);
    while (ops_next_line(v)) {
        const int64_t *initial = ops_integers(v, "initial"), *final = ops_integers(v, "final");
        for (int64_t s = 0; s < ops_span_count(v); ++s) {
            const longer line = longer_line(v, s);
            memcpy(x + line.steps, ops_integers(v, "x") + line.first, (size_t)line.n * sizeof *x);
            x[line.state] = initial != NULL ? initial[s * words]
                                            : ops_reference_reduce_integers(fold, bits, 0, x).value;
            ops_reference_scan_integers(fold, bits, line.n + 1, x, false, line.reverse, y);
            for (int64_t i = 0; i < line.n; ++i) values[line.first + i] = y[line.outputs + i].value;
            ops_require(v, final == NULL || final[s * words] == y[line.last].value);
            place_indices(v, s, &y->index, sizeof *y, indices);
        }
        expect_integers(v, values_of(v), values);
        expect_integers(v, "indices", indices);
    }
}

/* `x` has room for 3 n values. */
static void scan_line(ops_fold fold, int64_t n, double* x, bool reverse, ops_folded* y) {
    if (fold != OPS_FOLD_LOGSUMEXP) {
        ops_reference_scan(fold, n, x, false, reverse, y);
        return;
    }
    ops_reference_logcumsumexp(n, x, false, reverse, x + n, x + 2 * n);
    for (int64_t i = 0; i < n; ++i) y[i] = (ops_folded){x[n + i], x[2 * n + i], 0};
}

/* A maximum is exact, and beside one that is not finite the other word means nothing. */
static void expect_checkpoints(ops_verifier* v, int64_t words, double* exact, ops_folded* want) {
    const int64_t n = ops_steps(v, "x");
    const double* got = ops_values(v, "saved");
    ops_reference_logcumsumexp_checkpoints(n, ops_values(v, "x"),
                                           ops_integer_option(v, "reverse", 0) != 0, exact);
    for (int64_t i = 0; i < words; i += 2) {
        want[i] = (ops_folded){exact[i], 0, 0};
        want[i + 1] =
            (ops_folded){isfinite(exact[i]) ? exact[i + 1] : got[i + 1], 1 + exact[i + 1], 0};
    }
    ops_expect(v, "saved", want, n);
}

static void scan(ops_verifier* v, int mode) {
    const ops_fold fold = (ops_fold)mode;
    if (ops_has_integers(v)) {
        scan_integers(v, fold);
        return;
    }
    const int64_t n = ops_steps(v, "x"), words = state_words(v);
    double* x = ops_scratch(v, (fold == OPS_FOLD_LOGSUMEXP ? 3 : 1) * (n + 1), sizeof *x);
    ops_folded *y = ops_scratch(v, n + 1, sizeof *y), *values = ops_scratch(v, n, sizeof *values);
    ops_folded* final = ops_scratch(v, ops_span_count(v) * words, sizeof *final);
    int64_t* indices = ops_scratch(v, words > 1 ? n : 0, sizeof *indices);
    const int64_t saved_words = ops_layout(v, "saved") != NULL ? ops_steps(v, "saved") : 0;
    while (ops_next_line(v)) {
        if (saved_words > 0) expect_checkpoints(v, saved_words, x, y);
        const double* got = ops_values(v, "final");
        for (int64_t s = 0; s < ops_span_count(v); ++s) {
            const longer line = longer_line(v, s);
            memcpy(x + line.steps, ops_values(v, "x") + line.first, (size_t)line.n * sizeof *x);
            x[line.state] = ops_state_at(v, "initial", s, ops_reference_reduce(fold, 0, x).value);
            scan_line(fold, line.n + 1, x, line.reverse, y);
            memcpy(values + line.first, y + line.outputs, (size_t)line.n * sizeof *y);
            place_indices(v, s, &y->index, sizeof *y, indices);
            /* The indices of a state are checked there. */
            final[s * words] = y[line.last];
            for (int64_t i = s * words + 1; got != NULL && i < (s + 1) * words; ++i) {
                final[i].value = got[i];
            }
        }
        ops_expect(v, values_of(v), values, n + 1);
        expect_integers(v, "indices", indices);
        ops_expect(v, "final", final, n + 1);
    }
}

const ops_samples ops_scan_samples = {
    OPS_PROBLEMS(
        "--shape 700x7", "--shape 9x101 --exclusive --reverse", "--shape 3x1000 --reverse",
        "--shape 2x3001 --exclusive", "--shape 40001", "--shape 40001 --exclusive --reverse",
        "--shape 5x200 --dim 0 --reverse", "--shape 600x40 --dim 0",
        "--shape 600x40 --dim 0 --exclusive --reverse",
        /* With states. */
        "--shape 70x1 --reverse --exclusive --carry", "--shape 9x64 --exclusive --carry",
        "--shape 3x1001 --reverse --carry", "--shape 2x4096 --carry",
        "--shape 17001 --reverse --carry", "--shape 300x35 --dim 0 --exclusive --reverse --carry",
        /* With offsets: long, short and empty segments, in one tile and in several. */
        "--shape 40x37 --offsets --segments 5", "--shape 20001 --offsets --segments 4 --exclusive",
        "--shape 2x9003 --offsets --segments 3000 --ids zipf --reverse --id-dtype i64",
        "--shape 700x24 --dim 0 --offsets --segments 40 --ids zipf --exclusive --reverse",
        "--shape 17001 --offsets --segments 9 --ids zipf --carry --reverse",
        "--shape 3x1001 --offsets --segments 700 --carry --exclusive",
        "--shape 2x600x8 --dim 1 --offsets --segments 6 --carry",
        "--shape 300x5 --dim 0 --offsets --segments 50 --ids same --carry --without initial",
        /* With checkpoints, in the scans that have them. */
        "--shape 3x9001 --saved --reverse", "--shape 700x3 --dim 0 --saved --exclusive --carry",
        /* Many short lines. */
        "--shape 1023x3", "--shape 1024x3 --reverse", "--shape 3073x3 --reverse",
        "--shape 3x1025 --dim 0", "--shape 3x3073 --dim 0 --reverse",
        /* Columns of which a tile or a tensor has half a vector of 16-bit elements. */
        "--shape 200x8 --dim 0", "--shape 50x12 --dim 0",
        /* A middle axis. */
        "--shape 5x70x3 --dim 1", "--shape 5x70x8 --dim 1", "--shape 5x70x72 --dim 1",
        "--shape 2x1100x2 --dim 1 --exclusive --reverse",
        "--shape 2x1100x8 --dim 1 --exclusive --reverse",
        /* Transposed and broadcast. */
        "--shape 31x5 --strides 1,31", "--shape 32x64 --strides 1,32 --exclusive --reverse",
        "--shape 136x300 --strides 1,136 --exclusive", "--shape 33x300 --output-strides 1,33",
        "--shape 257x64 --output-strides 1,257 --reverse", "--shape 9x100 --strides 0,1",
        "--shape 9x100 --strides 1,0"),
    OPS_PROBLEMS("--shape NxL", "--shape NxL --exclusive --reverse",
                 "--shape LxN --dim 0 --exclusive", "--shape NxL --reverse",
                 "--shape NxL --offsets --segments 20 --ids zipf --reverse",
                 "--shape LxN --dim 0 --reverse"),
    OPS_PROBLEMS("--shape 2x16400S", "--shape 40Sx100 --exclusive --reverse",
                 "--shape 600Sx24 --dim 0 --carry --saved",
                 "--shape 40Sx100 --offsets --segments 9",
                 "--shape 20000S --offsets --segments 50S --ids zipf"),
    OPS_PROBLEMS("--shape 3x1001 --reverse --carry", "--shape 50x7 --dim 0", "--shape 43x101",
                 "--shape 24x50 --strides 1,24", "--shape 3x701 --offsets --segments 30 --carry")};

#define TARGETS(f32, sixteen_bit)                                                        \
    .targets = OPS_LIST(ops_target, {"65536x4096, dim 1", "--shape 65536x4096", 92, 92}, \
                        {"2^28", "--shape 268435456", f32, sixteen_bit})

static const ops_edge_case sums[] = {
    {"f32", "--shape 3 --exclusive", "x = 1 inf 2", "y = 0 1 inf"},
    {"i32", "--shape 2", "x = 2147483647 1", "y = 2147483647 -2147483648"},
    {OPS_FLOATS, "--shape 7 --offsets --segments 3", "x = nan 1 inf 2 3 4 nan; offsets = 1 3 3 6",
     "y = 0 1 inf 2 5 9 0"},
    {"f32 i32", "--shape 5 --offsets --segments 3 --exclusive --reverse --carry",
     "x = 1..5; offsets = 0 2 2 5; initial = 10 20 30", "y = 12 10 39 35 30; final = 13 20 42"},
    {"f32", "--shape 2 --offsets --segments 2 --carry", "x = 1; offsets = 0 1 2; initial = 0x1p40",
     "final = 2*0x10000000001p0"},
    {0}};

static const ops_edge_case products[] = {
    {"f32", "--shape 3 --exclusive", "x = 2 0 3", "y = 1 2 0"},
    {"f32", "--shape 6", "x = 0x1p-100 0x1p-100 0x1p100 0x1p100 0 3",
     "y = 0x1p-100 0 0x1p-100 1 0 0"},
    {"i32", "--shape 2", "x = 65536", "y = 65536 0"},
    {"f32", "--shape 4 --offsets --segments 2 --carry",
     "x = 0 nan 0x1p100 0x1p100; offsets = 0 2 4; initial = 1 0x1p-200", "y = 0 nan 0x1p-100 1"},
    {0}};

static const ops_edge_case maxima[] = {
    {"f32", "--shape 5", "x = 1 3 3 2 3", "indices = 0 1 2 2 4"},
    {"f32", "--shape 5", "x = 1 nan 5 nan 7", "indices = 0 1 1 3 3"},
    {"f32", "--shape 3", "x = -inf", "indices = 0 1 2"},
    {"f32", "--shape 30000", "x = 9000*-inf 1 7999*-inf 1 2999*-inf nan 5999*-inf nan 3999*-inf",
     "indices = 0..8999 8000*9000 3000*17000 6000*20000 4000*26000"},
    {"f32", "--shape 30000 --reverse",
     "x = 3999*-inf nan 5999*-inf nan 2999*-inf 1 7999*-inf 1 9000*-inf",
     "indices = 4000*3999 6000*9999 3000*12999 8000*20999 21000..29999"},
    {"f32", "--shape 7 --offsets --segments 2", "x = 9 nan 5 -inf 2 1 9; offsets = 1 3 6",
     "values = 0 nan nan -inf 2 2 0; indices = 0 1 1 3 4 4 0"},
    {"f32", "--shape 9000 --offsets --segments 2 --carry",
     "x = 1; offsets = 0 4500 9000; initial = 2 6 7 3 0 5000",
     "values = 4500*2 4500*3; indices = 4500*-1 4500*-500; final = 2 -1 4500 3 -500 9000"},
    {0}};

static const ops_edge_case minima[] = {{"f32", "--shape 3 --reverse", "x = 2", "indices = 0 1 2"},
                                       {0}};

static const ops_edge_case log_sums[] = {
    {"f32 f64", "--shape 3", "x = -1000 0 1000", "y = -1000 0 1000"},
    {"f32 f64", "--shape 4", "x = 0 inf inf 1", "y = 0 3*inf"},
    {"f32 f64", "--shape 2", "x = 0 -30", "y = 0 9.357623e-14~1e-5"},
    {"f32 f64", "--shape 5 --offsets --segments 2 --exclusive",
     "x = 1000 nan -5 0 7; offsets = 0 2 4", "y = -inf 1000 -inf -5 0"},
    {0}};

#define SCAN(name, ...) \
    const ops_reference ops_reference_of_##name = {__VA_ARGS__, .samples = &ops_scan_samples}

SCAN(cumsum, scan, OPS_FOLD_SUM, .edge_cases = sums, TARGETS(90, 80), .group = "cumsum");
SCAN(cumprod, scan, OPS_FOLD_PROD, OPS_IN_ROUNDINGS, .edge_cases = products, TARGETS(70, 0),
     .group = "cumsum");
SCAN(cummax, scan, OPS_FOLD_MAX, .edge_cases = maxima, .has_ties = true);
SCAN(cummin, scan, OPS_FOLD_MIN, .edge_cases = minima, .has_ties = true);
SCAN(logcumsumexp, scan, OPS_FOLD_LOGSUMEXP, .edge_cases = log_sums, .is_swept_fully = true);
