#include "reference/loss.h"

#include <math.h>
#include <stddef.h>

#include "reference/reference.h"

static double softplus(double x) { return x > 0 ? x + log1p(exp(-x)) : log1p(exp(x)); }
static double sigmoid(double x) { return 1 / (1 + exp(-x)); }

/* factor * f(x), where a factor of 0 suppresses any number. */
static double term(double factor, double (*f)(double), double x) {
    return factor == 0 && !isnan(x) ? 0 : factor * f(x);
}

/* The factor of softplus(-x). A target of 0 suppresses any `pos_weight`. */
static double positive(double target, double pos_weight) {
    return target == 0 ? 0 : pos_weight * target;
}

/* One element's loss, before its weight. */
static ops_folded loss_of(double x, double target, double pos_weight) {
    const double present = term(positive(target, pos_weight), softplus, -x);
    const double absent = term(1 - target, softplus, x);
    return (ops_folded){present + absent, fabs(present) + fabs(absent), 0};
}

/* Its derivative by x. */
static ops_folded slope_of(double x, double target, double pos_weight) {
    const double present = term(positive(target, pos_weight), sigmoid, -x);
    const double absent = term(1 - target, sigmoid, x);
    return (ops_folded){absent - present, fabs(absent) + fabs(present), 0};
}

/* `plain` times a factor, which has in it a weight that masks if it is 0. */
static ops_folded weighed(ops_folded plain, double weight, double factor) {
    if (weight == 0) plain = (ops_folded){0, 0, 0};
    return (ops_folded){factor * plain.value, fabs(factor) * plain.scale, 0};
}

static double weight_at(const double* weights, int64_t i) {
    return weights == NULL ? 1 : weights[i];
}

void ops_reference_soft_margin(int64_t n, const double* x, const double* target,
                               const double* weight, double* loss, double* scale) {
    long double sum = 0;
    long double magnitudes = 0;
    for (int64_t c = 0; c < n; ++c) {
        const long double w = weight_at(weight, c);
        if (w == 0) continue;
        const ops_folded plain = loss_of(x[c], target[c], 1);
        sum += w * plain.value;
        magnitudes += fabsl(w) * plain.scale;
    }
    *loss = (double)(sum / (long double)n);
    *scale = (double)(magnitudes / (long double)n);
}

void ops_reference_soft_margin_backward(int64_t n, const double* x, const double* target,
                                        const double* weight, double dy, double* dx,
                                        double* scale) {
    for (int64_t c = 0; c < n; ++c) {
        const double w = weight_at(weight, c);
        const ops_folded slope = weighed(slope_of(x[c], target[c], 1), w, dy * w / (double)n);
        dx[c] = slope.value;
        scale[c] = slope.scale;
    }
}

static bool keeps_rows(ops_verifier* v) {
    return ops_integer_option(v, "reduction", 0) == OPS_LOSS_NONE;
}

static double divisor(ops_verifier* v) {
    return ops_integer_option(v, "reduction", 0) == OPS_LOSS_MEAN ? (double)ops_line_count(v) : 1;
}

static void soft_margin(ops_verifier* v, int mode) {
    (void)mode;
    ops_broadcast(v, "weight", "x");
    const int64_t n = ops_steps(v, "x");
    const int64_t terms = n * ops_line_count(v);
    long double total = 0;
    long double magnitudes = 0;
    if (!keeps_rows(v)) ops_visit_every_line(v);
    while (ops_next_line(v)) {
        ops_folded row = {0, 0, 0};
        ops_reference_soft_margin(n, ops_values(v, "x"), ops_values(v, "target"),
                                  ops_values(v, "weight"), &row.value, &row.scale);
        if (keeps_rows(v)) ops_expect(v, "y", &row, terms);
        total += row.value;
        magnitudes += row.scale;
    }
    if (keeps_rows(v)) return;
    ops_expect(v, "y",
               &(ops_folded){(double)(total / divisor(v)), (double)(magnitudes / divisor(v)), 0},
               terms);
}

static void gradient(ops_verifier* v, int mode) {
    (void)mode;
    ops_broadcast(v, "weight", "x");
    const int64_t n = ops_steps(v, "x");
    const int64_t terms = n * ops_line_count(v);
    const double rows = divisor(v);
    double* parts = ops_scratch(v, 2 * n, sizeof *parts);
    ops_folded* dx = ops_scratch(v, n, sizeof *dx);
    while (ops_next_line(v)) {
        ops_reference_soft_margin_backward(n, ops_values(v, "x"), ops_values(v, "target"),
                                           ops_values(v, "weight"), *ops_values(v, "dy") / rows,
                                           parts, parts + n);
        for (int64_t c = 0; c < n; ++c) dx[c] = (ops_folded){parts[c], parts[n + c], 0};
        ops_expect(v, "dx", dx, terms);
    }
}

