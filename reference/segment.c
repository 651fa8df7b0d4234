#include "reference/segment.h"

#include <math.h>
#include <string.h>

static bool is_kept(int64_t id, int64_t segments) { return id >= 0 && id < segments; }

void ops_reference_group(int64_t n, const int64_t* ids, int64_t segments, int64_t* starts,
                         int64_t* rows) {
    /* Counts go two places up, so that placing the rows moves each start to where it belongs. */
    for (int64_t s = 0; s < segments + 2; ++s) starts[s] = 0;
    for (int64_t i = 0; i < n; ++i) {
        if (is_kept(ids[i], segments)) ++starts[ids[i] + 2];
    }
    for (int64_t s = 2; s < segments + 2; ++s) starts[s] += starts[s - 1];
    for (int64_t i = 0; i < n; ++i) {
        if (is_kept(ids[i], segments)) rows[starts[ids[i] + 1]++] = i;
    }
}

void ops_reference_segment_reduce(ops_fold fold, int64_t segments, const int64_t* starts,
                                  const int64_t* rows, const double* x, double* scratch,
                                  ops_folded* y) {
    for (int64_t s = 0; s < segments; ++s) {
        const int64_t n = starts[s + 1] - starts[s];
        for (int64_t i = 0; i < n; ++i) scratch[i] = x[rows[starts[s] + i]];
        y[s] =
            ops_reference_reduce(fold == OPS_FOLD_MEAN && n == 0 ? OPS_FOLD_SUM : fold, n, scratch);
    }
}

void ops_reference_segment_reduce_integers(ops_fold fold, int bits, int64_t segments,
                                           const int64_t* starts, const int64_t* rows,
                                           const int64_t* x, int64_t* scratch,
                                           ops_folded_integer* y) {
    for (int64_t s = 0; s < segments; ++s) {
        const int64_t n = starts[s + 1] - starts[s];
        for (int64_t i = 0; i < n; ++i) scratch[i] = x[rows[starts[s] + i]];
        y[s] = ops_reference_reduce_integers(fold, bits, n, scratch);
    }
}

void ops_reference_segment_sum_backward(int64_t n, const int64_t* ids, int64_t segments,
                                        const void* dy, void* dx) {
    static const int64_t zero = 0;
    for (int64_t i = 0; i < n; ++i) {
        const int64_t* from = is_kept(ids[i], segments) ? (const int64_t*)dy + ids[i] : &zero;
        memcpy((int64_t*)dx + i, from, sizeof zero);
    }
}

void ops_reference_segment_softmax(int64_t n, const int64_t* ids, int64_t segments, const double* x,
                                   const ops_folded* peaks, long double* scratch, ops_folded* y) {
    for (int64_t s = 0; s < segments; ++s) scratch[s] = 0;
    for (int64_t i = 0; i < n; ++i) {
        if (is_kept(ids[i], segments)) scratch[ids[i]] += exp(x[i] - peaks[ids[i]].value);
    }
    for (int64_t i = 0; i < n; ++i) {
        y[i] = (ops_folded){0, 0, 0};
        if (!is_kept(ids[i], segments) || x[i] == -INFINITY) continue;
        const double share = (double)(exp(x[i] - peaks[ids[i]].value) / scratch[ids[i]]);
        y[i] = (ops_folded){share, share > 0 ? share * fmax(1, -log(share)) : 0, 0};
    }
}

void ops_reference_segment_softmax_backward(int64_t n, const int64_t* ids, int64_t segments,
                                            const double* y, const double* dy,
                                            const ops_folded* dots, ops_folded* dx) {
    for (int64_t i = 0; i < n; ++i) {
        dx[i] = (ops_folded){0, 0, 0};
        if (!is_kept(ids[i], segments)) continue;
        const ops_folded dot = dots[ids[i]];
        dx[i] = (ops_folded){y[i] * (dy[i] - dot.value), fabs(y[i]) * (fabs(dy[i]) + dot.scale), 0};
    }
}

void ops_reference_gather(int64_t n, const int64_t* sources, int64_t rows, const double* x,
                          const double* weight, double* terms) {
    for (int64_t i = 0; i < n; ++i) {
        terms[i] = is_kept(sources[i], rows) ? weight[i] * x[sources[i]] : 0;
    }
}

const int64_t* ops_ids_of(ops_verifier* v, int64_t* n) {
    const int64_t* given = ops_integers(v, "ids");
    *n = ops_steps(v, "ids");
    if (!ops_integer_option(v, "offsets", 0)) return given;
    const int64_t segments = *n - 1;
    *n = ops_integer_option(v, "rows", 0);
    int64_t* ids = ops_scratch(v, *n, sizeof *ids);
    for (int64_t i = 0; i < *n; ++i) ids[i] = -1;
    for (int64_t s = 0; s < segments; ++s) {
        if (given[s] < 0 || given[s] > given[s + 1] || given[s + 1] > *n) return ids;
    }
    for (int64_t s = 0; s < segments; ++s) {
        for (int64_t i = given[s]; i < given[s + 1]; ++i) ids[i] = s;
    }
    return ids;
}

ops_groups ops_groups_of(ops_verifier* v) {
    int64_t n = 0;
    const int64_t* ids = ops_ids_of(v, &n);
    const int64_t segments = ops_integer_option(v, "segments", 0);
    const ops_groups groups = {n,
                               segments,
                               ids,
                               ops_scratch(v, segments + 2, sizeof(int64_t)),
                               ops_scratch(v, n, sizeof(int64_t)),
                               ops_scratch(v, n, sizeof(double))};
    ops_reference_group(n, groups.ids, segments, groups.starts, groups.rows);
    const int64_t* dropped = ops_integers(v, "dropped");
    if (dropped != NULL) ops_require(v, *dropped == n - groups.starts[segments]);
    return groups;
}

int64_t ops_group_size(const ops_groups* groups, int64_t segment) {
    return groups->starts[segment + 1] - groups->starts[segment];
}

const void* ops_group_of(const ops_groups* groups, int64_t segment, const void* x) {
    const int64_t* rows = groups->rows + groups->starts[segment];
    for (int64_t i = 0; i < ops_group_size(groups, segment); ++i) {
        memcpy((int64_t*)groups->scratch + i, (const int64_t*)x + rows[i], sizeof(int64_t));
    }
    return groups->scratch;
}

const ops_target ops_graph_targets[] = {
    {"2315598x128 into 169,343, with a plan", "--shape 2315598x128 --segments 169343 --plan", 0, 0},
    {0}};

void ops_fill_empty(ops_verifier* v, const ops_groups* groups, ops_folded* y) {
    for (int64_t s = 0; s < groups->segments; ++s) {
        if (groups->starts[s] < groups->starts[s + 1]) continue;
        y[s].value = ops_real_option(v, "fill", y[s].value);
    }
}

void ops_reduce_groups(const ops_groups* groups, ops_fold fold, const double* x, ops_folded* y) {
    ops_reference_segment_reduce(fold, groups->segments, groups->starts, groups->rows, x,
                                 groups->scratch, y);
}
