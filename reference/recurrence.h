/* The oracles for the linear recurrence, on one contiguous line of n steps.
 *
 * A result's `scale` is the sum of its terms' magnitudes, each times the number of roundings that
 * it may go through: a multiplication and an addition for each step since it came in. */
#ifndef OPS_REFERENCE_RECURRENCE_H
#define OPS_REFERENCE_RECURRENCE_H

#include "reference/fold.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Writes h_t = a_t · h_{t-1} + b_t, and returns the final state. */
ops_folded ops_reference_recurrence(int64_t n, const double* a, const double* b, double initial,
                                    bool reverse, ops_folded* h);

/** Writes the gradients of a and b, and returns that of `initial`. */
ops_folded ops_reference_recurrence_backward(int64_t n, const double* a, const double* h,
                                             const double* dh, double initial, double d_final,
                                             bool reverse, ops_folded* da, ops_folded* db);

#ifdef __cplusplus
}
#endif

#endif
