/* The oracle for the diagonal functions, which only move elements. */
#ifndef OPS_REFERENCE_DIAGONAL_H
#define OPS_REFERENCE_DIAGONAL_H

#include <stdint.h> /* NOLINT(modernize-deprecated-headers) */

#ifdef __cplusplus
extern "C" {
#endif

/** How far along the diagonal at `offset` an element of a matrix lies, or -1 if it is off it. */
int64_t ops_reference_diagonal_place(int64_t row, int64_t column, int64_t offset);

#ifdef __cplusplus
}
#endif

#endif
