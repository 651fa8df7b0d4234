/* The segments of a line. Without offsets there is one, which is the whole line. */
#ifndef OPS_REFERENCE_OFFSETS_H
#define OPS_REFERENCE_OFFSETS_H

#include "ops/profile/oracle.h"

typedef struct ops_span {
    int64_t first, steps;
} ops_span;

static inline int64_t ops_span_count(ops_verifier* v) {
    return ops_layout(v, "offsets") != NULL ? ops_steps(v, "offsets") - 1 : 1;
}

/** Segment `s` of a line of `n` steps. */
static inline ops_span ops_span_at(ops_verifier* v, int64_t s, int64_t n) {
    const int64_t* offsets = ops_integers(v, "offsets");
    if (offsets == NULL) return (ops_span){0, n};
    return (ops_span){offsets[s], offsets[s + 1] - offsets[s]};
}

/** The first word of the state of segment `s`, or `otherwise` if the call leaves it out. */
static inline double ops_state_at(ops_verifier* v, const char* state, int64_t s, double otherwise) {
    const double* words = ops_values(v, state);
    return words != NULL ? words[s * (ops_steps(v, state) / ops_span_count(v))] : otherwise;
}

#endif
