/* The segment reductions, their gradients, and plans. A line is a column. */
#include <string.h>

#include "reference/segment.h"

static void reduce(ops_verifier* v, int mode) {
    const ops_groups groups = ops_groups_of(v);
    ops_folded* y = ops_scratch(v, groups.segments, sizeof *y);
    ops_folded_integer* whole = ops_scratch(v, groups.segments, sizeof *whole);
    while (ops_next_line(v)) {
        if (!ops_has_integers(v)) {
            ops_reduce_groups(&groups, (ops_fold)mode, ops_values(v, "data"), y);
            ops_fill_empty(v, &groups, y);
            ops_expect(v, "output", y, groups.n);
            continue;
        }
        ops_reference_segment_reduce_integers((ops_fold)mode, ops_bits_of(ops_accumulator(v)),
                                              groups.segments, groups.starts, groups.rows,
                                              ops_integers(v, "data"), groups.scratch, whole);
        const int64_t* got = ops_integers(v, "output");
        bool is_right = true;
        const double fill = ops_real_option(v, "fill", NAN);
        for (int64_t s = 0; s < groups.segments; ++s) {
            const bool is_filled = !isnan(fill) && groups.starts[s] == groups.starts[s + 1];
            is_right &= is_filled ? (double)got[s] == fill : got[s] == whole[s].value;
        }
        ops_require(v, is_right);
    }
}

static const void* column_of(ops_verifier* v, const char* name) {
    return ops_has_integers(v) ? (const void*)ops_integers(v, name)
                               : (const void*)ops_values(v, name);
}

static void sum_gradient(ops_verifier* v, int mode) {
    (void)mode;
    int64_t n = 0;
    const int64_t* ids = ops_ids_of(v, &n);
    int64_t* dx = ops_scratch(v, n, sizeof *dx);
    while (ops_next_line(v)) {
        ops_reference_segment_sum_backward(n, ids, ops_steps(v, "dy"), column_of(v, "dy"), dx);
        ops_require(v, memcmp(column_of(v, "dx"), dx, (size_t)n * sizeof *dx) == 0);
    }
}

static void gradient(ops_verifier* v, int mode) {
    const ops_groups groups = ops_groups_of(v);
    double* own = groups.scratch;
    ops_folded* of_segment = ops_scratch(v, groups.n, sizeof *of_segment);
    ops_folded* dx = ops_scratch(v, groups.n, sizeof *dx);
    while (ops_next_line(v)) {
        const double *x = ops_values(v, "data"), *dy = ops_values(v, "dy");
        for (int64_t s = 0; s < groups.segments; ++s) {
            const int64_t* rows = groups.rows + groups.starts[s];
            const int64_t n = groups.starts[s + 1] - groups.starts[s];
            for (int64_t i = 0; x != NULL && i < n; ++i) own[i] = x[rows[i]];
            ops_reference_reduce_gradient((ops_fold)mode, n, own, dy[s], of_segment);
            for (int64_t i = 0; i < n; ++i) dx[rows[i]] = of_segment[i];
        }
        ops_expect_roundings(v, "dx", dx, groups.n, 2);
    }
}

/* Of ids that are all in range. ops/segment/plan.hpp has the layout. */
static void plan(ops_verifier* v, int mode) {
    (void)mode;
    const ops_groups groups = ops_groups_of(v);
    const int64_t n = groups.n;
    int64_t* want = ops_scratch(v, ops_steps(v, "plan"), sizeof *want);
    want[0] = n;
    want[1] = groups.segments;
    int64_t* starts = want + 3 + n;
    memcpy(starts, groups.starts, (size_t)(groups.segments + 1) * sizeof *starts);
    int row_bits = 0;
    while (n > 0 && (n - 1) >> row_bits != 0) ++row_bits;
    const size_t width = groups.segments > INT32_MAX ? 8 : 4;
    for (int64_t i = 0; i < n; ++i) {
        memcpy((char*)(want + 3) + (size_t)i * width, &groups.ids[i], width);
        starts[groups.segments + 1 + i] = groups.ids[groups.rows[i]] << row_bits | groups.rows[i];
    }
    ops_require(
        v, memcmp(ops_integers(v, "plan"), want, (size_t)ops_steps(v, "plan") * sizeof *want) == 0);
}

