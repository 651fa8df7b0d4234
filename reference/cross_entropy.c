/* Cross-entropy, the log-probabilities of tokens, and their gradients. */
#include "reference/rowwise.h"

enum { hard, soft };

/* A row's log-probabilities, and the share of each class in its loss with that share's scale. */
typedef struct row {
    int64_t n;
    double* logs;
    ops_folded* shares;
    bool is_ignored;
    double weight; /* in a mean */
} row;

static row make_row(ops_verifier* v) {
    const int64_t n = ops_steps(v, "x");
    return (row){.n = n,
                 .logs = ops_scratch(v, n, sizeof(double)),
                 .shares = ops_scratch(v, n, sizeof(ops_folded))};
}

static void read_row(ops_verifier* v, int mode, row* r) {
    const double* weight = ops_values(v, "weight");
    const double* labels = ops_values(v, "target");
    const double smoothing = ops_real_option(v, "label_smoothing", 0);
    const int64_t target = mode == hard ? *ops_integers(v, "target") : 0;
    r->is_ignored = mode == hard && (target == ops_integer_option(v, "ignore_index", -100) ||
                                     target < 0 || target >= r->n);
    r->weight = r->is_ignored ? 0 : mode == hard && weight != NULL ? weight[target] : 1;
    ops_log_softmax(r->n, ops_values(v, "x"), 1, r->logs);
    for (int64_t c = 0; c < r->n; ++c) {
        const double w = r->is_ignored ? 0 : weight != NULL ? weight[c] : 1;
        const double kept = (1 - smoothing) * (mode == hard ? c == target : labels[c]);
        const double spread = smoothing / (double)r->n;
        r->shares[c] =
            (ops_folded){ops_masked(w, kept + spread), ops_masked(fabs(w), fabs(kept) + spread), 0};
    }
}

static void cross_entropy(ops_verifier* v, int mode) {
    const int64_t reduction = ops_integer_option(v, "reduction", OPS_LOSS_MEAN);
    row r = make_row(v);
    long double total = 0, magnitudes = 0, weights = 0, weight_magnitudes = 0;
    if (reduction != OPS_LOSS_NONE) ops_visit_every_line(v);
    while (ops_next_line(v)) {
        read_row(v, mode, &r);
        long double loss = 0, scale = 0;
        for (int64_t c = 0; c < r.n; ++c) {
            loss -= ops_masked(r.shares[c].value, r.logs[c]);
            scale -= ops_masked(r.shares[c].scale, r.logs[c]);
        }
        if (reduction == OPS_LOSS_NONE) {
            ops_expect(v, "y", &(ops_folded){(double)loss, fmax(1, (double)scale), 0}, r.n);
        }
        total += loss;
        magnitudes += scale;
        weights += r.weight;
        weight_magnitudes += fabs(r.weight);
    }
    if (reduction != OPS_LOSS_MEAN) weights = weight_magnitudes = 1;
    ops_expect(v, "divisor", &(ops_folded){(double)weights, (double)weight_magnitudes, 0}, 1);
    if (reduction == OPS_LOSS_NONE) return;
    /* Weights of both signs may cancel in the divisor. */
    const double scale = (double)(magnitudes * weight_magnitudes / (weights * weights));
    ops_expect(v, "y", &(ops_folded){(double)(total / weights), fmax(1, scale), 0}, r.n);
}

static void cross_entropy_gradient(ops_verifier* v, int mode) {
    row r = make_row(v);
    ops_folded* dx = ops_scratch(v, r.n, sizeof *dx);
    while (ops_next_line(v)) {
        read_row(v, mode, &r);
        const double dy = *ops_values(v, "dy") / *ops_values(v, "divisor");
        long double total = 0, magnitudes = 0;
        for (int64_t c = 0; c < r.n; ++c) {
            total += r.shares[c].value;
            magnitudes += r.shares[c].scale;
        }
        for (int64_t c = 0; c < r.n; ++c) {
            const double p = exp(r.logs[c]);
            dx[c].value = ops_masked((double)total, p * dy) - ops_masked(r.shares[c].value, dy);
            dx[c].scale =
                ops_masked(ops_masked((double)magnitudes, p) + r.shares[c].scale, fabs(dy));
        }
        ops_expect(v, "dx", dx, r.n);
    }
}

