/* The reductions with a functor. */
#include <math.h>

#include "reference/fold.h"
#include "reference/reference.h"

static const char* values_of(ops_verifier* v) {
    return ops_layout(v, "y") != NULL ? "y" : "values";
}

static void expect_index(ops_verifier* v, int64_t want) {
    const int64_t* got = ops_integers(v, "indices");
    if (got != NULL) ops_require(v, *got == want);
}

static void reduce_integers(ops_verifier* v, ops_fold fold) {
    const ops_tensor* values = ops_layout(v, values_of(v));
    const int bits = ops_bits_of(ops_accumulator(v));
    const uint64_t alpha = (uint64_t)(int64_t)ops_real_option(v, "alpha", 1);
    const uint64_t beta = (uint64_t)(int64_t)ops_real_option(v, "beta", 0);
    while (ops_next_line(v)) {
        ops_folded_integer want =
            ops_reference_reduce_integers(fold, bits, ops_steps(v, "x"), ops_integers(v, "x"));
        expect_index(v, want.index);
        if (values == NULL) continue;
        if (fold == OPS_FOLD_ABS_MAX && values->dtype == OPS_I8 && want.value > INT8_MAX) {
            want.value = INT8_MAX;
        }
        const uint64_t prior = beta != 0 ? (uint64_t)*ops_integers(v, "prior") : 0;
        const uint64_t blended = alpha * (uint64_t)want.value + beta * prior;
        ops_require(v, *ops_integers(v, values_of(v)) ==
                           ops_reference_wrap(blended, ops_bits_of(values->dtype)));
    }
}

static void reduce(ops_verifier* v, int mode) {
    const ops_fold fold = (ops_fold)mode;
    if (ops_has_integers(v)) {
        reduce_integers(v, fold);
        return;
    }
    const int64_t n = ops_steps(v, "x");
    const double alpha = ops_real_option(v, "alpha", 1);
    const double beta = ops_real_option(v, "beta", 0);
    /* Each of the two terms takes three more roundings: of its factor, its product and their sum.
     */
    const double blending =
        3 * (ops_accumulator(v) == OPS_F64 ? 0x1p-53 : 0x1p-24) / ops_error_bound(v);
    while (ops_next_line(v)) {
        ops_folded want = ops_reference_reduce(fold, n, ops_values(v, "x"));
        expect_index(v, want.index);
        if (alpha != 1 || beta != 0) {
            const double prior = beta != 0 ? beta * *ops_values(v, "prior") : 0;
            want.scale =
                fabs(alpha) * want.scale + blending * (fabs(alpha * want.value) + fabs(prior));
            want.value = alpha * want.value + prior;
        }
        ops_expect(v, values_of(v), &want, n);
    }
}

const ops_samples ops_reduce_samples = {
    OPS_PROBLEMS("--shape 1300x7 --dim 1", "--shape 70x1 --dim 1", "--shape 40x100 --dim 1",
                 "--shape 300x30 --dim 1", "--shape 9x1024 --dim 1", "--shape 3x4099 --dim 1",
                 "--shape 70001", "--shape 5x528 --dim 0", "--shape 2100x32 --dim 0",
                 "--shape 701x3 --dim 0", "--shape 4000x7 --dim 0", "--shape 520x21 --dim 0",
                 "--shape 3x90x48 --dim 1", "--shape 20x3x64 --dim 0,2",
                 "--shape 4x5x6x7 --dim 3,1", "--shape 500x9 --dim 1 --misalign 3",
                 "--shape 2x2048 --dim 1 --misalign 1", "--shape 200x32 --dim 0 --misalign 1",
                 "--shape 640x5 --dim 0 --misalign 1", "--shape 6x2x64 --dim 0,2 --misalign 1",
                 /* For odd_columns: many short lines, parts of two lengths, and several dims. */
                 "--shape 2x1031 --dim 0", "--shape 1100x5 --dim 0", "--shape 70x19x3 --dim 1",
                 "--shape 90x11x3 --dim 0,2", "--shape 3x300x2x3 --dim 1",
                 /* For few_steps: the most steps, and both steps and lines in several dims. */
                 "--shape 96x300 --dim 0", "--shape 3x5x4x7x2 --dim 1,3",
                 /* Columns that are not aligned: of few steps, and in blocks that widen. */
                 "--shape 5x528 --dim 0 --misalign 1", "--shape 1200x512 --dim 0 --misalign 1"),
    OPS_PROBLEMS("--shape NxL --dim 1", "--shape LxN --dim 0"),
    OPS_PROBLEMS("--shape 33000S", "--shape 40Sx104 --dim 1", "--shape 1400Sx24 --dim 0",
                 "--shape 40x112S --dim 0", "--shape 3x300S --dim 0"),
    OPS_PROBLEMS("--shape 5x7x33 --dim 0,2")};

#define TARGETS(f32, sixteen_bit)                                                              \
    .group = "reduce",                                                                         \
    .targets = OPS_LIST(ops_target, {"2^28", "--shape 268435456", f32, sixteen_bit},           \
                        {"65536x4096, dim 1", "--shape 65536x4096 --dim 1", f32, sixteen_bit}, \
                        {"65536x4096, dim 0", "--shape 65536x4096 --dim 0", f32, sixteen_bit}, \
                        {"33554432x7, dim 1", "--shape 33554432x7 --dim 1", f32, sixteen_bit})

