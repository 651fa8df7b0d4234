#include "reference/recurrence.h"

#include <math.h>

/* A sum of terms, the sum of their magnitudes, and the same weighted by their roundings. */
typedef struct tracked {
    long double value, magnitude, scale;
} tracked;

static tracked plus(tracked sum, double term) {
    const long double magnitude = sum.magnitude + fabs(term);
    return (tracked){sum.value + term, magnitude, sum.scale + magnitude};
}

static tracked times(tracked sum, double factor) {
    return (tracked){sum.value * factor, sum.magnitude * fabs(factor),
                     (sum.scale + sum.magnitude) * fabs(factor)};
}

/* A state may be rounded as it comes in. */
static tracked from_state(double value) { return plus((tracked){0, 0, 0}, value); }

static ops_folded result(tracked sum) {
    return (ops_folded){(double)sum.value, (double)sum.scale, 0};
}

ops_folded ops_reference_recurrence(int64_t n, const double* a, const double* b, double initial,
                                    bool reverse, ops_folded* h) {
    tracked state = from_state(initial);
    for (int64_t step = 0; step < n; ++step) {
        const int64_t t = reverse ? n - 1 - step : step;
        state = plus(times(state, a[t]), b[t]);
        h[t] = result(state);
    }
    return result(state);
}

ops_folded ops_reference_recurrence_backward(int64_t n, const double* a, const double* h,
                                             const double* dh, double initial, double d_final,
                                             bool reverse, ops_folded* da, ops_folded* db) {
    tracked gradient = from_state(d_final);
    for (int64_t step = n - 1; step >= 0; --step) {
        const int64_t t = reverse ? n - 1 - step : step;
        gradient = plus(gradient, dh[t]);
        db[t] = result(gradient);
        da[t] = result(step == 0 ? times(times(gradient, 1), initial) /* rounded, as a state */
                                 : times(gradient, h[reverse ? t + 1 : t - 1]));
        gradient = times(gradient, a[t]);
    }
    return result(gradient);
}
