/* The segment softmax, the sum of gathered rows, and their gradients. A line is a column, but in
 * the gradient of the weight it is an edge. */
#include "reference/segment.h"

static void softmax(ops_verifier* v, int mode) {
    (void)mode;
    const ops_groups groups = ops_groups_of(v);
    ops_folded* peaks = ops_scratch(v, groups.segments, sizeof *peaks);
    long double* totals = ops_scratch(v, groups.segments, sizeof *totals);
    ops_folded* y = ops_scratch(v, groups.n, sizeof *y);
    while (ops_next_line(v)) {
        const double* x = ops_values(v, "data");
        ops_reduce_groups(&groups, OPS_FOLD_MAX, x, peaks);
        ops_reference_segment_softmax(groups.n, groups.ids, groups.segments, x, peaks, totals, y);
        ops_expect(v, "output", y, 2);
    }
}

static void softmax_gradient(ops_verifier* v, int mode) {
    (void)mode;
    const ops_groups groups = ops_groups_of(v);
    double* products = ops_scratch(v, groups.n, sizeof *products);
    ops_folded* dots = ops_scratch(v, groups.segments, sizeof *dots);
    ops_folded* dx = ops_scratch(v, groups.n, sizeof *dx);
    while (ops_next_line(v)) {
        const double* y = ops_values(v, "y");
        const double* dy = ops_values(v, "dy");
        for (int64_t i = 0; i < groups.n; ++i) products[i] = y[i] * dy[i];
        ops_reduce_groups(&groups, OPS_FOLD_SUM, products, dots);
        ops_reference_segment_softmax_backward(groups.n, groups.ids, groups.segments, y, dy, dots,
                                               dx);
        ops_expect(v, "dx", dx, 2);
    }
}

static void gather(ops_verifier* v, int mode) {
    (void)mode;
    const ops_groups groups = ops_groups_of(v);
    double* ones = ops_scratch(v, groups.n, sizeof *ones);
    for (int64_t i = 0; i < groups.n; ++i) ones[i] = 1;
    double* terms = ops_scratch(v, groups.n, sizeof *terms);
    ops_folded* sums = ops_scratch(v, groups.segments, sizeof *sums);
    while (ops_next_line(v)) {
        const double* weight = ops_values(v, "weight");
        ops_reference_gather(groups.n, ops_integers(v, "sources"), ops_steps(v, "x"),
                             ops_values(v, "x"), weight != NULL ? weight : ones, terms);
        ops_reduce_groups(&groups, OPS_FOLD_SUM, terms, sums);
        ops_expect(v, "output", sums, groups.n);
    }
}

static void weight_gradient(ops_verifier* v, int mode) {
    (void)mode;
    ops_set_steps(v, "x", ~0U);
    ops_set_steps(v, "dy", ~0U);
    ops_set_steps(v, "dweight", ~1U);
    const ops_tensor* nodes = ops_layout(v, "x");
    const int64_t segments = ops_layout(v, "dy")->lengths[0];
    const int64_t heads = ops_steps(v, "dweight");
    int64_t length = 1;
    for (int dim = ops_layout(v, "dweight")->rank; dim < nodes->rank; ++dim) {
        length *= nodes->lengths[dim];
    }
    double* terms = ops_scratch(v, length, sizeof *terms);
    ops_folded* dots = ops_scratch(v, heads, sizeof *dots);
    int64_t edges = 0;
    const int64_t* ids = ops_ids_of(v, &edges);
    while (ops_next_line(v)) {
        const int64_t source = ops_integers(v, "sources")[ops_line_number(v)];
        const int64_t id = ids[ops_line_number(v)];
        const bool is_kept = source >= 0 && source < nodes->lengths[0] && id >= 0 && id < segments;
        const double* x = ops_values(v, "x");
        const double* dy = ops_values(v, "dy");
        for (int64_t head = 0; head < heads; ++head) {
            for (int64_t i = 0; is_kept && i < length; ++i) {
                terms[i] =
                    x[(source * heads + head) * length + i] * dy[(id * heads + head) * length + i];
            }
            dots[head] = ops_reference_reduce(OPS_FOLD_SUM, is_kept ? length : 0, terms);
        }
        ops_expect(v, "dweight", dots, length);
    }
}

