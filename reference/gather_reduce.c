/* The mean and the extremes of gathered rows, and their gradients. A line is a column. With
 * `dweight` it is all the columns that share an element of that. */
#include "reference/segment.h"

/* The edges that are kept at both ends, grouped by one of them. */
static ops_groups kept_edges(ops_verifier* v, bool by_source) {
    ops_groups groups = ops_groups_of(v);
    const int64_t* sources = ops_integers(v, "sources");
    const int64_t nodes = ops_layout(v, "x")->lengths[0];
    int64_t* ends = ops_scratch(v, groups.n, sizeof *ends);
    for (int64_t e = 0; e < groups.n; ++e) {
        const int64_t id = groups.ids[e];
        const bool is_kept =
            id >= 0 && id < groups.segments && sources[e] >= 0 && sources[e] < nodes;
        ends[e] = !is_kept ? -1 : by_source ? sources[e] : id;
    }
    groups.ids = ends;
    if (by_source) groups.segments = nodes;
    groups.starts = ops_scratch(v, groups.segments + 2, sizeof *groups.starts);
    ops_reference_group(groups.n, ends, groups.segments, groups.starts, groups.rows);
    return groups;
}

/* Each kept edge's term in one of a line's `columns`. It is compared as the accumulator holds it.
 */
static void gather(ops_verifier* v, const ops_groups* edges, int64_t columns, int64_t column,
                   double* terms) {
    const int64_t* sources = ops_integers(v, "sources");
    const double *x = ops_values(v, "x"), *weight = ops_values(v, "weight");
    const bool is_wide = ops_accumulator(v) == OPS_F64;
    for (int64_t e = 0; e < edges->n; ++e) {
        if (edges->ids[e] < 0) continue;
        const double term = (weight != NULL ? weight[e] : 1) * x[sources[e] * columns + column];
        terms[e] = is_wide ? term : (float)term;
    }
}

static void reduce(ops_verifier* v, int mode) {
    const ops_groups edges = kept_edges(v, false);
    double* terms = ops_scratch(v, edges.n, sizeof *terms);
    ops_folded* y = ops_scratch(v, edges.segments, sizeof *y);
    while (ops_next_line(v)) {
        gather(v, &edges, 1, 0, terms);
        ops_reduce_groups(&edges, (ops_fold)mode, terms, y);
        ops_fill_empty(v, &edges, y);
        ops_expect(v, "output", y, edges.n);
    }
}

/* Makes a line of the columns that share an element of `dweight`, and returns how many those are.
 */
static int64_t join_columns(ops_verifier* v) {
    const ops_tensor *x = ops_layout(v, "x"), *dweight = ops_layout(v, "dweight");
    if (dweight == NULL) return 1;
    const unsigned steps = 1U | ~0U << dweight->rank;
    ops_set_steps(v, "x", steps);
    ops_set_steps(v, "dy", steps);
    ops_set_steps(v, "dx", steps);
    int64_t columns = 1;
    for (int dim = dweight->rank; dim < x->rank; ++dim) columns *= x->lengths[dim];
    return columns;
}

