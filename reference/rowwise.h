/* What the references of the row-wise operations share. */
#ifndef OPS_REFERENCE_ROWWISE_H
#define OPS_REFERENCE_ROWWISE_H

#include <math.h>

#include "reference/reference.h"

/* Problems with one set of an operation's flags or the other. Between them they have packed rows,
 * a tail, several spans, several tiles, and columns that are read once and twice. */
#define OPS_ROW_SAMPLES(one, other)                                                               \
    {OPS_PROBLEMS("--shape 301x14" one, "--shape 70x100" other, "--shape 70x64" one,              \
                  "--shape 9x1001" other, "--shape 3x5000" one, "--shape 2x17001" other,          \
                  "--shape 3x21x50 --dim 1" one, "--shape 300x40 --dim 0" other,                  \
                  "--shape 4200x3 --dim 0" one, "--shape 5x400 --strides 800,2" one,              \
                  "--shape 0x5" one, "--shape 0x5" other),                                        \
     OPS_PROBLEMS("--shape NxL" other, "--shape LxN --dim 0" one, "--shape NxL" one),             \
     OPS_PROBLEMS("--shape 2Sx17001" one, "--shape 20Sx200" other, "--shape 200x9S --dim 0" one), \
     OPS_PROBLEMS("--shape 40x33" one, "--shape 4200x2 --dim 0" other)}

/* About 2^28 elements. The shares are those of rows up to 16,384, and of longer ones. */
#define OPS_ROW_TARGETS(flags, f32, half, long_f32, long_half)                    \
    OPS_LIST(ops_target, {"2097152x128", "--shape 2097152x128" flags, f32, half}, \
             {"262144x1024", "--shape 262144x1024" flags, f32, half},             \
             {"65536x4096", "--shape 65536x4096" flags, f32, half},               \
             {"16384x16384", "--shape 16384x16384" flags, f32, half},             \
             {"5341x50257", "--shape 5341x50257" flags, long_f32, long_half},     \
             {"2048x131072", "--shape 2048x131072" flags, long_f32, long_half})

#define OPS_ROW_REFERENCE(name, ...) \
    const ops_reference ops_reference_of_##name = {__VA_ARGS__, .group = "rowwise"}

/** log_softmax(x / temperature) of n logits. The largest term's 1 stays out of the sum. */
static inline void ops_log_softmax(int64_t n, const double* x, double temperature, double* y) {
    int64_t peak = 0;
    for (int64_t i = 1; i < n; ++i) {
        if (x[i] > x[peak]) peak = i;
    }
    long double others = 0;
    for (int64_t i = 0; i < n; ++i) {
        y[i] = (x[i] - x[peak]) / temperature;
        others += exp(y[i]) - (i == peak);
    }
    const double logarithm = (double)log1pl(others);
    for (int64_t i = 0; i < n; ++i) y[i] -= logarithm;
}

/** A product in which a factor of 0 masks any value. */
static inline double ops_masked(double factor, double value) {
    return factor == 0 ? 0 : factor * value;
}

#endif
