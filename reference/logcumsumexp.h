/* The float64 oracle for logcumsumexp. It works on one contiguous line of n values. */
#ifndef OPS_REFERENCE_LOGCUMSUMEXP_H
#define OPS_REFERENCE_LOGCUMSUMEXP_H

#include <stdbool.h> /* NOLINT(modernize-deprecated-headers) */
#include <stdint.h>  /* NOLINT(modernize-deprecated-headers) */

#ifdef __cplusplus
extern "C" {
#endif

/** Writes y, and the `scale` that each output's error is measured against: max(1, |y|). */
void ops_reference_logcumsumexp(int64_t n, const double* x, bool exclusive, bool reverse, double* y,
                                double* scale);

/** The steps between two checkpoints. */
#define OPS_CHECKPOINT_STEPS 128

/** Writes two words after every `OPS_CHECKPOINT_STEPS` steps that are not the last: the maximum so
 *  far, and the sum of exp(x - maximum) over the other steps. */
void ops_reference_logcumsumexp_checkpoints(int64_t n, const double* x, bool reverse,
                                            double* saved);

/** Writes dx, and the `scale` that each output's error is measured against: the sum of the
 *  magnitudes of its terms. */
void ops_reference_logcumsumexp_backward(int64_t n, const double* x, const double* dy,
                                         bool exclusive, bool reverse, double* dx, double* scale);

#ifdef __cplusplus
}
#endif

#endif