static void gradient(ops_verifier* v, int mode) {
    const int64_t columns = join_columns(v);
    const ops_groups edges = kept_edges(v, false), by_source = kept_edges(v, true);
    const int64_t n = edges.n, nodes = by_source.segments;
    double* terms = ops_scratch(v, n, sizeof *terms);
    double* sent = ops_scratch(v, n, sizeof *sent);
    long double* dots = ops_scratch(v, n, sizeof *dots);
    ops_folded* shares = ops_scratch(v, n, sizeof *shares);
    ops_folded* sums = ops_scratch(v, nodes, sizeof *sums);
    ops_folded* dx = ops_scratch(v, nodes * columns, sizeof *dx);
    ops_folded* dweight = ops_scratch(v, n, sizeof *dweight);
    while (ops_next_line(v)) {
        const double *x = ops_values(v, "x"), *dy = ops_values(v, "dy");
        const double* weight = ops_values(v, "weight");
        for (int64_t e = 0; e < n; ++e) dots[e] = dweight[e].scale = 0;
        for (int64_t column = 0; column < columns; ++column) {
            gather(v, &edges, columns, column, terms);
            for (int64_t s = 0; s < edges.segments; ++s) {
                const int64_t size = ops_group_size(&edges, s);
                const double* own = ops_group_of(&edges, s, terms);
                ops_reference_reduce_gradient((ops_fold)mode, size, own, 1, shares);
                for (int64_t i = 0; i < size; ++i) {
                    const int64_t e = edges.rows[edges.starts[s] + i];
                    sent[e] = 0;
                    if (shares[i].value == 0) continue; /* it lost, whatever its factors are */
                    const double share = shares[i].value * dy[s * columns + column];
                    const double product = share * x[by_source.ids[e] * columns + column];
                    sent[e] = share * (weight != NULL ? weight[e] : 1);
                    dots[e] += product;
                    dweight[e].scale += fabs(product);
                }
            }
            ops_reduce_groups(&by_source, OPS_FOLD_SUM, sent, sums);
            for (int64_t node = 0; node < nodes; ++node) dx[node * columns + column] = sums[node];
        }
        for (int64_t e = 0; e < n; ++e) dweight[e].value = (double)dots[e];
        ops_expect(v, "dx", dx, n);
        ops_expect(v, "dweight", dweight, columns);
    }
}

/* Segment 0 has three edges, one of them padding. Segment 1 has only padding, and 2 no edge. */
#define PADDED "--shape 5 --segments 3 --sources 3"
#define PADDED_EDGES \
    "x = 2 4 nan; sources = 0 -1 1 -1 2; ids = 0 0 0 1 -1; weight = 3 nan -0.5 inf 1"
#define HUB "--shape 9000 --segments 1 --sources 2 --weight-rank 0"

static const ops_edge_case means[] = {
    {OPS_FLOATS, PADDED, PADDED_EDGES, "output = 2 0 0"},
    {OPS_FLOATS, PADDED " --fill 7", PADDED_EDGES, "output = 2 7 7"},
    {"f32 bf16", HUB, "x = 0x1p127; sources = 4500*-1 4500*1; ids = 0", "output = 0x1p127"},
    {0}};

#define EXTREMES(best, none)                                                             \
    {OPS_FLOATS, PADDED, PADDED_EDGES, "output = " best " 2*" none},                     \
        {OPS_FLOATS, PADDED " --fill 7", PADDED_EDGES, "output = " best " 7 7"},         \
        {"f32", HUB " --fill 7", "x = 1; sources = -1; ids = 0", "output = 7"},          \
        {"f32", "--shape 4 --segments 3 --sources 3 --weight-rank 0 --fill 7",           \
         "x = -inf inf nan; sources = 0 1 2 1; ids = 0 1 2 2", "output = -inf inf nan"}, \
        {0}

static const ops_edge_case maxima[] = {EXTREMES("6", "-inf")};
static const ops_edge_case minima[] = {EXTREMES("-2", "inf")};

#define PADDED_GRADIENT OPS_FLOATS, PADDED " --dweight", PADDED_EDGES "; dy = 4 nan nan"
#define TIES                                                                                \
    {OPS_FLOATS, "--shape 2 --segments 1 --sources 2 --dweight",                            \
     "x = 2 4; sources = 0 1; ids = 0; weight = 2 1; dy = 3", "dx = 3 1.5; dweight = 3 6"}, \
        {"f32", HUB, "x = 5; sources = 3000*0 6000*1; ids = 0; dy = 9000", "dx = 3000 6000"}
#define NOT_A_NUMBER                                              \
    {"f32", "--shape 3 --segments 2 --sources 3 --weight-rank 0", \
     "x = 1 nan 5; sources = 0 1 2; ids = 0 0 1; dy = 3", "dx = nan nan 3"}