/* Returns the entropy. */
static double read_token(ops_verifier* v, row* r) {
    ops_log_softmax(r->n, ops_values(v, "x"), ops_real_option(v, "temperature", 1), r->logs);
    long double entropy = 0;
    for (int64_t c = 0; c < r->n; ++c) entropy -= ops_masked(exp(r->logs[c]), r->logs[c]);
    return (double)entropy;
}

static void token_log_probs(ops_verifier* v, int mode) {
    (void)mode;
    row r = make_row(v);
    while (ops_next_line(v)) {
        const double entropy = read_token(v, &r);
        const int64_t target = *ops_integers(v, "target");
        const double y = target >= 0 && target < r.n ? r.logs[target] : 0;
        ops_expect(v, "y", &(ops_folded){y, fmax(1, -y), 0}, 1);
        ops_expect(v, "entropy", &(ops_folded){entropy, fmax(1, entropy), 0}, 1);
    }
}

static void token_gradient(ops_verifier* v, int mode) {
    (void)mode;
    row r = make_row(v);
    ops_folded* dx = ops_scratch(v, r.n, sizeof *dx);
    const double temperature = ops_real_option(v, "temperature", 1);
    while (ops_next_line(v)) {
        const double entropy = read_token(v, &r);
        const int64_t target = *ops_integers(v, "target");
        const double* given = ops_values(v, "dentropy");
        const double dy = *ops_values(v, "dy") / temperature;
        const double dentropy = given != NULL ? *given / temperature : 0;
        for (int64_t c = 0; c < r.n; ++c) {
            const double p = exp(r.logs[c]);
            dx[c].value = dy * ((c == target) - p) - dentropy * ops_masked(p, r.logs[c] + entropy);
            dx[c].scale = fabs(dy) * ((c == target) + p) +
                          fabs(dentropy) * ops_masked(p, entropy - r.logs[c]);
        }
        ops_expect(v, "dx", dx, r.n);
    }
}

static const ops_samples of_losses = OPS_ROW_SAMPLES(" --reduction none --label-smoothing 0.25",
                                                     " --weight --label-smoothing 0.125");
static const ops_samples of_tokens =
    OPS_ROW_SAMPLES(" --temperature 0.75 --entropy --dentropy", "");

#define LN_2 "0.693147~4e-3"

static const ops_edge_case losses[] = {
    {OPS_FLOATS, "--shape 3x3 --reduction none",
     "x = -inf 0 0 nan inf 1 -inf 0 0; target = 1 -100 0", "y = " LN_2 " 0 inf"},
    {"f32 f64", "--shape 2", "x = 0 -30; target = 0", "y = 9.3576e-14~1e-4"},
    {"f32", "--shape 2 --label-smoothing 0.5", "x = 100000000 99999984; target = 0", "y = 4~1e-6"},
    {"f32", "--shape 3 --label-smoothing 0.5", "x = -inf 0 0; target = 1", "y = inf"},
    {"f32", "--shape 20002", "x = 20000*-inf 7 7; target = 20000", "y = " LN_2},
    {OPS_FLOATS, "--shape 3x2 --weight --divisor --ignore-index 7",
     "x = 0 0 nan nan 0 0; target = 1 0 7; weight = 0 4", "y = " LN_2 "; divisor = 4"},
    {"f32", "--shape 3 --weight --label-smoothing 1 --reduction sum",
     "x = -inf 0 0; target = 1; weight = 0 3 0", "y = " LN_2},
    {"f32", "--shape 2x2 --dtype-of target=i32", "x = 0 3e38 0 3e38; target = 0", "y = 3e38~1e-6"},
    {"f32", "--shape 2x2", "target = -100", "y = nan"},
    {"f32", "--shape 0x2", "", "y = nan"},
    {"f32", "--shape 0x2 --reduction sum", "", "y = 0"},
    {"f32", "--shape 0x2 --reduction none --divisor", "", "divisor = 1"},
    {"bf16", "--shape 2 --output-dtype f32", "x = 0; target = 0", "y = 0.6931472~1e-6"},
    {0}};

