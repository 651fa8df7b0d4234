/* Small tensors and expectations for the tests of the C API. */
#ifndef OPS_TEST_C_SUPPORT_H
#define OPS_TEST_C_SUPPORT_H

#include "ops/ops.h"

typedef struct shape {
    int rank;
    int64_t lengths[OPS_MAX_RANK];
} shape;

#define COUNT(type, ...) (int)(sizeof((type[]){__VA_ARGS__}) / sizeof(type))
#define SHAPE(...) ((shape){COUNT(int64_t, __VA_ARGS__), {__VA_ARGS__}})
#define SCALAR ((shape){0, {0}})
#define VALUES(...) COUNT(double, __VA_ARGS__), ((const double[]){__VA_ARGS__})

/** What an output holds before a call. */
#define UNTOUCHED 77

/** A dense tensor of any dtype but f16, which repeats the values. It lives until `finish`. */
ops_tensor* make_tensor(ops_dtype dtype, shape dims, int count, const double* values);
#define TENSOR(dtype, dims, ...) make_tensor(dtype, dims, VALUES(__VA_ARGS__))
#define OUTPUT(dtype, dims) TENSOR(dtype, dims, UNTOUCHED)

/** Whether a dense tensor repeats the values, within the rounding of f32. */
int holds(const ops_tensor* tensor, int count, const double* values);
#define HOLDS(tensor, ...) holds(tensor, VALUES(__VA_ARGS__))

/** Whether this build has instances for the dtype. */
int is_built(ops_dtype dtype);

void expect(int condition, const char* text, const char* file, int line);
#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)
#define EXPECT_OK(call) EXPECT((call) == OPS_SUCCESS)

/** Expects the call to succeed and leave these values in the tensor. */
#define EXPECT_WRITES(call, tensor, ...) EXPECT((call) == OPS_SUCCESS && HOLDS(tensor, __VA_ARGS__))

/** Frees the tensors, and returns the program's exit status. */
int finish(void);

#endif