static const ops_edge_case of_means[] = {
    {PADDED_GRADIENT, "dx = 6 -1 0; dweight = 4 0 8 0 0"}, TIES, {0}};

static const ops_edge_case of_maxima[] = {
    {PADDED_GRADIENT, "dx = 12 0 0; dweight = 8 0 0 0 0"},
    TIES,
    NOT_A_NUMBER,
    {"f32", "--shape 3 --segments 1 --sources 3 --dweight",
     "x = -inf 1 2; sources = 0 1 2; ids = 0; weight = 1 -inf 1; dy = 3",
     "dx = 0 0 3; dweight = 0 0 6"},
    {0}};

static const ops_edge_case of_minima[] = {
    {PADDED_GRADIENT, "dx = 0 -2 0; dweight = 0 0 16 0 0"}, TIES, NOT_A_NUMBER, {0}};

#define WITH_DWEIGHT(shape) shape " --segments 37 --sources 11 --dweight"

static const ops_samples gradient_samples = {
    OPS_PROBLEMS(WITH_DWEIGHT("--shape 3000 --ids zipf"), WITH_DWEIGHT("--shape 1500x3 --ids same"),
                 WITH_DWEIGHT("--shape 1500x8 --plan --source-plan"),
                 WITH_DWEIGHT("--shape 200x136 --ids sorted --assume-sorted"),
                 WITH_DWEIGHT("--shape 40x1100"), WITH_DWEIGHT("--shape 200x16 --offsets"),
                 WITH_DWEIGHT("--shape 100x3x8 --weight-rank 2"),
                 WITH_DWEIGHT("--shape 100x3x8 --weight-rank 3"),
                 WITH_DWEIGHT("--shape 100x8x3 --weight-rank 2"), WITH_DWEIGHT("--shape 0x8"),
                 WITH_DWEIGHT("--shape 5x0"), "--shape 1500x8 --segments 9 --weight-rank 0"),
    OPS_PROBLEMS("--shape L --segments N", "--shape 3xL --segments 2 --dweight",
                 "--shape Nx2 --segments L --dweight"),
    OPS_PROBLEMS("--shape 2000Sx8 --segments 20 --ids zipf --dweight",
                 "--shape 500Sx5 --segments 100S --id-dtype i64 --plan --source-plan",
                 "--shape 2x17000S --dweight"),
    OPS_PROBLEMS(
        "--shape 70x2x8 --segments 5 --ids sorted --weight-rank 3 --assume-sorted --dweight",
        "--shape 40x2 --segments 3 --ids same")};

#define GRAPH "--shape 2315598x128 --segments 169343 --weight-rank 0 --plan"

static const ops_target forward[] = {{"2315598x128 between 169,343, with a plan", GRAPH, 0, 0},
                                     {0}};
static const ops_target backward[] = {
    {"2315598x128 between 169,343, with both plans", GRAPH " --source-plan", 0, 0}, {0}};

#define GATHER(name, fold, ...)                                    \
    const ops_reference ops_reference_of_gather_segment_##name = { \
        reduce, fold, .samples = &ops_graph_samples, __VA_ARGS__}
#define GRADIENT(name, fold, ...)                                             \
    const ops_reference ops_reference_of_gather_segment_##name##_backward = { \
        gradient, fold, .samples = &gradient_samples, .has_ties = true, __VA_ARGS__}

GATHER(mean, OPS_FOLD_MEAN, .edge_cases = means, .targets = forward, .group = "patterns");
GATHER(max, OPS_FOLD_MAX, .edge_cases = maxima, .targets = forward, .group = "patterns");
GATHER(min, OPS_FOLD_MIN, .edge_cases = minima);
GRADIENT(mean, OPS_FOLD_MEAN, .edge_cases = of_means, .targets = backward, .group = "patterns");
GRADIENT(max, OPS_FOLD_MAX, .edge_cases = of_maxima, .targets = backward, .group = "patterns");
GRADIENT(min, OPS_FOLD_MIN, .edge_cases = of_minima);