const ops_samples ops_segment_samples = {
    OPS_PROBLEMS(
        "--shape 50x100", "--shape 405x24 --segments 300 --ids zipf",
        "--shape 300x7 --segments 300 --ids same", "--shape 9x4104 --segments 3",
        "--shape 512x5 --segments 1100 --ids zipf", "--shape 512 --segments 2 --ids same",
        "--shape 4096 --segments 700 --ids zipf", "--shape 20000 --segments 3 --ids zipf",
        "--shape 5000 --segments 2000 --id-dtype i64", "--shape 9000 --segments 4 --ids sorted",
        "--shape 1500x8 --segments 40 --ids zipf", "--shape 700x3 --segments 5 --ids sorted",
        "--shape 6x20x2x16 --segments 9 --id-rank 2", "--shape 70x16 --segments 5",
        "--shape 90x136 --segments 5 --ids zipf", "--shape 20000 --segments 300 --offsets",
        "--shape 20000 --segments 3000 --offsets --ids zipf --id-dtype i64 --fill 2",
        "--shape 9000 --segments 5000 --offsets --ids same --fill -1",
        "--shape 5000 --segments 12000 --offsets",
        "--shape 280000 --segments 3 --offsets --ids zipf",
        "--shape 4500x3 --segments 40 --offsets --ids zipf",
        "--shape 9000x2 --strides 1,9000 --segments 70 --offsets",
        "--shape 700x24 --segments 30 --offsets --ids zipf", "--shape 40x8 --segments 90 --fill 0",
        /* With nothing in some dim. */
        "--shape 0x8 --segments 3 --offsets", "--shape 5x0 --segments 3 --offsets",
        "--shape 5x2 --segments 1 --offsets --count-dropped", "--shape 0x8 --segments 3",
        "--shape 4x0x8 --segments 3 --id-rank 2", "--shape 5x0 --segments 3",
        "--shape 0 --segments 2 --ids sorted --assume-sorted", "--shape 0 --segments 2 --plan"),
    OPS_PROBLEMS("--shape L --segments N", "--shape 3xL --segments 2",
                 "--shape L --segments N --offsets", "--shape Nx2 --segments L"),
    OPS_PROBLEMS("--shape 2000Sx8 --segments 20 --ids zipf",
                 "--shape 500Sx5 --segments 100S --id-dtype i64 --plan",
                 "--shape 5000Sx2 --segments 3000", "--shape 300x16S --segments 40",
                 "--shape 9000S --segments 100S --offsets --ids zipf"),
    OPS_PROBLEMS("--shape 70x2x8 --segments 5 --ids sorted --assume-sorted",
                 "--shape 40x2 --segments 3 --ids same", "--shape 40x1 --segments 4100",
                 "--shape 90 --segments 7 --offsets",
                 "--shape 5000x0 --segments 1 --count-dropped --drop-out-of-range")};

static const ops_samples of_plans = {
    OPS_PROBLEMS("--shape 1 --segments 1", "--shape 33 --segments 31", "--shape 9000 --segments 3",
                 "--shape 2500 --segments 4400", "--shape 9000 --segments 300",
                 "--shape 20000 --segments 700 --ids zipf"),
    OPS_PROBLEMS("--shape L --segments N", "--shape N --segments L"),
    OPS_PROBLEMS("--shape 2500S --segments 20", "--shape 2500S --segments 4100",
                 "--shape 8500S --segments 700"),
    OPS_PROBLEMS("--shape 8500 --segments 700")};

#define ONE_OF_THREE "--shape 2 --segments 3 --allow-nondeterministic"
#define STRAYS "--shape 7 --segments 2 --drop-out-of-range --allow-nondeterministic"
#define STRAY_IDS "ids = 0 -1 2 -2147483648 1 2147483647 0"
#define WIDE_STRAYS \
    "--shape 5 --segments 2 --id-dtype i64 --drop-out-of-range --allow-nondeterministic"
#define WIDE_IDS "ids = 0x1p32 4294967297 1 -0x1p32 -0x1p63"
#define PADDED "--shape 6 --segments 4 --offsets"
#define PADDED_OFFSETS "ids = 1 3 3 4 5"
#define NOT_FINITE                                             \
    {"f32", "--shape 6 --segments 4 --allow-nondeterministic", \
     "data = 1 nan 3 inf -inf 5; ids = 0 0 0 1 2 3", "output = nan inf -inf 5"}

