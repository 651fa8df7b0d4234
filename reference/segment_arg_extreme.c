/* The row at which each segment has its largest or smallest value. A line is a column. */
#include "reference/segment.h"

/* Among the rows of a segment that is not empty. */
static int64_t place_of_extreme(ops_verifier* v, const ops_groups* groups, ops_fold fold,
                                int64_t segment) {
    const int64_t n = ops_group_size(groups, segment);
    if (!ops_has_integers(v)) {
        return ops_reference_reduce(fold, n, ops_group_of(groups, segment, ops_values(v, "data")))
            .index;
    }
    const int64_t* x = ops_group_of(groups, segment, ops_integers(v, "data"));
    return ops_reference_reduce_integers(fold, ops_bits_of(ops_accumulator(v)), n, x).index;
}

static void arg_extreme(ops_verifier* v, int mode) {
    const ops_groups groups = ops_groups_of(v);
    while (ops_next_line(v)) {
        const int64_t* got = ops_integers(v, "indices");
        bool is_right = true;
        for (int64_t s = 0; s < groups.segments; ++s) {
            const int64_t* rows = groups.rows + groups.starts[s];
            is_right &= got[s] == (ops_group_size(&groups, s) > 0
                                       ? rows[place_of_extreme(v, &groups, (ops_fold)mode, s)]
                                       : groups.n);
        }
        ops_require(v, is_right);
    }
}

#define NUMBERS OPS_FLOATS " i32 i64"
#define FIRST_WINS                                                                                 \
    {OPS_FLOATS, "--shape 4 --segments 1", "data = 1 nan 5 nan; ids = 0", "indices = 1"},          \
        {OPS_FLOATS, "--shape 4 --segments 2", "data = -0 0 0 -0; ids = 0 0 1 1",                  \
         "indices = 0 2"},                                                                         \
        {NUMBERS, "--shape 9000 --segments 2", "data = 7; ids = 100*0 8900*1", "indices = 0 100"}, \
        {"f32", "--shape 9000 --segments 1", "data = 7000*1 nan 999*inf 1000*nan; ids = 0",        \
         "indices = 7000"},                                                                        \
        {"f32", "--shape 4 --segments 2", "data = 2*-inf 2*inf; ids = 0 0 1 1", "indices = 0 2"},  \
        {"i32", "--shape 4 --segments 2", "data = 2*-2147483648 2*2147483647; ids = 0 0 1 1",      \
         "indices = 0 2"}
#define PADDED "--shape 6 --segments 3", "data = 9 3 1 3 1 -9; ids = -1 2 2 2 2 -1"

static const ops_edge_case of_maxima[] = {
    FIRST_WINS,
    {NUMBERS, PADDED, "indices = 6 6 1"},
    {"f32", "--shape 2x2 --segments 1 --id-rank 2", "data = 1 2 4 3; ids = 0", "indices = 2"},
    {0}};

static const ops_edge_case of_minima[] = {
    FIRST_WINS,
    {NUMBERS, PADDED, "indices = 6 6 2"},
    {"i64", "--shape 3 --segments 1", "data = 0 -0x1p63 -1; ids = 0", "indices = 1"},
    {0}};

#define ARG_EXTREME(name, fold, ...)                        \
    const ops_reference ops_reference_of_segment_##name = { \
        arg_extreme, fold, OPS_EXACT, &ops_segment_samples, .has_ties = true, __VA_ARGS__}

ARG_EXTREME(argmax, OPS_FOLD_MAX, .edge_cases = of_maxima, .targets = ops_graph_targets,
            .group = "segment");
ARG_EXTREME(argmin, OPS_FOLD_MIN, .edge_cases = of_minima);
