#include "ops/profile/error.h"

#include <float.h>
#include <math.h>

double ops_reference_bound(ops_dtype dtype) { return dtype == OPS_F64 ? 1e-12 : 1e-5; }

/* Half the spacing of a 16-bit dtype's values around `value`. */
static double rounding(ops_dtype dtype, double value) {
    if (dtype == OPS_F16) return ldexp(1, ilogb(fmax(fabs(value), 0x1p-14)) - 11);
    if (dtype == OPS_BF16) return ldexp(1, ilogb(fmax(fabs(value), FLT_MIN)) - 8);
    return 0;
}

/* Whether `got` is the infinity that `want` rounds to, or could within the bound. */
static int overflows(ops_dtype dtype, double got, double want) {
    const double limit = dtype == OPS_F16 ? 65520 : dtype == OPS_F64 ? DBL_MAX : FLT_MAX;
    return isinf(got) && got * want > 0 && fabs(want) * (1 + ops_reference_bound(dtype)) >= limit;
}

double ops_reference_error(ops_dtype dtype, int64_t n, const double* got, const double* want,
                           const double* scale, int64_t terms) {
    const double underflow = (double)terms * (dtype == OPS_F64 ? DBL_MIN : FLT_MIN);
    double worst = 0;
    for (int64_t i = 0; i < n; ++i) {
        if (got[i] == want[i] || (isnan(got[i]) && isnan(want[i]))) continue;
        if (overflows(dtype, got[i], want[i])) continue;
        if (!isfinite(got[i]) || !isfinite(want[i])) return INFINITY;
        if (isnan(scale[i])) return INFINITY;
        const double excess = fabs(got[i] - want[i]) - rounding(dtype, got[i]) - underflow;
        if (excess > worst * scale[i] && excess > 0) worst = excess / scale[i];
    }
    return worst;
}
