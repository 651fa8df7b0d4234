/* Folds are serial. Sums are kept in long double, whose range also holds the square of any double,
 * with what each addition drops, so that a line of any length is good to float64. */
#include "reference/fold.h"

#include <math.h>

typedef struct running {
    ops_fold fold;
    bool last_tie;
    int64_t terms;
    long double total, dropped;
    long double magnitude; /* for a product, how many factors can round it */
    double exponent;       /* for a product, the power of two that `total` leaves out */
    double extreme;        /* for logsumexp, the peak by whose exponential `total` is divided */
    int64_t index;
} running;

static running start(ops_fold fold, bool last_tie) {
    const double extreme = fold == OPS_FOLD_MIN ? INFINITY : -INFINITY;
    return (running){fold, last_tie, 0, fold == OPS_FOLD_PROD ? 1 : 0, 0, 0, 0, extreme, 0};
}

static void add(running* state, long double term) {
    const long double before = state->total;
    state->total += term;
    state->magnitude += fabsl(term);
    if (isfinite(state->total)) state->dropped += term - (state->total - before);
}

static void multiply(running* state, double x) {
    int exponent = 0;
    state->total = frexpl(state->total * x, &exponent);
    if (isfinite(state->total)) state->exponent += exponent;
    if (fabs(x) != 1) ++state->magnitude;
}

static void compare(running* state, double x, int64_t index) {
    const double best = state->extreme;
    const bool ties = x == best || (isnan(x) && isnan(best));
    const bool beats = isnan(x) || (state->fold == OPS_FOLD_MIN ? x < best : x > best);
    if (state->terms == 0 || (ties ? state->last_tie : beats)) {
        state->extreme = x;
        state->index = index;
    }
}

static void take(running* state, double x, int64_t index) {
    switch (state->fold) {
        case OPS_FOLD_SUM:
        case OPS_FOLD_MEAN:
            add(state, x);
            break;
        case OPS_FOLD_NORM1:
            add(state, fabs(x));
            break;
        case OPS_FOLD_NORM2:
            add(state, (long double)x * x);
            break;
        case OPS_FOLD_LOGSUMEXP:
            add(state, exp(x - state->extreme));
            break;
        case OPS_FOLD_PROD:
            multiply(state, x);
            break;
        default:
            compare(state, state->fold == OPS_FOLD_ABS_MAX ? fabs(x) : x, index);
    }
    ++state->terms;
}

static ops_folded result(const running* state) {
    const long double total = state->total + state->dropped;
    const long double terms = (long double)state->terms;
    switch (state->fold) {
        case OPS_FOLD_SUM:
        case OPS_FOLD_NORM1:
            return (ops_folded){(double)total, (double)state->magnitude, 0};
        case OPS_FOLD_MEAN:
            return (ops_folded){(double)(total / terms), (double)(state->magnitude / terms), 0};
        case OPS_FOLD_NORM2:
            return (ops_folded){(double)sqrtl(total), (double)sqrtl(total), 0};
        case OPS_FOLD_PROD: {
            const long double product = ldexpl(total, (int)fmin(fmax(state->exponent, -1e6), 1e6));
            return (ops_folded){(double)product, (double)(fabsl(product) * state->magnitude), 0};
        }
        case OPS_FOLD_LOGSUMEXP: {
            const double y = state->extreme + (isfinite(state->extreme) ? (double)logl(total) : 0);
            return (ops_folded){y, fmax(1, fabs(y)), 0};
        }
        default:
            return (ops_folded){state->extreme, 0, state->index};
    }
}

static ops_folded fold_line(running state, int64_t n, const double* x) {
    for (int64_t i = 0; i < n; ++i) take(&state, x[i], i);
    return result(&state);
}

ops_folded ops_reference_reduce(ops_fold fold, int64_t n, const double* x) {
    running state = start(fold, false);
    if (fold == OPS_FOLD_LOGSUMEXP) {
        state.extreme = fold_line(start(OPS_FOLD_MAX, false), n, x).value;
    }
    return fold_line(state, n, x);
}

void ops_reference_scan(ops_fold fold, int64_t n, const double* x, bool exclusive, bool reverse,
                        ops_folded* y) {
    running state = start(fold, true);
    for (int64_t step = 0; step < n; ++step) {
        const int64_t i = reverse ? n - 1 - step : step;
        if (exclusive) y[i] = result(&state);
        take(&state, x[i], i);
        if (!exclusive) y[i] = result(&state);
    }
}

int64_t ops_reference_wrap(uint64_t value, int bits) {
    const uint64_t sign = UINT64_C(1) << (bits - 1);
    return (int64_t)(((value & (sign - 1 + sign)) ^ sign) - sign);
}

static ops_folded_integer start_integers(ops_fold fold, int bits) {
    const int64_t highest = (int64_t)((UINT64_C(1) << (bits - 1)) - 1);
    const int64_t identity = fold == OPS_FOLD_MIN   ? highest
                             : fold == OPS_FOLD_MAX ? -highest - 1
                                                    : fold == OPS_FOLD_PROD;
    return (ops_folded_integer){identity, 0};
}

static ops_folded_integer take_integer(ops_fold fold, int bits, bool last_tie,
                                       ops_folded_integer state, int64_t x, int64_t index) {
    const uint64_t a = (uint64_t)state.value;
    if ((fold == OPS_FOLD_ABS_MAX || fold == OPS_FOLD_NORM1) && x < 0) {
        x = ops_reference_wrap(0 - (uint64_t)x, bits);
        if (fold == OPS_FOLD_ABS_MAX && x < 0) x = -(x + 1); /* the lowest value saturates */
    }
    const uint64_t b = (uint64_t)x;
    if (fold == OPS_FOLD_SUM || fold == OPS_FOLD_NORM1 || fold == OPS_FOLD_PROD) {
        state.value = ops_reference_wrap(fold == OPS_FOLD_PROD ? a * b : a + b, bits);
        return state;
    }
    const bool beats = fold == OPS_FOLD_MIN ? x < state.value : x > state.value;
    return beats || (last_tie && x == state.value) ? (ops_folded_integer){x, index} : state;
}

ops_folded_integer ops_reference_reduce_integers(ops_fold fold, int bits, int64_t n,
                                                 const int64_t* x) {
    ops_folded_integer state = start_integers(fold, bits);
    for (int64_t i = 0; i < n; ++i) state = take_integer(fold, bits, false, state, x[i], i);
    return state;
}

void ops_reference_scan_integers(ops_fold fold, int bits, int64_t n, const int64_t* x,
                                 bool exclusive, bool reverse, ops_folded_integer* y) {
    ops_folded_integer state = start_integers(fold, bits);
    for (int64_t step = 0; step < n; ++step) {
        const int64_t i = reverse ? n - 1 - step : step;
        if (exclusive) y[i] = state;
        state = take_integer(fold, bits, true, state, x[i], i);
        if (!exclusive) y[i] = state;
    }
}
