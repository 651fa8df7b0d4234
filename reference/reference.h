/* What the profiler, the tests and the benchmark know of an operation beyond its schema. Each has
 * an `ops_reference_of_<name>`. Problems are written as the profiler's flags, of which those that
 * an operation lacks are left out. Lists end with a null entry. */
#ifndef OPS_REFERENCE_REFERENCE_H
#define OPS_REFERENCE_REFERENCE_H

#include <math.h>

#include "ops/profile/oracle.h"

/* NOLINTBEGIN(modernize-*): this is C. */

/** What an error over its scale is held to: 1e-5, or 1e-12 in f64; one rounding; or 0. */
typedef enum ops_bound { OPS_RELATIVE, OPS_IN_ROUNDINGS, OPS_EXACT } ops_bound;

typedef struct ops_samples {
    /** For every dtype. Each instance takes at least three. */
    const char* const* shapes;
    /** For the lengths L around the sizes of vectors and tiles, with N lines. M is L modulo 200. */
    const char* const* sweeps;
    /** Just large enough to be split between blocks and passes. A GPU multiplies those with an S.
     */
    const char* const* scaled;
    /** Small, for the kernels and routes that the scaled ones pass by. */
    const char* const* small;
} ops_samples;

/** Results that are known without the oracle, for every instance in each of the `dtypes`.
 *
 * Tensors are given as "x = 1 2; ids = 0 0". In their values 3*v is v three times, 0..9 counts, and
 * v~t is within t of v, relative to v. A single input value fills its tensor. */
typedef struct ops_edge_case {
    const char* dtypes;
    const char* flags;
    const char* inputs;
    const char* outputs;
} ops_edge_case;

#define OPS_FLOATS "f32 f16 bf16 f64"

/** A problem of the benchmark, and the share of a copy's speed that it is held to, or 0. */
typedef struct ops_target {
    const char* name;
    const char* flags;
    double f32, sixteen_bit;
} ops_target;

typedef struct ops_reference {
    void (*oracle)(ops_verifier* v, int mode);
    int mode;
    ops_bound bound;
    const ops_samples* samples;
    const ops_edge_case* edge_cases; /* may be null, as the rest may */
    const ops_target* targets;
    const char* group;                 /* of those targets */
    const char* const* idle_instances; /* those that take no problem of this operation */
    bool is_swept_fully; /* each length gets each sweep and layout, rather than one in turn */
    bool has_ties;       /* the tests draw its values from a few */
} ops_reference;

#define OPS_LIST(type, ...) ((const type[]){__VA_ARGS__, {0}})
#define OPS_PROBLEMS(...) ((const char* const[]){__VA_ARGS__, NULL})

extern const ops_samples ops_reduce_samples, ops_reduce_gradient_samples, ops_scan_samples;

static inline bool ops_has_integers(ops_verifier* v) {
    return ops_accumulator(v) == OPS_I32 || ops_accumulator(v) == OPS_I64;
}

/** The oracle is itself rounded to f64, which matters where the bound counts such roundings. */
static inline void ops_expect_roundings(ops_verifier* v, const char* tensor, ops_folded* want,
                                        int64_t count, int64_t terms) {
    for (int64_t i = 0; ops_accumulator(v) == OPS_F64 && i < count; ++i) {
        want[i].scale += fabs(want[i].value);
    }
    ops_expect(v, tensor, want, terms);
}

static inline int ops_bits_of(ops_dtype integers) {
    return integers == OPS_I8 ? 8 : integers == OPS_I32 ? 32 : 64;
}

/* NOLINTEND(modernize-*) */

#endif
