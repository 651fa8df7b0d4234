#include "support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef union element {
    float f32;
    double f64;
    int8_t i8;
    int32_t i32;
    int64_t i64;
    uint16_t halves[2]; /* the second is f32 cut to bf16 */
} element;

static struct {
    ops_tensor tensor;
    shape dims;
} made[512];
static size_t made_count;
static int failures;

static size_t size_of(ops_dtype dtype) {
    static const size_t sizes[] = {
        [OPS_F32] = 4, [OPS_BF16] = 2, [OPS_F64] = 8, [OPS_I8] = 1, [OPS_I32] = 4, [OPS_I64] = 8};
    return sizes[dtype];
}

static size_t elements_of(const ops_tensor* tensor) {
    size_t count = 1;
    for (int dim = 0; dim < tensor->rank; ++dim) count *= (size_t)tensor->lengths[dim];
    return count;
}

static element encode(ops_dtype dtype, double value) {
    if (dtype == OPS_F64) return (element){.f64 = value};
    if (dtype == OPS_I8) return (element){.i8 = (int8_t)value};
    if (dtype == OPS_I32) return (element){.i32 = (int32_t)value};
    if (dtype == OPS_I64) return (element){.i64 = (int64_t)value};
    const element single = {.f32 = (float)value};
    return dtype == OPS_BF16 ? (element){.halves = {single.halves[1]}} : single;
}

static double decode(ops_dtype dtype, element value) {
    if (dtype == OPS_F64) return value.f64;
    if (dtype == OPS_I8) return value.i8;
    if (dtype == OPS_I32) return value.i32;
    if (dtype == OPS_I64) return (double)value.i64;
    return dtype == OPS_BF16 ? (element){.halves = {0, value.halves[0]}}.f32 : value.f32;
}

ops_tensor* make_tensor(ops_dtype dtype, shape dims, int count, const double* values) {
    if (made_count == sizeof made / sizeof made[0]) abort();
    made[made_count].dims = dims;
    ops_tensor* tensor = &made[made_count].tensor;
    *tensor = (ops_tensor){NULL, dtype, dims.rank, made[made_count++].dims.lengths, NULL};

    const size_t size = size_of(dtype), elements = elements_of(tensor);
    char* bytes = malloc(elements * size + 1);
    for (size_t i = 0; i < elements; ++i) {
        const element value = encode(dtype, values[i % (size_t)count]);
        memcpy(bytes + i * size, &value, size);
    }
    EXPECT_OK(ops_allocate(&tensor->data, elements * size));
    EXPECT_OK(ops_copy_memory(tensor->data, bytes, elements * size));
    free(bytes);
    return tensor;
}

int holds(const ops_tensor* tensor, int count, const double* values) {
    const size_t size = size_of(tensor->dtype), elements = elements_of(tensor);
    char* bytes = malloc(elements * size + 1);
    int same = ops_copy_memory(bytes, tensor->data, elements * size) == OPS_SUCCESS;
    for (size_t i = 0; same && i < elements; ++i) {
        element value = {0};
        memcpy(&value, bytes + i * size, size);
        const double got = decode(tensor->dtype, value), want = values[i % (size_t)count];
        same = got == want || (isfinite(want) && fabs(got - want) <= 1e-6 * fmax(1, fabs(want)));
        if (!same) fprintf(stderr, "element %zu is %g, not %g\n", i, got, want);
    }
    free(bytes);
    return same && elements % (size_t)count == 0;
}

int is_built(ops_dtype dtype) {
    const char* const* names = NULL;
    int count = 0;
    return ops_list_instances("ops_sum_forward", dtype, &names, &count) == OPS_SUCCESS;
}

void expect(int condition, const char* text, const char* file, int line) {
    if (condition) return;
    fprintf(stderr, "%s:%d: expected %s\n  last error: %s\n", file, line, text, ops_last_error());
    ++failures;
}

int finish(void) {
    for (size_t i = 0; i < made_count; ++i) EXPECT_OK(ops_release(made[i].tensor.data));
    return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