static const ops_edge_case sums[] = {
    {OPS_FLOATS, ONE_OF_THREE, "data = 2 4; ids = 1", "output = 0 6 0"},
    {"f32", STRAYS, "data = 1 3*nan 2 nan 4; " STRAY_IDS, "output = 5 2"},
    {OPS_FLOATS, PADDED, "data = nan 1 2 inf 4 nan; " PADDED_OFFSETS, "output = 3 0 inf 4"},
    {"f32", "--shape 300000 --segments 1 --offsets", "data = 0.1; ids = 0 300000",
     "output = 30000~1e-6"},
    {"f32", WIDE_STRAYS, "data = 1 2 4 8 16; " WIDE_IDS, "output = 0 4"},
    NOT_FINITE,
    {"f16 bf16", "--shape 4096 --segments 1 --allow-nondeterministic", "data = 1; ids = 0",
     "output = 4096"},
    {"i32", ONE_OF_THREE, "data = 2147483647 1; ids = 0", "output = -2147483648 0 0"},
    {"i64", ONE_OF_THREE, "data = 0x1p62; ids = 0", "output = -0x1p63 0 0"},
    {0}};

static const ops_edge_case of_sums[] = {
    {"f32", STRAYS, "dy = nan 7; " STRAY_IDS, "dx = nan 0 0 0 7 0 nan"},
    {OPS_FLOATS, PADDED, "dy = 2 nan inf 4; " PADDED_OFFSETS, "dx = 0 2 2 inf 4 0"},
    {"f32", WIDE_STRAYS, "dy = 3 7; " WIDE_IDS, "dx = 0 0 7 0 0"},
    {0}};

static const ops_edge_case means[] = {
    {OPS_FLOATS, ONE_OF_THREE, "data = 2 4; ids = 1", "output = 0 3 0"},
    {"f32", STRAYS, "data = 1 3*nan 2 nan 4; " STRAY_IDS, "output = 2.5 2"},
    NOT_FINITE,
    {"f32 bf16", "--shape 128 --segments 1", "data = 0x1p127; ids = 0", "output = 0x1p127"},
    {"f32 bf16", "--shape 9000 --segments 1", "data = 0x1p127; ids = 0", "output = 0x1p127"},
    {"f64", "--shape 128 --segments 1", "data = -0x1p1023; ids = 0", "output = -0x1p1023"},
    {"f64", "--shape 9000 --segments 1", "data = -0x1p1023; ids = 0", "output = -0x1p1023"},
    {0}};

static const ops_edge_case products[] = {
    {OPS_FLOATS, ONE_OF_THREE, "data = 2 4; ids = 1", "output = 1 8 1"},
    NOT_FINITE,
    {"f32", "--shape 128 --segments 1", "data = 0..127; ids = 0", "output = 0"},
    {"f32", "--shape 9000 --segments 1", "data = 0..8999; ids = 0", "output = 0"},
    {"f32", "--shape 128 --segments 1", "data = 64*0x1p100 64*0x1p-100; ids = 0", "output = 1"},
    {"f32", "--shape 9000 --segments 1", "data = 4500*0x1p100 4500*0x1p-100; ids = 0",
     "output = 1"},
    {"i32", ONE_OF_THREE, "data = 65536; ids = 0", "output = 0 1 1"},
    {0}};

static const ops_edge_case maxima[] = {
    {OPS_FLOATS, ONE_OF_THREE, "data = 2 4; ids = 1", "output = -inf 4 -inf"},
    {OPS_FLOATS, ONE_OF_THREE " --fill 0", "data = -inf; ids = 1", "output = 0 -inf 0"},
    {OPS_FLOATS, PADDED " --fill 7", "data = 9 1 2 -inf 4 9; " PADDED_OFFSETS,
     "output = 2 7 -inf 4"},
    {"i64", ONE_OF_THREE " --fill 9223372036854775807", "data = 2; ids = 1",
     "output = 0x1p63 2 0x1p63"},
    NOT_FINITE,
    {"i32", ONE_OF_THREE, "data = 2; ids = 1", "output = -2147483648 2 -2147483648"},
    {"i64", ONE_OF_THREE, "data = 2; ids = 1", "output = -0x1p63 2 -0x1p63"},
    {0}};

