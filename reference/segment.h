/* The oracles for segment operations. Each works on one column: a value for each of n ids, and one
 * for each segment. */
#ifndef OPS_REFERENCE_SEGMENT_H
#define OPS_REFERENCE_SEGMENT_H

#include "reference/fold.h"
#include "reference/reference.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Lists the rows by segment, leaving out those whose ids name none: the rows of segment s are
 *  rows[starts[s]] up to rows[starts[s + 1]]. `starts` has room for segments + 2, `rows` for n. */
void ops_reference_group(int64_t n, const int64_t* ids, int64_t segments, int64_t* starts,
                         int64_t* rows);

/** Reduces each of those groups. `scratch` has room for the largest. The mean of none is 0. */
void ops_reference_segment_reduce(ops_fold fold, int64_t segments, const int64_t* starts,
                                  const int64_t* rows, const double* x, double* scratch,
                                  ops_folded* y);
void ops_reference_segment_reduce_integers(ops_fold fold, int bits, int64_t segments,
                                           const int64_t* starts, const int64_t* rows,
                                           const int64_t* x, int64_t* scratch,
                                           ops_folded_integer* y);

/** The gradient of the sum. It only copies, so `dy` and `dx` hold either doubles or int64_ts. */
void ops_reference_segment_sum_backward(int64_t n, const int64_t* ids, int64_t segments,
                                        const void* dy, void* dx);

/** The softmax, given each segment's largest x. `scratch` has room for the segments. The scale of a
 *  share y is y · max(1, -ln y), which holds its logarithm to the bound of a logsumexp. */
void ops_reference_segment_softmax(int64_t n, const int64_t* ids, int64_t segments, const double* x,
                                   const ops_folded* peaks, long double* scratch, ops_folded* y);

/** Its gradient, given each segment's sum of y · dy. */
void ops_reference_segment_softmax_backward(int64_t n, const int64_t* ids, int64_t segments,
                                            const double* y, const double* dy,
                                            const ops_folded* dots, ops_folded* dx);

/** The weighted value of each source among the `rows` of x, or 0 if it names none. */
void ops_reference_gather(int64_t n, const int64_t* sources, int64_t rows, const double* x,
                          const double* weight, double* terms);

/** A call's id for each of its rows, which it may have given as offsets, and how many there are. */
const int64_t* ops_ids_of(ops_verifier* v, int64_t* n);

/** The rows of a call by their segments, with room for one segment's values. */
typedef struct ops_groups { /* NOLINT(modernize-use-using) */
    int64_t n, segments;
    const int64_t* ids;
    int64_t *starts, *rows;
    void* scratch;
} ops_groups;

/** It also checks the count of the rows that are dropped, if the call has one. */
ops_groups ops_groups_of(ops_verifier* v);

int64_t ops_group_size(const ops_groups* groups, int64_t segment);

/** One segment's values, in the scratch. It only copies, so they are doubles or int64_ts. */
const void* ops_group_of(const ops_groups* groups, int64_t segment, const void* x);

/** Gives the empty segments the call's `fill`, if it has one. */
void ops_fill_empty(ops_verifier* v, const ops_groups* groups, ops_folded* y);

void ops_reduce_groups(const ops_groups* groups, ops_fold fold, const double* x, ops_folded* y);

/** The problems of the reductions and of the operations on edges, and a graph to time. */
extern const ops_samples ops_segment_samples, ops_graph_samples;
extern const ops_target ops_graph_targets[];

#ifdef __cplusplus
}
#endif

#endif