static const ops_edge_case loss_gradients[] = {
    {OPS_FLOATS, "--shape 2x3", "x = -inf 0 0 nan inf 1; target = 1 -100; dy = 1",
     "dx = 0 -0.5 0.5 0 0 0"},
    {OPS_FLOATS, "--shape 2x2 --label-smoothing 0.5", "x = 0 0 inf nan; target = -100; dy = nan",
     "dx = 4*0"},
    {OPS_FLOATS, "--shape 2x2 --weight --reduction sum",
     "x = nan nan 0 0; target = 0 1; weight = 0 2; dy = 1", "dx = 0 0 1 -1"},
    {0}};

static const ops_edge_case soft_losses[] = {
    {OPS_FLOATS, "--shape 3", "x = -inf 0 0; target = 0 0.5 0.5", "y = " LN_2},
    {OPS_FLOATS, "--shape 2 --weight", "x = 0; target = nan 1; weight = 0 1", "y = " LN_2},
    {"bf16", "--shape 200 --output-dtype f32", "x = 0; target = 0.005", "y = 5.298317~1e-6"},
    {"bf16", "--shape 256 --output-dtype f32 --dtype-of target=bf16", "x = 0; target = 0x1p-8",
     "y = 5.545177~1e-6"},
    {"f32", "--shape 2x0 --reduction none", "", "y = 0 0"},
    {0}};

static const ops_edge_case soft_gradients[] = {
    {OPS_FLOATS, "--shape 2 --weight", "x = 0; target = nan 1; weight = 0 1; dy = 2", "dx = 1 -1"},
    {0}};

static const ops_edge_case tokens[] = {
    {OPS_FLOATS, "--shape 2x3 --entropy", "x = -inf 0 0 -inf -inf 4; target = 0 2",
     "y = -inf 0; entropy = " LN_2 " 0"},
    {"f32", "--shape 2 --temperature 0.1 --entropy", "x = 10000 9997; target = 0",
     "y = -9.3576e-14~1e-4; entropy = 2.90086e-12~1e-4"},
    {"f32", "--shape 20002 --entropy", "x = 20000*-inf 7 7; target = 20001", "entropy = " LN_2},
    {0}};

static const ops_edge_case token_gradients[] = {
    {OPS_FLOATS, "--shape 3 --dentropy --temperature 0.5",
     "x = -inf 0 0; target = 1; dy = 1; dentropy = 5", "dx = 0 1 -1"},
    {0}};

#define LOGITS(name, flags, ...) \
    OPS_ROW_REFERENCE(name, __VA_ARGS__, .targets = OPS_ROW_TARGETS(flags, 95, 90, 95, 90))
#define SOFT(name, ...)                           \
    OPS_ROW_REFERENCE(                            \
        name, __VA_ARGS__, .samples = &of_losses, \
        .targets = OPS_LIST(ops_target, {"65536x4096", "--shape 65536x4096", 95, 90}))

LOGITS(cross_entropy, "", cross_entropy, hard, .samples = &of_losses, .edge_cases = losses);
LOGITS(cross_entropy_backward, "", cross_entropy_gradient, hard, .samples = &of_losses,
       .edge_cases = loss_gradients);
SOFT(soft_cross_entropy, cross_entropy, soft, .edge_cases = soft_losses);
SOFT(soft_cross_entropy_backward, cross_entropy_gradient, soft, .edge_cases = soft_gradients);
LOGITS(token_log_probs, " --entropy", token_log_probs, .samples = &of_tokens, .edge_cases = tokens);
LOGITS(token_log_probs_backward, " --dentropy", token_gradient, .samples = &of_tokens,
       .edge_cases = token_gradients);
