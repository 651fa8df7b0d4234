#include "reference/loss.h"

#include <math.h>
#include <stddef.h>

static double softplus(double x) { return x > 0 ? x + log1p(exp(-x)) : log1p(exp(x)); }
static double sigmoid(double x) { return 1 / (1 + exp(-x)); }

/* factor * f(x), where a factor of 0 suppresses any value. */
static double term(double factor, double (*f)(double), double x) {
    return factor == 0 ? 0 : factor * f(x);
}

void ops_reference_soft_margin(int64_t n, const double* x, const double* target,
                               const double* weight, double* loss, double* scale) {
    long double sum = 0;
    long double magnitudes = 0;
    for (int64_t c = 0; c < n; ++c) {
        const long double w = weight == NULL ? 1 : weight[c];
        if (w == 0) continue;
        const double present = term(target[c], softplus, -x[c]);
        const double absent = term(1 - target[c], softplus, x[c]);
        sum += w * (present + absent);
        magnitudes += fabsl(w) * (fabs(present) + fabs(absent));
    }
    *loss = (double)(sum / (long double)n);
    *scale = (double)(magnitudes / (long double)n);
}

void ops_reference_soft_margin_backward(int64_t n, const double* x, const double* target,
                                        const double* weight, double dy, double* dx,
                                        double* scale) {
    for (int64_t c = 0; c < n; ++c) {
        const double w = weight == NULL ? 1 : weight[c];
        const double factor = dy * w / (double)n;
        const double present = w == 0 ? 0 : term(target[c], sigmoid, -x[c]);
        const double absent = w == 0 ? 0 : term(1 - target[c], sigmoid, x[c]);
        dx[c] = factor * (absent - present);
        scale[c] = fabs(factor) * (fabs(absent) + fabs(present));
    }
}
