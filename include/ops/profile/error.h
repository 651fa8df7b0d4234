/* How results are held against an oracle. */
#ifndef OPS_PROFILE_ERROR_H
#define OPS_PROFILE_ERROR_H

#include <stdint.h> /* NOLINT(modernize-deprecated-headers) */

#include "ops/core/types.h"

#ifdef __cplusplus
extern "C" {
#endif

/** The largest error that a result of this floating-point dtype may have. */
double ops_reference_bound(ops_dtype dtype);

/** The largest |got - want| / scale over n results. It leaves out one rounding to a 16-bit dtype,
 *  and what `terms` terms can lose by underflow. A wrong infinity or NaN is an infinite error, and
 *  so is any difference on a scale of NaN. */
double ops_reference_error(ops_dtype dtype, int64_t n, const double* got, const double* want,
                           const double* scale, int64_t terms);

#ifdef __cplusplus
}
#endif

#endif