static const ops_edge_case minima[] = {
    {OPS_FLOATS, ONE_OF_THREE, "data = 2 4; ids = 1", "output = inf 2 inf"},
    NOT_FINITE,
    {"i32", ONE_OF_THREE, "data = 2; ids = 1", "output = 2147483647 2 2147483647"},
    {0}};

static const ops_edge_case log_sums[] = {
    {OPS_FLOATS, ONE_OF_THREE, "data = 2 -inf; ids = 1", "output = -inf 2 -inf"},
    NOT_FINITE,
    {"f32", "--shape 4 --segments 2", "data = 1000 -1000 inf inf; ids = 0 0 1 1",
     "output = 1000 inf"},
    {0}};

static const ops_edge_case of_means[] = {
    {"f32", STRAYS, "dy = 3 7; " STRAY_IDS, "dx = 1.5 0 0 0 7 0 1.5"},
    {"bf16", "--shape 4096 --segments 1", "dy = 1; ids = 0", "dx = 4096*0x1p-12"},
    {0}};

static const ops_edge_case of_products[] = {
    {OPS_FLOATS, "--shape 3 --segments 2", "data = 2 0 3; dy = 1; ids = 1", "dx = 0 6 0"},
    {"f32", STRAYS, "data = 2 3*nan 5 nan 3; dy = 1; " STRAY_IDS, "dx = 3 0 0 0 1 0 2"},
    {"f32", "--shape 9000 --segments 1", "data = 4500*0x1p100 4500*0x1p-100; dy = 1; ids = 0",
     "dx = 4500*0x1p-100 4500*0x1p100"},
    {0}};

static const ops_edge_case of_extremes[] = {
    {OPS_FLOATS, "--shape 4 --segments 2", "data = 5 1 5 nan; dy = 3; ids = 0 1 0 1",
     "dx = 1.5 nan 1.5 nan"},
    {OPS_FLOATS, PADDED, "data = nan 5 5 1 2 nan; dy = 3 nan 1 2; " PADDED_OFFSETS,
     "dx = 0 1.5 1.5 1 2 0"},
    {"f32", "--shape 8192 --segments 2", "data = 7; dy = 1; ids = 1", "dx = 8192*0x1p-13"},
    {0}};

static const ops_edge_case of_log_sums[] = {
    {"f32", "--shape 6 --segments 3", "data = 2*-inf 0 inf 2*1e30; dy = inf 1 1; ids = 0 0 1 1 2 2",
     "dx = 0 0 0 nan 0.5 0.5"},
    {0}};

#define SEGMENTS(name, oracle, mode, bound, cases)                   \
    const ops_reference ops_reference_of_unsorted_segment_##name = { \
        oracle, mode, bound, &ops_segment_samples, .edge_cases = (cases)}

SEGMENTS(sum, reduce, OPS_FOLD_SUM, OPS_RELATIVE, sums);
SEGMENTS(sum_backward, sum_gradient, 0, OPS_EXACT, of_sums);
SEGMENTS(mean, reduce, OPS_FOLD_MEAN, OPS_RELATIVE, means);
SEGMENTS(prod, reduce, OPS_FOLD_PROD, OPS_IN_ROUNDINGS, products);
SEGMENTS(max, reduce, OPS_FOLD_MAX, OPS_RELATIVE, maxima);
SEGMENTS(min, reduce, OPS_FOLD_MIN, OPS_RELATIVE, minima);
SEGMENTS(logsumexp, reduce, OPS_FOLD_LOGSUMEXP, OPS_RELATIVE, log_sums);
#define GRADIENT(name, fold, ...)                                               \
    const ops_reference ops_reference_of_unsorted_segment_##name##_backward = { \
        gradient, fold, .samples = &ops_segment_samples, __VA_ARGS__}

GRADIENT(mean, OPS_FOLD_MEAN, .edge_cases = of_means);
GRADIENT(prod, OPS_FOLD_PROD, .bound = OPS_IN_ROUNDINGS, .edge_cases = of_products);
GRADIENT(max, OPS_FOLD_MAX, .edge_cases = of_extremes, .has_ties = true);
GRADIENT(min, OPS_FOLD_MIN, .edge_cases = of_extremes, .has_ties = true);
GRADIENT(logsumexp, OPS_FOLD_LOGSUMEXP, .edge_cases = of_log_sums);

const ops_reference ops_reference_of_plan_segments = {plan, .bound = OPS_EXACT,
                                                      .samples = &of_plans};