static const ops_edge_case sums[] = {
    {"f32", "--shape 2", "x = inf -inf", "y = nan"},
    {"f32", "--shape 3x0x16 --dim 1 --allow-nondeterministic", "", "y = 48*0"},
    {"bf16", "--shape 70001 --allow-nondeterministic", "x = 1", "y = 70144"},
    {"bf16", "--shape 70001 --output-dtype f32 --allow-nondeterministic", "x = 1", "y = 70001"},
    {"i8", "--shape 2 --output-dtype i32", "x = 100", "y = 200"},
    {"i8", "--shape 2", "x = 100", "y = -56"},
    {"i32", "--shape 2", "x = 2147483647 1", "y = -2147483648"},
    {"i32", "--shape 2 --output-dtype i64", "x = 2147483647 1", "y = 2147483648"},
    {0}};

static const ops_edge_case products[] = {
    {"f32", "--shape 0", "", "y = 1"},
    {"f32", "--shape 5", "x = 2*0x1p-149 2*0x1p127 0x1p44", "y = 1"},
    {"f32", "--shape 3", "x = 1e-30 1e-30 inf", "y = inf"},
    {"f32", "--shape 3", "x = 0 2 inf", "y = nan"},
    {"f32", "--shape 8", "x = 0x1p-100 0x1p-40 0x1.000002p0 0x1p100 0x1p40 3*1",
     "y = 0x1.000002p0"},
    {0}};

static const ops_edge_case means[] = {
    {"f32", "--shape 0", "", "y = nan"}, {"f32", "--shape 2", "x = 1 inf", "y = inf"}, {0}};

static const ops_edge_case first_largest[] = {
    {"f32", "--shape 4", "x = 1 nan 5 nan", "indices = 1"},
    {"f32", "--shape 3", "x = 1 5 5", "indices = 1"},
    {"f32", "--shape 3", "x = -1 -0 0", "indices = 1"},
    {"f32", "--shape 2", "x = -inf", "indices = 0"},
    {0}};

static const ops_edge_case first_smallest[] = {
    {"f32", "--shape 4", "x = 1 nan -5 nan", "indices = 1"},
    {"f32", "--shape 2", "x = inf", "indices = 0"},
    {0}};

static const ops_edge_case norms[] = {
    {"f32", "--shape 0", "", "y = 0"},
    {"f32", "--shape 2", "x = 1 -inf", "y = inf"},
    {"f32", "--shape 2", "x = inf nan", "y = nan"},
    {"f32", "--shape 3", "x = 1e20 1 1", "y = 1e20~1e-6"},
    {"f32", "--shape 2", "x = 3e-30 4e-30", "y = 5e-30~1e-6"},
    {"f32", "--shape 2", "x = 1.5e38 2e38", "y = 2.5e38~1e-6"},
    /* Batches that need no scale, and those on either side of them. */
    {"f32", "--shape 16", "x = 8*1e-9 8*1e-30", "y = 2.8284271e-9~1e-6"},
    {"f32", "--shape 16", "x = 8*1e-25 8*0", "y = 2.8284271e-25~1e-6"},
    {"f32", "--shape 24", "x = 8*1e8 8*1e18 8*6.5e18", "y = 1.8601075e19~1e-6"},
    {"bf16", "--shape 32", "x = 16*1 16*0x1p100", "y = 0x1p102"},
    {"f64", "--shape 2", "x = 3e200 4e200", "y = 5e200~1e-14"},
    {"f64", "--shape 2", "x = 3e-200 4e-200", "y = 5e-200~1e-14"},
    {0}};

static const ops_edge_case log_sums[] = {
    {"f32", "--shape 0", "", "y = -inf"},
    {"f32", "--shape 2", "x = -inf", "y = -inf"},
    {"f32", "--shape 3", "x = inf 1 inf", "y = inf"},
    {"f32", "--shape 2", "x = 1000", "y = 1000.69314718~1e-7"},
    {"f32", "--shape 2", "x = -1000", "y = -999.30685282~1e-7"},
    {0}};

#define REDUCTION(name, fold, ...)                                                               \
    const ops_reference ops_reference_of_##name = {reduce, fold, .samples = &ops_reduce_samples, \
                                                   __VA_ARGS__}

REDUCTION(sum, OPS_FOLD_SUM, .edge_cases = sums, TARGETS(95, 95));
REDUCTION(prod, OPS_FOLD_PROD, .edge_cases = products, .bound = OPS_IN_ROUNDINGS, TARGETS(95, 95));
REDUCTION(mean, OPS_FOLD_MEAN, .edge_cases = means, TARGETS(95, 95));
REDUCTION(amax, OPS_FOLD_MAX,
          .edge_cases = OPS_LIST(ops_edge_case, {"f32", "--shape 1", "x = -inf", "y = -inf"}),
          TARGETS(95, 95));
REDUCTION(amin, OPS_FOLD_MIN,
          .edge_cases = OPS_LIST(ops_edge_case, {"f32", "--shape 1", "x = inf", "y = inf"}));
REDUCTION(argmax, OPS_FOLD_MAX, .edge_cases = first_largest, .has_ties = true, TARGETS(92, 80));
REDUCTION(argmin, OPS_FOLD_MIN, .edge_cases = first_smallest, .has_ties = true);
REDUCTION(max_with_index, OPS_FOLD_MAX, .edge_cases = first_largest, .has_ties = true);
REDUCTION(min_with_index, OPS_FOLD_MIN, .edge_cases = first_smallest, .has_ties = true);
REDUCTION(norm2, OPS_FOLD_NORM2, .edge_cases = norms, TARGETS(92, 80));
REDUCTION(norm1, OPS_FOLD_NORM1,
          .edge_cases = OPS_LIST(ops_edge_case, {"f32", "--shape 0", "", "y = 0"}));
REDUCTION(abs_max, OPS_FOLD_ABS_MAX,
          .edge_cases = OPS_LIST(ops_edge_case, {"i8", "--shape 2", "x = 5 -128", "y = 127"}));
REDUCTION(logsumexp, OPS_FOLD_LOGSUMEXP, .edge_cases = log_sums, TARGETS(92, 80));