#define AT_EVERY_SKEW(shape)                                                                    \
    shape " --segments 37 --sources 11", shape " --segments 37 --sources 11 --ids zipf --plan", \
        shape " --segments 37 --sources 11 --ids same",                                         \
        shape " --segments 37 --sources 11 --ids zipf --offsets"

const ops_samples ops_graph_samples = {
    OPS_PROBLEMS(AT_EVERY_SKEW("--shape 3000"), AT_EVERY_SKEW("--shape 1500x3"),
                 AT_EVERY_SKEW("--shape 1500x8"), AT_EVERY_SKEW("--shape 200x136"),
                 AT_EVERY_SKEW("--shape 40x1100"),
                 "--shape 500x16 --segments 9 --ids sorted --assume-sorted",
                 "--shape 100x3x8 --segments 7", "--shape 100x3x8 --segments 7 --weight-rank 2",
                 "--shape 100x3x8 --segments 7 --weight-rank 3", "--shape 100x8x3 --segments 7",
                 "--shape 100x8x3 --segments 7 --weight-rank 2",
                 "--shape 100x8x3 --segments 7 --weight-rank 3", "--shape 0x8 --segments 3",
                 "--shape 5x0 --segments 3", "--shape 5x0 --segments 3 --offsets",
                 "--shape 0x8 --segments 3 --offsets", "--shape 20000 --segments 900 --offsets",
                 "--shape 60x72 --segments 90 --sources 30"),
    OPS_PROBLEMS("--shape L --segments N", "--shape 3xL --segments 2", "--shape Nx2 --segments L"),
    OPS_PROBLEMS("--shape 2000Sx8 --segments 20 --ids zipf",
                 "--shape 500Sx5 --segments 100S --id-dtype i64 --plan",
                 "--shape 5000Sx2 --segments 3000", "--shape 2x17000S",
                 "--shape 900Sx8 --segments 100S --offsets"),
    OPS_PROBLEMS("--shape 70x2x8 --segments 5 --ids sorted --weight-rank 3 --assume-sorted",
                 "--shape 40x2 --segments 3 --ids same", "--shape 40x1 --segments 4100",
                 "--shape 90x8 --segments 7 --offsets")};

static const ops_edge_case shares[] = {
    {"f32", "--shape 4 --segments 2", "data = 1e8 -1000 1e8 1000; ids = 0 1 0 1",
     "output = 0.5 0 0.5 1"},
    {"f32", "--shape 5 --segments 2 --drop-out-of-range", "data = 3*-inf 3 nan; ids = 0 0 1 1 2",
     "output = 0 0 0 1 0"},
    {OPS_FLOATS, "--shape 5 --segments 3 --offsets", "data = nan 3 3 -7 inf; ids = 1 3 3 4",
     "output = 0 0.5 0.5 1 0"},
    {"f32", "--shape 3 --segments 2", "data = inf 1 1; ids = 0 0 1", "output = nan nan 1"},
    {"f32", "--shape 3 --segments 2", "data = nan 1 1; ids = 0 0 1", "output = nan nan 1"},
    {0}};

static const ops_edge_case sums[] = {
    {"f32", "--shape 4 --segments 2 --drop-out-of-range",
     "x = nan 5; sources = 1 2 -1 0; ids = 0 0 1 2; weight = 3 nan inf 1", "output = 15 0"},
    {OPS_FLOATS, "--shape 3 --segments 2 --weight-rank 0", "x = 1 5; sources = 1 0 1; ids = 1",
     "output = 0 11"},
    {0}};

const ops_reference ops_reference_of_segment_softmax = {softmax, .samples = &ops_graph_samples,
                                                        .edge_cases = shares};
const ops_reference ops_reference_of_segment_softmax_backward = {softmax_gradient,
                                                                 .samples = &ops_graph_samples};
const ops_reference ops_reference_of_gather_segment_sum = {gather, .samples = &ops_graph_samples,
                                                           .edge_cases = sums};
const ops_reference ops_reference_of_gather_segment_sum_backward = {weight_gradient,
                                                                    .samples = &ops_graph_samples};
