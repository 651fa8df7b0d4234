/* Sums are serial, and kept in long double so that a line of any length is good to float64. */
#include "reference/logcumsumexp.h"

#include <math.h>

/* The sum of exp(x) over the values so far is exp(peak) * (1 + others). */
typedef struct prefix {
    double peak;
    long double others;
} prefix;

static void extend(prefix* sum, double x) {
    if (isnan(x) || isnan(sum->peak)) {
        sum->peak = NAN;
    } else if (x > sum->peak) {
        sum->others = (1 + sum->others) * expl((long double)sum->peak - x);
        sum->peak = x;
    } else if (isfinite(x)) {
        sum->others += exp(x - sum->peak);
    }
}

static int64_t position(int64_t n, int64_t step, bool reverse) {
    return reverse ? n - 1 - step : step;
}

/* Leaves, at each position, the prefix from which that position's output is made. */
static void write_prefixes(int64_t n, const double* x, bool exclusive, bool reverse, double* peaks,
                           double* others) {
    prefix sum = {-INFINITY, 0};
    for (int64_t step = 0; step < n; ++step) {
        const int64_t i = position(n, step, reverse);
        if (!exclusive) extend(&sum, x[i]);
        peaks[i] = sum.peak;
        others[i] = (double)sum.others;
        if (exclusive) extend(&sum, x[i]);
    }
}

void ops_reference_logcumsumexp(int64_t n, const double* x, bool exclusive, bool reverse, double* y,
                                double* scale) {
    write_prefixes(n, x, exclusive, reverse, y, scale);
    for (int64_t i = 0; i < n; ++i) {
        y[i] += log1p(scale[i]);
        scale[i] = fmax(1, fabs(y[i]));
    }
}

void ops_reference_logcumsumexp_checkpoints(int64_t n, const double* x, bool reverse,
                                            double* saved) {
    prefix sum = {-INFINITY, 0};
    for (int64_t step = 1; step < n; ++step) {
        extend(&sum, x[position(n, step - 1, reverse)]);
        if (step % OPS_CHECKPOINT_STEPS != 0) continue;
        *saved++ = sum.peak;
        *saved++ = (double)sum.others;
    }
}

/* The sums of dy / exp(y) and of its magnitude over the outputs so far, times exp(peak). */
typedef struct suffix {
    double peak;
    long double value;
    long double magnitude;
} suffix;

static void take_output(suffix* sum, double peak, double others, double dy) {
    if (peak == -INFINITY) return;
    if (peak != sum->peak) {
        const long double factor = expl((long double)peak - sum->peak);
        *sum = (suffix){peak, sum->value * factor, sum->magnitude * factor};
    }
    sum->value += dy / (1 + others);
    sum->magnitude += fabs(dy) / (1 + others);
}

void ops_reference_logcumsumexp_backward(int64_t n, const double* x, const double* dy,
                                         bool exclusive, bool reverse, double* dx, double* scale) {
    write_prefixes(n, x, exclusive, reverse, dx, scale);
    suffix sum = {INFINITY, 0, 0};
    for (int64_t step = n - 1; step >= 0; --step) {
        const int64_t i = position(n, step, reverse);
        const double peak = dx[i];
        const double others = scale[i];
        if (!exclusive) take_output(&sum, peak, others, dy[i]);
        const bool padding = x[i] == -INFINITY || (exclusive && step == n - 1);
        const double weight = padding ? 0 : exp(x[i] - sum.peak);
        dx[i] = padding ? 0 : (double)(sum.value * weight);
        scale[i] = padding ? 0 : (double)(sum.magnitude * weight);
        if (exclusive) take_output(&sum, peak, others, dy[i]);
    }
}