#define WEIGHTED(weight)                                                                   \
    "--shape 301x14 --reduction none" weight, "--shape 2100x1 --reduction none" weight,    \
        "--shape 9x256 --reduction none" weight, "--shape 2x9001 --reduction none" weight, \
        "--shape 700x19" weight, "--shape 48x70 --strides 1,48 --reduction none" weight
#define EMPTY(reduction)                                                                  \
    "--shape 0x5 --weight classes" reduction, "--shape 5x0 --weight classes" reduction,   \
        "--shape 0x0 --weight classes" reduction, "--shape 0 --weight classes" reduction, \
        "--shape 2x0x3 --weight classes" reduction

static const ops_samples samples = {
    OPS_PROBLEMS(WEIGHTED(""), WEIGHTED(" --weight classes"), WEIGHTED(" --weight rows"),
                 "--shape 33x16 --reduction none",
                 "--shape 33x16 --reduction none --weight elements",
                 "--shape 900x23 --reduction sum", EMPTY(""), EMPTY(" --reduction sum"),
                 EMPTY(" --reduction none")),
    OPS_PROBLEMS("--shape NxL --reduction none", "--shape LxN --weight classes"),
    OPS_PROBLEMS("--shape 2x16400S", "--shape 40Sx104 --reduction none --weight classes",
                 "--shape 24Sx200 --strides 1,24S --reduction none"),
    OPS_PROBLEMS("--shape 9x33 --reduction sum", "--shape 9x33 --reduction none",
                 "--shape 3x4x40 --strides 200,48,1 --reduction none --weight classes",
                 "--shape 9x40 --strides 1,9 --weight elements")};

#define ANY_SIZE "x = 1e4 inf -inf inf 20 -20 0 nan -inf; target = 0 1 0 0 1 0 0.25 1 0.5"
#define ALL_WRONG "x = 100 -200 300 -400; target = 0 1 0 1"
#define MASKED "x = 1 inf nan 100; target = nan 0 1 0; weight = 0 0 0 2"

static const ops_edge_case losses[] = {
    {"f32 f64", "--shape 9x1 --reduction none", ANY_SIZE,
     "y = 1e4~3e-4 0 0 inf 2*2.061e-9~3e-4 0.6931~3e-4 nan inf"},
    {OPS_FLOATS, "--shape 2x2 --reduction none", ALL_WRONG, "y = 150~3e-4 350~3e-4"},
    {OPS_FLOATS, "--shape 2x2 --reduction sum", ALL_WRONG, "y = 500~3e-4"},
    {OPS_FLOATS, "--shape 2x2", ALL_WRONG, "y = 250~3e-4"},
    {OPS_FLOATS, "--shape 4 --reduction none", ALL_WRONG, "y = 250~3e-4"},
    {OPS_FLOATS, "--shape 2x2 --reduction none --weight classes", ALL_WRONG "; weight = 2 0",
     "y = 100~3e-4 300~3e-4"},
    {OPS_FLOATS, "--shape 2x2 --reduction none --weight rows", ALL_WRONG "; weight = 2 0",
     "y = 300~3e-4 0"},
    {OPS_FLOATS, "--shape 1x4 --weight classes", MASKED, "y = 50~3e-4"},
    {"f32", "--shape 2x4", "x = 5e37; target = 0", "y = 5e37~3e-4"},
    {"f32", "--shape 1x8 --reduction none", "x = 5e37; target = 0", "y = 5e37~3e-4"},
    {"f64", "--shape 2x4", "x = 1e308; target = 0", "y = 1e308~3e-4"},
    {"f64", "--shape 1x8 --reduction none", "x = 1e308; target = 0", "y = 1e308~3e-4"},
    {OPS_FLOATS, "--shape 2x2 --dtype-of target=i8", ALL_WRONG, "y = 250~3e-4"},
    {"bf16", "--shape 1 --output-dtype f32 --dtype-of target=f32", "x = 1024; target = 0x0.001p0",
     "y = 1023.75"},
    {"f16 bf16", "--shape 4096", "x = 64; target = 0", "y = 64"},
    {"f32", "--shape 0x3 --reduction sum", "", "y = 0"},
    {"f32", "--shape 0x0 --reduction sum", "", "y = 0"},
    {"f32", "--shape 0x3", "", "y = nan"},
    {"f32", "--shape 2x0 --reduction none", "", "y = nan nan"},
    {"f32", "--shape 2x0 --reduction sum", "", "y = nan"},
    {"f32", "--shape 2x0", "", "y = nan"},
    {0}};

