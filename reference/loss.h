/* The oracles for the multilabel soft margin loss. Each works on one row of n classes. `weight` may
 * be null. A scale is the sum of the magnitudes of the terms, which errors are held against. */
#ifndef OPS_REFERENCE_LOSS_H
#define OPS_REFERENCE_LOSS_H

#include <stdint.h> /* NOLINT(modernize-deprecated-headers) */

#ifdef __cplusplus
extern "C" {
#endif

/** Writes the row's loss and its scale. */
void ops_reference_soft_margin(int64_t n, const double* x, const double* target,
                               const double* weight, double* loss, double* scale);

/** Writes the gradient and a scale for each class, given the gradient of the row's loss. */
void ops_reference_soft_margin_backward(int64_t n, const double* x, const double* target,
                                        const double* weight, double dy, double* dx, double* scale);

#ifdef __cplusplus
}
#endif

#endif
