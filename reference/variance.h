/* The oracles for the variance and the standard deviation of one contiguous line of n values. */
#ifndef OPS_REFERENCE_VARIANCE_H
#define OPS_REFERENCE_VARIANCE_H

#include "ops/profile/oracle.h"

/* NOLINTNEXTLINE(modernize-use-using): this is C. */
typedef enum ops_spread { OPS_VARIANCE, OPS_DEVIATION } ops_spread;

ops_folded ops_reference_spread(ops_spread what, double correction, int64_t n, const double* x);

/** `dmean` is the gradient of the line's mean. */
void ops_reference_spread_gradient(ops_spread what, double correction, int64_t n, const double* x,
                                   double dy, double dmean, ops_folded* dx);

#endif