static const ops_edge_case gradients[] = {
    {"f32 f64", "--shape 9x1 --reduction none", ANY_SIZE "; dy = 1",
     "dx = 1~3e-4 0 0 1~3e-4 -2.061e-9~3e-4 2.061e-9~3e-4 0.25~3e-4 nan -0.5~3e-4"},
    {OPS_FLOATS, "--shape 2x2 --reduction sum", ALL_WRONG "; dy = 1",
     "dx = 0.5~3e-4 -0.5~3e-4 0.5~3e-4 -0.5~3e-4"},
    {OPS_FLOATS, "--shape 2x2", ALL_WRONG "; dy = 1",
     "dx = 0.25~3e-4 -0.25~3e-4 0.25~3e-4 -0.25~3e-4"},
    {OPS_FLOATS, "--shape 1x4 --weight classes", MASKED "; dy = 1", "dx = 0 0 0 0.5~3e-4"},
    {0}};

const ops_reference ops_reference_of_multilabel_soft_margin_loss = {
    soft_margin, .samples = &samples, .edge_cases = losses};
const ops_reference ops_reference_of_multilabel_soft_margin_loss_backward = {
    gradient, .samples = &samples, .edge_cases = gradients};

/* ---- The binary cross-entropy ---- */

/* Readies the weights, and returns what the reduction divides by. */
static double start_elements(ops_verifier* v) {
    ops_broadcast(v, "weight", "x");
    ops_broadcast(v, "pos_weight", "x");
    const bool averages = ops_integer_option(v, "reduction", 0) == OPS_LOSS_MEAN;
    return averages ? (double)(ops_steps(v, "x") * ops_line_count(v)) : 1;
}

static void cross_entropy(ops_verifier* v, int mode) {
    (void)mode;
    const double count = start_elements(v);
    const int64_t n = ops_steps(v, "x");
    ops_folded* y = ops_scratch(v, n, sizeof *y);
    long double total = 0;
    long double magnitudes = 0;
    if (!keeps_rows(v)) ops_visit_every_line(v);
    while (ops_next_line(v)) {
        const double* x = ops_values(v, "x");
        const double* target = ops_values(v, "target");
        const double* weight = ops_values(v, "weight");
        const double* pos_weight = ops_values(v, "pos_weight");
        for (int64_t i = 0; i < n; ++i) {
            const double w = weight_at(weight, i);
            y[i] = weighed(loss_of(x[i], target[i], weight_at(pos_weight, i)), w, w);
            total += y[i].value;
            magnitudes += y[i].scale;
        }
        if (keeps_rows(v)) ops_expect(v, "y", y, 2);
    }
    if (keeps_rows(v)) return;
    ops_expect(v, "y", &(ops_folded){(double)(total / count), (double)(magnitudes / count), 0},
               2 * n * ops_line_count(v));
}

static void cross_entropy_gradient(ops_verifier* v, int mode) {
    (void)mode;
    const double count = start_elements(v);
    const int64_t n = ops_steps(v, "x");
    const int64_t dy_stride = keeps_rows(v) ? 1 : 0;
    ops_folded* dx = ops_scratch(v, n, sizeof *dx);
    while (ops_next_line(v)) {
        const double* x = ops_values(v, "x");
        const double* target = ops_values(v, "target");
        const double* weight = ops_values(v, "weight");
        const double* pos_weight = ops_values(v, "pos_weight");
        const double* dy = ops_values(v, "dy");
        for (int64_t i = 0; i < n; ++i) {
            const double w = weight_at(weight, i);
            dx[i] = weighed(slope_of(x[i], target[i], weight_at(pos_weight, i)), w,
                            dy[i * dy_stride] * w / count);
        }
        ops_expect(v, "dx", dx, n * ops_line_count(v));
    }
}

#define BY_CLASS " --pos-weight --strides-of pos_weight=0,1"
#define IN_EACH_LAYOUT(reduction)                                                \
    "--shape 61x19" reduction, "--shape 9x256" BY_CLASS reduction,               \
        "--shape 61x19 --weight rows" BY_CLASS reduction,                        \
        "--shape 2x3x24 --pos-weight --strides-of pos_weight=0,1,0" reduction,   \
        "--shape 24x35 --strides 1,24 --weight elements --pos-weight" reduction, \
        "--shape 0x5" BY_CLASS reduction

static const ops_samples element_samples = {
    OPS_PROBLEMS(IN_EACH_LAYOUT(""), IN_EACH_LAYOUT(" --reduction none"),
                 "--shape 90x23 --reduction sum --weight classes", "--shape 5x0 --reduction sum"),
    OPS_PROBLEMS("--shape L --reduction none", "--shape 2xL" BY_CLASS),
    OPS_PROBLEMS("--shape 1000", "--shape 2x16400S" BY_CLASS,
                 "--shape 40Sx104 --reduction none" BY_CLASS),
    OPS_PROBLEMS("--shape 9x33 --reduction sum", "--shape 9x33 --reduction none",
                 "--shape 9x40 --weight classes --pos-weight",
                 "--shape 9x40 --weight classes --pos-weight --reduction none")};

#define POSITIVE                                                                 \
    "x = -100 100 -100 -inf inf -inf 20 nan 0; target = 1 0 0.5 1 1 0 1 1 nan; " \
    "pos_weight = 3 3 3 0 3 inf 2 0 1"
#define NINE_WRONG "x = 4*-1024 5*1024; target = 4*0x0.801p0 5*0x0.001p0; pos_weight = 0x1.01p0"
#define WIDE "--shape 9 --pos-weight --output-dtype f32 --dtype-of target=f32"

static const ops_edge_case element_losses[] = {
    {"f32 f64", "--shape 9 --reduction none", ANY_SIZE,
     "y = 1e4~3e-4 0 0 inf 2*2.061e-9~3e-4 0.6931~3e-4 nan inf"},
    {"f32 f64", "--shape 9 --reduction none --pos-weight", POSITIVE,
     "y = 300~1e-6 100~1e-6 150~1e-6 0 0 0 4.122e-9~3e-4 nan nan"},
    {OPS_FLOATS, "--shape 2x2 --reduction sum", ALL_WRONG, "y = 1000"},
    {OPS_FLOATS, "--shape 2x2", ALL_WRONG, "y = 250"},
    {OPS_FLOATS, "--shape 2x2" BY_CLASS, ALL_WRONG "; pos_weight = 2", "y = 400"},
    {OPS_FLOATS, "--shape 4 --weight classes --pos-weight", MASKED "; pos_weight = nan nan nan 1",
     "y = 50"},
    {OPS_FLOATS, "--shape 4 --weight classes --reduction none", MASKED, "y = 0 0 0 200"},
    {"f16 bf16", WIDE " --reduction none", NINE_WRONG, "y = 4*514.251~1e-6 5*1023.75"},
    {"f16 bf16", WIDE " --reduction sum", NINE_WRONG, "y = 7175.754~1e-6"},
    {"f16 bf16", "--shape 9 --output-dtype f32 --reduction none", "x = 0; target = 1",
     "y = 9*0.693147~1e-6"},
    {"f32", "--shape 2x4 --pos-weight", "x = -5e37; target = 1; pos_weight = 2", "y = 1e38~3e-4"},
    {"f32", "--shape 2x0 --reduction sum", "", "y = 0"},
    {"f32", "--shape 0x3", "", "y = nan"},
    {0}};

static const ops_edge_case element_gradients[] = {
    {"f32 f64", "--shape 9 --reduction none", ANY_SIZE "; dy = 1",
     "dx = 1~3e-4 0 0 1~3e-4 -2.061e-9~3e-4 2.061e-9~3e-4 0.25~3e-4 nan -0.5~3e-4"},
    {"f32 f64", "--shape 9 --reduction sum --pos-weight", POSITIVE "; dy = 1",
     "dx = -3~1e-6 1~1e-6 -1.5~1e-6 0 0 0 -4.122e-9~3e-4 nan nan"},
    {OPS_FLOATS, "--shape 2x2" BY_CLASS, ALL_WRONG "; pos_weight = 2; dy = 1",
     "dx = 0.25~3e-4 -0.5~3e-4 0.25~3e-4 -0.5~3e-4"},
    {OPS_FLOATS, "--shape 4 --weight classes --pos-weight",
     MASKED "; pos_weight = nan nan nan 1; dy = 1", "dx = 0 0 0 0.5~3e-4"},
    {"f16 bf16", WIDE " --reduction none", NINE_WRONG "; dy = 2", "dx = 4*-1.004~4e-3 5*2~4e-3"},
    {0}};

static const ops_target element_targets[] = {
    {"65536x4096, mean", "--shape 65536x4096", 0, 0},
    {"65536x4096, none", "--shape 65536x4096 --reduction none", 0, 0},
    {"65536x4096 with pos_weight, mean", "--shape 65536x4096" BY_CLASS, 0, 0},
    {0}};

const ops_reference ops_reference_of_binary_cross_entropy_with_logits = {
    cross_entropy, .samples = &element_samples, .edge_cases = element_losses,
    .targets = element_targets, .group = "loss"};
const ops_reference ops_reference_of_binary_cross_entropy_with_logits_backward = {
    cross_entropy_gradient, .samples = &element_samples, .edge_cases = element_gradients,
    .targets = element_targets, .group = "loss"};
