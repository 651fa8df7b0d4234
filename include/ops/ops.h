/* The C API of libops: strict C11, and the same on every backend.
 *
 * An operation checks its arguments, puts its work on the handle's stream and returns. If it
 * refuses an argument it writes nothing, and `ops_last_error` says why. A null handle or null
 * options mean the defaults. Each function has a `_workspace_size` twin, in which the tensors' data
 * pointers may be null. It answers for the current device, and so starts the platform's runtime.
 *
 * A bad value in device memory is found by a kernel, later. The first operation after that, on any
 * thread, returns OPS_INVALID_DATA and launches nothing, unless `ops_synchronize` returns it first.
 */
#ifndef OPS_OPS_H
#define OPS_OPS_H

/* NOLINTBEGIN(modernize-*, performance-enum-size): this is C. */

#include <stddef.h>
#include <stdint.h>

#include "ops/core/types.h"

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

/* ---- The library ---- */

/** The release of the loaded library, such as "0.1.0". */
const char* ops_version(void);

/** Where its kernels run: "hip", "cuda" or "host". */
const char* ops_backend(void);

/** Why the calling thread's latest failed call failed, or "" if none has. The text lasts until the
 * thread's next failure. */
const char* ops_last_error(void);

/** Sets `names` to the `count` instances that an operation has for inputs of a dtype. `function` is
 * its C name, such as "ops_cumsum_forward". Instance 0 takes every valid problem; a workspace query
 * tells whether another does. The names last as long as the library is loaded. */
ops_status ops_list_instances(const char* function, ops_dtype dtype, const char* const** names,
                              int* count);

/** Makes later calls, of every thread, use the picks in a file that `ops_profiler replay` saved.
 * They replace those of an earlier load or of the environment variable OPS_TUNING; a null `path`
 * leaves none. After a failure the earlier picks stay.
 *
 * A workspace that was sized before the load stays large enough: a call whose pick needs more than
 * it was given runs the default instance, for which every query leaves room. */
ops_status ops_load_tuning(const char* path);

/* ---- Memory and streams, for programs that do not use the platform's own ---- */

/** A `hipStream_t` or a `cudaStream_t`. Null is the default stream. */
typedef void* ops_stream;

/** Allocates memory on the current device, aligned for any use. */
ops_status ops_allocate(void** pointer, size_t bytes);

/** Frees what `ops_allocate` gave. A null pointer is ignored. */
ops_status ops_release(void* pointer);

/** Copies between any two of host and device memory. It waits for the work on the default stream
 * and on those from `ops_create_stream`, and returns when the copy is done. */
ops_status ops_copy_memory(void* to, const void* from, size_t bytes);

/** Creates a stream on the current device. */
ops_status ops_create_stream(ops_stream* stream);

/** Destroys a stream once its work is done. A null stream is ignored. */
ops_status ops_destroy_stream(ops_stream stream);

/** Waits for the work on a stream. Then it returns, as OPS_INVALID_DATA, the error that a kernel on
 * any stream has found and that no call has returned yet. */
ops_status ops_synchronize(ops_stream stream);

/* ---- Handles ---- */

/** Where and how calls run. A handle owns no device memory, and serves one thread at a time. */
typedef struct ops_context* ops_handle;

/** Makes a handle with the default stream, no workspace and deterministic results. */
ops_status ops_create(ops_handle* handle);

/** Frees a handle. Its calls need not have finished. A null handle is ignored. */
void ops_destroy(ops_handle handle);

/** Sets the stream of later calls. It belongs to the device that is current when they are made. */
ops_status ops_set_stream(ops_handle handle, ops_stream stream);

/** Gives later calls scratch device memory, aligned to 16 bytes; they then never allocate. After
 * a null pointer and 0 bytes, a call that needs a workspace allocates it in stream order. */
ops_status ops_set_workspace(ops_handle handle, void* data, size_t bytes);

/** Admits instances whose bits may differ between runs, unless `allow` is 0. */
ops_status ops_allow_nondeterministic(ops_handle handle, int allow);

/** Unless `on` is 0, reductions and scans of contiguous lines give a line the same bits in any
 * batch, at any place and address, and under any tuning file. A new handle, like a null one, has it
 * on if the environment variable OPS_BATCH_INVARIANT is 1. */
ops_status ops_set_batch_invariant(ops_handle handle, int on);

/** The instance that the handle's latest operation or query picked, or "" if it picked none. */
const char* ops_last_instance(ops_handle handle);

/* ---- Tensors and options ---- */

/** A tensor in device memory. `data` points at the element whose indices are all 0. `lengths` and
 * `strides` are host arrays of `rank` values, which are read during the call only. Strides count
 * elements and may be negative, or 0 in an input; null means dense and row-major. */
typedef struct ops_tensor {
    void* data;
    ops_dtype dtype;
    int rank;
    const int64_t* lengths;
    const int64_t* strides;
} ops_tensor;

/** Ends each options struct, and must be zero, as any initialiser leaves it. Later releases take
 * their new options out of it, so that a struct keeps its size and old programs keep working. */
typedef uint64_t ops_reserved[8];

/* In every options struct zero is the default, and `instance` names one to use in place of the
 * default or tuned pick. */

/* ---- Any operation, by its name ---- */

/** Sets `names` to the `count` operations, such as "cumsum" and "logcumsumexp_backward". They last
 * as long as the library is loaded, as a schema does. */
ops_status ops_operations(const char* const** names, int* count);

/** Sets `json` to what an operation takes: its `dtypes` in this build, and its `parameters`. */
ops_status ops_schema(const char* operation, const char** json);

/** A null `tensor` is one that is left out. */
typedef struct ops_named_tensor {
    const char* name;
    const ops_tensor* tensor;
} ops_named_tensor;

/** The value is in `real` or in the `count` entries of `list` if the option is of that kind, and
 * else in `integer`. The other fields are zero. */
typedef struct ops_option {
    const char* name;
    int64_t integer;
    double real;
    const int64_t* list;
    int count;
} ops_option;

/** Tensors and options go by the names in the schema, in any order. An optional one that is left
 * out has its default. */
typedef struct ops_call {
    const char* operation;
    const ops_named_tensor* tensors;
    int tensor_count;
    const ops_option* options;
    int option_count;
    const char* instance;
    ops_reserved reserved;
} ops_call;

/** Do what the operation's own two functions do. */
ops_status ops_run(ops_handle handle, const ops_call* call);
ops_status ops_workspace_size(ops_handle handle, const ops_call* call, size_t* bytes);

/* ---- Reductions ---- */

/** y = alpha · result + beta · y, over the first `dim_count` of `dims`, or over all dims if that
 * is 0. Dims count from the end if negative. A null `alpha` means 1. If `beta` is 0, y is not read.
 *
 * `saved`, which may be null, receives what the gradient needs of each line. It has the shape of y
 * and then a dim of 2, or for a product 3, and is f32, or f64 for f64. It is for the extremes, the
 * product, the 2-norm and logsumexp of floats, and it is not for storing. */
typedef struct ops_reduce_options {
    const char* instance;
    int dim_count;
    int dims[OPS_MAX_RANK];
    const double* alpha;
    double beta;
    const ops_tensor* saved;
    uint64_t reserved[7];
} ops_reduce_options;

/** `y` has the shape of `x` with the reduced dims left out or set to 1. Its dtype is that of `x` or
 * of its accumulator. Sums and products of integers may also write i64, and sums and means of f32
 * may write f64. For `argmax` and `argmin` it holds i64 indices: of the first NaN or else the first
 * tie, counted through the reduced dims in row-major order. */
typedef ops_status ops_reduce_function(ops_handle handle, const ops_tensor* x, const ops_tensor* y,
                                       const ops_reduce_options* options);
typedef ops_status ops_reduce_query(ops_handle handle, const ops_tensor* x, const ops_tensor* y,
                                    const ops_reduce_options* options, size_t* bytes);

ops_reduce_function ops_sum_forward, ops_prod_forward, ops_mean_forward, ops_amax_forward,
    ops_amin_forward, ops_argmax_forward, ops_argmin_forward, ops_abs_max_forward,
    ops_norm1_forward, ops_norm2_forward, ops_logsumexp_forward;
ops_reduce_query ops_sum_forward_workspace_size, ops_prod_forward_workspace_size,
    ops_mean_forward_workspace_size, ops_amax_forward_workspace_size,
    ops_amin_forward_workspace_size, ops_argmax_forward_workspace_size,
    ops_argmin_forward_workspace_size, ops_abs_max_forward_workspace_size,
    ops_norm1_forward_workspace_size, ops_norm2_forward_workspace_size,
    ops_logsumexp_forward_workspace_size;

/** The extremes and their indices in one pass. */
typedef ops_status ops_reduce_with_index_function(ops_handle handle, const ops_tensor* x,
                                                  const ops_tensor* values,
                                                  const ops_tensor* indices,
                                                  const ops_reduce_options* options);
typedef ops_status ops_reduce_with_index_query(ops_handle handle, const ops_tensor* x,
                                               const ops_tensor* values, const ops_tensor* indices,
                                               const ops_reduce_options* options, size_t* bytes);

ops_reduce_with_index_function ops_max_with_index_forward, ops_min_with_index_forward;
ops_reduce_with_index_query ops_max_with_index_forward_workspace_size,
    ops_min_with_index_forward_workspace_size;

/** `dims` are those of the forward call, and `saved` is what that call saved of the same x. If it
 * is null, a gradient that needs it reads x twice. */
typedef struct ops_reduce_gradient_options {
    const char* instance;
    int dim_count;
    int dims[OPS_MAX_RANK];
    const ops_tensor* saved;
    ops_reserved reserved;
} ops_reduce_gradient_options;

/** The gradients of floats. `dy` has the shape of y, and the dtype of `x` or of its accumulator. */
typedef ops_status ops_reduce_gradient(ops_handle handle, const ops_tensor* x, const ops_tensor* dy,
                                       const ops_tensor* dx,
                                       const ops_reduce_gradient_options* options);
typedef ops_status ops_reduce_gradient_query(ops_handle handle, const ops_tensor* x,
                                             const ops_tensor* dy, const ops_tensor* dx,
                                             const ops_reduce_gradient_options* options,
                                             size_t* bytes);
ops_reduce_gradient ops_prod_backward, ops_amax_backward, ops_amin_backward, ops_abs_max_backward,
    ops_norm1_backward, ops_norm2_backward, ops_logsumexp_backward;
ops_reduce_gradient_query ops_prod_backward_workspace_size, ops_amax_backward_workspace_size,
    ops_amin_backward_workspace_size, ops_abs_max_backward_workspace_size,
    ops_norm1_backward_workspace_size, ops_norm2_backward_workspace_size,
    ops_logsumexp_backward_workspace_size;

/** These need no x. `dy` has the dtype of `dx`. */
typedef ops_status ops_sum_gradient(ops_handle handle, const ops_tensor* dy, const ops_tensor* dx,
                                    const ops_reduce_gradient_options* options);
typedef ops_status ops_sum_gradient_query(ops_handle handle, const ops_tensor* dy,
                                          const ops_tensor* dx,
                                          const ops_reduce_gradient_options* options,
                                          size_t* bytes);
ops_sum_gradient ops_sum_backward, ops_mean_backward;
ops_sum_gradient_query ops_sum_backward_workspace_size, ops_mean_backward_workspace_size;

/** `dy` at each line's index, and 0 elsewhere. */
typedef ops_status ops_index_gradient(ops_handle handle, const ops_tensor* dy,
                                      const ops_tensor* indices, const ops_tensor* dx,
                                      const ops_reduce_gradient_options* options);
typedef ops_status ops_index_gradient_query(ops_handle handle, const ops_tensor* dy,
                                            const ops_tensor* indices, const ops_tensor* dx,
                                            const ops_reduce_gradient_options* options,
                                            size_t* bytes);
ops_index_gradient ops_max_with_index_backward, ops_min_with_index_backward;
ops_index_gradient_query ops_max_with_index_backward_workspace_size,
    ops_min_with_index_backward_workspace_size;

/** The variance is the sum of squared deviations over max(n - correction, 0), for the n elements in
 * `dims`. Those and `saved`, which has a last dim of 3, are as above. A null `correction` means 1.
 */
typedef struct ops_variance_options {
    const char* instance;
    int dim_count;
    int dims[OPS_MAX_RANK];
    const double* correction;
    const ops_tensor* saved;
    ops_reserved reserved;
} ops_variance_options;

/** The variance or the standard deviation of floats. `y` has the dtype of `x` or its accumulator.
 */
typedef ops_status ops_variance_function(ops_handle handle, const ops_tensor* x,
                                         const ops_tensor* y, const ops_variance_options* options);
typedef ops_status ops_variance_query(ops_handle handle, const ops_tensor* x, const ops_tensor* y,
                                      const ops_variance_options* options, size_t* bytes);

ops_variance_function ops_var_forward, ops_std_forward;
ops_variance_query ops_var_forward_workspace_size, ops_std_forward_workspace_size;

/** The same and the `mean`, which has the dtype of `y`. */
typedef ops_status ops_variance_mean_function(ops_handle handle, const ops_tensor* x,
                                              const ops_tensor* y, const ops_tensor* mean,
                                              const ops_variance_options* options);
typedef ops_status ops_variance_mean_query(ops_handle handle, const ops_tensor* x,
                                           const ops_tensor* y, const ops_tensor* mean,
                                           const ops_variance_options* options, size_t* bytes);

ops_variance_mean_function ops_var_mean_forward, ops_std_mean_forward;
ops_variance_mean_query ops_var_mean_forward_workspace_size, ops_std_mean_forward_workspace_size;

/** Those of the forward call, and the gradient of its mean. The two tensors may be null. */
typedef struct ops_variance_gradient_options {
    const char* instance;
    int dim_count;
    int dims[OPS_MAX_RANK];
    const double* correction;
    const ops_tensor* dmean;
    const ops_tensor* saved;
    ops_reserved reserved;
} ops_variance_gradient_options;

/** Their gradients. `dy` and `dmean` have the dtype of y. A deviation of 0 has the gradient 0. */
typedef ops_status ops_variance_gradient(ops_handle handle, const ops_tensor* x,
                                         const ops_tensor* dy, const ops_tensor* dx,
                                         const ops_variance_gradient_options* options);
typedef ops_status ops_variance_gradient_query(ops_handle handle, const ops_tensor* x,
                                               const ops_tensor* dy, const ops_tensor* dx,
                                               const ops_variance_gradient_options* options,
                                               size_t* bytes);

ops_variance_gradient ops_var_backward, ops_std_backward;
ops_variance_gradient_query ops_var_backward_workspace_size, ops_std_backward_workspace_size;

/* ---- Scans ---- */

/** A scan runs along `dim`, which counts from the end if negative. An `exclusive` output leaves out
 * its own input. `reverse` runs from the last element to the first.
 *
 * A forward scan goes on from the state `initial`, and leaves its own in `final`; either may be
 * null, and they may be one tensor. A state has the shape of x without `dim`. Its dtype is f64 for
 * floats and i64 for integers, or, losing digits, that of x. That of a scan with indices is always
 * f64 or i64, and has a last dim of 3: the extreme, its index, and the index of the next step.
 *
 * A gradient takes the options of its forward call but `final`. `d_final` is the gradient of that
 * state, and `d_initial` receives the gradient of `initial`. Both are states, and may be null.
 *
 * `offsets` is null, or a vector of i32 or i64 that never fall. The steps from `offsets[s]` up to
 * `offsets[s + 1]` of each line are then scanned alone, and any others get 0. A state has one entry
 * for each such segment, along `dim`.
 *
 * `saved` is null in every scan but logcumsumexp, where it may be. The forward call writes
 * checkpoints there, from which the gradient of the same x reads long lines once, not twice. It is
 * f64 for f64 and else f32, and has the shape of x with `ops_scan_saved_length` along `dim`, or
 * with 0 there if the call has `offsets`. */
typedef struct ops_scan_options {
    const char* instance;
    int dim;
    int exclusive;
    int reverse;
    const ops_tensor* initial;
    const ops_tensor* final;
    const ops_tensor* d_final;
    const ops_tensor* d_initial;
    const ops_tensor* offsets;
    const ops_tensor* saved;
    uint64_t reserved[2];
} ops_scan_options;

/** The length along `dim` of what logcumsumexp saves of lines of so many `steps`. */
int64_t ops_scan_saved_length(int64_t steps);

/** `y` has the shape and dtype of `x`, and may be `x` itself. */
typedef ops_status ops_scan_function(ops_handle handle, const ops_tensor* x, const ops_tensor* y,
                                     const ops_scan_options* options);
typedef ops_status ops_scan_query(ops_handle handle, const ops_tensor* x, const ops_tensor* y,
                                  const ops_scan_options* options, size_t* bytes);

ops_scan_function ops_cumsum_forward, ops_cumprod_forward, ops_logcumsumexp_forward;
ops_scan_query ops_cumsum_forward_workspace_size, ops_cumprod_forward_workspace_size,
    ops_logcumsumexp_forward_workspace_size;

/** Running extremes, with the i64 index of the last NaN or else the last tie visited. They cannot
 * be `exclusive`. */
typedef ops_status ops_scan_with_index_function(ops_handle handle, const ops_tensor* x,
                                                const ops_tensor* values, const ops_tensor* indices,
                                                const ops_scan_options* options);
typedef ops_status ops_scan_with_index_query(ops_handle handle, const ops_tensor* x,
                                             const ops_tensor* values, const ops_tensor* indices,
                                             const ops_scan_options* options, size_t* bytes);

ops_scan_with_index_function ops_cummax_forward, ops_cummin_forward;
ops_scan_with_index_query ops_cummax_forward_workspace_size, ops_cummin_forward_workspace_size;

/** The gradients of floats, from `x`. That of a cumsum is the cumsum of dy the other way. */
typedef ops_status ops_scan_gradient(ops_handle handle, const ops_tensor* x, const ops_tensor* dy,
                                     const ops_tensor* dx, const ops_scan_options* options);
typedef ops_status ops_scan_gradient_query(ops_handle handle, const ops_tensor* x,
                                           const ops_tensor* dy, const ops_tensor* dx,
                                           const ops_scan_options* options, size_t* bytes);
ops_scan_gradient ops_cumprod_backward, ops_cummax_backward, ops_cummin_backward,
    ops_logcumsumexp_backward;
ops_scan_gradient_query ops_cumprod_backward_workspace_size, ops_cummax_backward_workspace_size,
    ops_cummin_backward_workspace_size, ops_logcumsumexp_backward_workspace_size;

/** h_t = a_t · h_{t-1} + b_t, from `initial` or else from 0. The tensors have one shape and one
 * floating-point dtype, but `b` may have 16 bits beside f32. `h` may be `a` or `b` itself. It
 * cannot be `exclusive`. */
ops_status ops_linear_recurrence_forward(ops_handle handle, const ops_tensor* a,
                                         const ops_tensor* b, const ops_tensor* h,
                                         const ops_scan_options* options);
ops_status ops_linear_recurrence_forward_workspace_size(ops_handle handle, const ops_tensor* a,
                                                        const ops_tensor* b, const ops_tensor* h,
                                                        const ops_scan_options* options,
                                                        size_t* bytes);

/** `dim`, `reverse` and `initial` are those of the forward call. `d_final` is the gradient of its
 * final state, and `d_initial` receives that of `initial`. All three are states, and may be null.
 */
typedef struct ops_recurrence_gradient_options {
    const char* instance;
    int dim;
    int reverse;
    const ops_tensor* initial;
    const ops_tensor* d_final;
    const ops_tensor* d_initial;
    const ops_tensor* offsets;
    uint64_t reserved[7];
} ops_recurrence_gradient_options;

/** The gradients of a linear recurrence, from its `a`, its result `h` and that result's gradient.
 * `db` has the dtype of b. Where `da` has strides of 0, as a broadcast `a` has, it gets the sum. */
ops_status ops_linear_recurrence_backward(ops_handle handle, const ops_tensor* a,
                                          const ops_tensor* h, const ops_tensor* dh,
                                          const ops_tensor* da, const ops_tensor* db,
                                          const ops_recurrence_gradient_options* options);
ops_status ops_linear_recurrence_backward_workspace_size(
    ops_handle handle, const ops_tensor* a, const ops_tensor* h, const ops_tensor* dh,
    const ops_tensor* da, const ops_tensor* db, const ops_recurrence_gradient_options* options,
    size_t* bytes);

/* ---- Row-wise operations ---- */

/** The rows run along `dim`, which counts from the end if negative. Null means the last. */
typedef struct ops_rowwise_options {
    const char* instance;
    const int* dim;
    ops_reserved reserved;
} ops_rowwise_options;

/** `y` has the shape and the floating-point dtype of `x`. */
typedef ops_status ops_softmax_function(ops_handle handle, const ops_tensor* x, const ops_tensor* y,
                                        const ops_rowwise_options* options);
typedef ops_status ops_softmax_query(ops_handle handle, const ops_tensor* x, const ops_tensor* y,
                                     const ops_rowwise_options* options, size_t* bytes);
ops_softmax_function ops_softmax_forward, ops_log_softmax_forward;
ops_softmax_query ops_softmax_forward_workspace_size, ops_log_softmax_forward_workspace_size;

/** `kept` is the result of the softmax, or the input of log_softmax. */
typedef ops_status ops_softmax_gradient(ops_handle handle, const ops_tensor* kept,
                                        const ops_tensor* dy, const ops_tensor* dx,
                                        const ops_rowwise_options* options);
typedef ops_status ops_softmax_gradient_query(ops_handle handle, const ops_tensor* kept,
                                              const ops_tensor* dy, const ops_tensor* dx,
                                              const ops_rowwise_options* options, size_t* bytes);
ops_softmax_gradient ops_softmax_backward, ops_log_softmax_backward;
ops_softmax_gradient_query ops_softmax_backward_workspace_size,
    ops_log_softmax_backward_workspace_size;

/** What becomes of the losses. */
typedef enum ops_loss_reduction {
    OPS_LOSS_MEAN = 0,
    OPS_LOSS_SUM = 1,
    OPS_LOSS_NONE = 2
} ops_loss_reduction;

/** The classes run along `dim`, and `weight` has one element for each. A row whose target is
 * `ignore_index`, of which null means -100, counts for nothing. `label_smoothing` is from 0 to 1.
 *
 * A forward call leaves what its gradient needs in `saved`, which has the shape of x without `dim`
 * and then a dim of 3, and in the scalar `divisor`. Both are f32, or f64 for f64. */
typedef struct ops_cross_entropy_options {
    const char* instance;
    const int* dim;
    const ops_tensor* weight;
    ops_loss_reduction reduction;
    const int64_t* ignore_index;
    double label_smoothing;
    const ops_tensor* saved;
    const ops_tensor* divisor;
    ops_reserved reserved;
} ops_cross_entropy_options;

/** `target` has an i32 or i64 class for each row, or if it is soft a probability for each logit.
 * `y` is a scalar, or under `OPS_LOSS_NONE` has the shape of x without `dim`. Each of `y`, the
 * weight and a soft target has the dtype of `x` or of its accumulator. */
typedef ops_status ops_cross_entropy_function(ops_handle handle, const ops_tensor* x,
                                              const ops_tensor* target, const ops_tensor* y,
                                              const ops_cross_entropy_options* options);
typedef ops_status ops_cross_entropy_query(ops_handle handle, const ops_tensor* x,
                                           const ops_tensor* target, const ops_tensor* y,
                                           const ops_cross_entropy_options* options, size_t* bytes);
ops_cross_entropy_function ops_cross_entropy_forward, ops_soft_cross_entropy_forward;
ops_cross_entropy_query ops_cross_entropy_forward_workspace_size,
    ops_soft_cross_entropy_forward_workspace_size;

/** The gradient by x. It takes the options of the forward call, but those two as arguments. */
typedef ops_status ops_cross_entropy_gradient(ops_handle handle, const ops_tensor* x,
                                              const ops_tensor* target, const ops_tensor* saved,
                                              const ops_tensor* divisor, const ops_tensor* dy,
                                              const ops_tensor* dx,
                                              const ops_cross_entropy_options* options);
typedef ops_status ops_cross_entropy_gradient_query(
    ops_handle handle, const ops_tensor* x, const ops_tensor* target, const ops_tensor* saved,
    const ops_tensor* divisor, const ops_tensor* dy, const ops_tensor* dx,
    const ops_cross_entropy_options* options, size_t* bytes);
ops_cross_entropy_gradient ops_cross_entropy_backward, ops_soft_cross_entropy_backward;
ops_cross_entropy_gradient_query ops_cross_entropy_backward_workspace_size,
    ops_soft_cross_entropy_backward_workspace_size;

/** The logits are divided by `temperature`, of which null means 1. A forward call may write each
 * row's `entropy`, and `saved` as above. The gradient takes neither, but may take `dentropy`. */
typedef struct ops_token_log_probs_options {
    const char* instance;
    const int* dim;
    const double* temperature;
    const ops_tensor* entropy;
    const ops_tensor* saved;
    const ops_tensor* dentropy;
    ops_reserved reserved;
} ops_token_log_probs_options;

/** `y` receives each row's log_softmax at its i32 or i64 `target`. */
ops_status ops_token_log_probs_forward(ops_handle handle, const ops_tensor* x,
                                       const ops_tensor* target, const ops_tensor* y,
                                       const ops_token_log_probs_options* options);
ops_status ops_token_log_probs_forward_workspace_size(ops_handle handle, const ops_tensor* x,
                                                      const ops_tensor* target, const ops_tensor* y,
                                                      const ops_token_log_probs_options* options,
                                                      size_t* bytes);

/** Its gradient, and that of the entropy. */
ops_status ops_token_log_probs_backward(ops_handle handle, const ops_tensor* x,
                                        const ops_tensor* target, const ops_tensor* saved,
                                        const ops_tensor* dy, const ops_tensor* dx,
                                        const ops_token_log_probs_options* options);
ops_status ops_token_log_probs_backward_workspace_size(ops_handle handle, const ops_tensor* x,
                                                       const ops_tensor* target,
                                                       const ops_tensor* saved,
                                                       const ops_tensor* dy, const ops_tensor* dx,
                                                       const ops_token_log_probs_options* options,
                                                       size_t* bytes);

/** A null `eps` means 1e-5. `weight` and, for a layer norm, `bias` are vectors along `dim`, of the
 * dtype of x. `saved` is as above, but that of an RMS norm has a last dim of 1. */
typedef struct ops_norm_options {
    const char* instance;
    const int* dim;
    const double* eps;
    const ops_tensor* weight;
    const ops_tensor* bias;
    const ops_tensor* saved;
    ops_reserved reserved;
} ops_norm_options;

/** `y` has the shape and the floating-point dtype of `x`. */
typedef ops_status ops_norm_function(ops_handle handle, const ops_tensor* x, const ops_tensor* y,
                                     const ops_norm_options* options);
typedef ops_status ops_norm_query(ops_handle handle, const ops_tensor* x, const ops_tensor* y,
                                  const ops_norm_options* options, size_t* bytes);
ops_norm_function ops_layer_norm_forward, ops_rms_norm_forward;
ops_norm_query ops_layer_norm_forward_workspace_size, ops_rms_norm_forward_workspace_size;

/** Writes `sum` = x + residual, and its RMS norm. */
ops_status ops_add_rms_norm_forward(ops_handle handle, const ops_tensor* x,
                                    const ops_tensor* residual, const ops_tensor* y,
                                    const ops_tensor* sum, const ops_norm_options* options);
ops_status ops_add_rms_norm_forward_workspace_size(ops_handle handle, const ops_tensor* x,
                                                   const ops_tensor* residual, const ops_tensor* y,
                                                   const ops_tensor* sum,
                                                   const ops_norm_options* options, size_t* bytes);

/** `dim` and `weight` are those of the forward call. `dweight` and `dbias` receive those gradients.
 * `dsum`, for an RMS norm, is added to dx. */
typedef struct ops_norm_gradient_options {
    const char* instance;
    const int* dim;
    const ops_tensor* weight;
    const ops_tensor* dsum;
    const ops_tensor* dweight;
    const ops_tensor* dbias;
    ops_reserved reserved;
} ops_norm_gradient_options;

/** For `add_rms_norm`, x is its sum, and dx is the gradient of both its inputs. */
typedef ops_status ops_norm_gradient(ops_handle handle, const ops_tensor* x,
                                     const ops_tensor* saved, const ops_tensor* dy,
                                     const ops_tensor* dx,
                                     const ops_norm_gradient_options* options);
typedef ops_status ops_norm_gradient_query(ops_handle handle, const ops_tensor* x,
                                           const ops_tensor* saved, const ops_tensor* dy,
                                           const ops_tensor* dx,
                                           const ops_norm_gradient_options* options, size_t* bytes);
ops_norm_gradient ops_layer_norm_backward, ops_rms_norm_backward;
ops_norm_gradient_query ops_layer_norm_backward_workspace_size,
    ops_rms_norm_backward_workspace_size;

/* ---- Segments ---- */

/** A negative id is padding, and its row is left out. One at or above the number of segments is an
 * OPS_INVALID_DATA, unless `drop_out_of_range` or `dropped` makes it padding too.
 *
 * `sorted` promises that the ids never fall, apart from padding; if they do, the call reports it or
 * gives the right result. `plan` is what `ops_plan_segments` wrote for as many ids and segments,
 * and the call then uses the ids that the plan was made from. Either saves the sort. `dropped` is
 * one i64 that receives the number of rows left out.
 *
 * With `offsets`, the tensor in the place of `ids` has an entry more than there are segments, and
 * segment s is the rows from entry s up to entry s + 1 of the first dim. The other rows are
 * padding. An entry that falls or lies outside the rows is an OPS_INVALID_DATA. `fill`, unless it
 * is null, is what a reduction gives for an empty segment. */
typedef struct ops_segment_options {
    const char* instance;
    int sorted;
    const ops_tensor* plan;
    const ops_tensor* dropped;
    int drop_out_of_range;
    const double* fill;
    int offsets;
    uint64_t reserved[5];
} ops_segment_options;

/** Reduces into `output[s]` every `data[i]` whose `ids[i]` is s. `ids` is i32 or i64, and its shape
 * is the start of that of `data`. `output` has the number of segments and then the rest. */
typedef ops_status ops_segment_function(ops_handle handle, const ops_tensor* data,
                                        const ops_tensor* ids, const ops_tensor* output,
                                        const ops_segment_options* options);
typedef ops_status ops_segment_query(ops_handle handle, const ops_tensor* data,
                                     const ops_tensor* ids, const ops_tensor* output,
                                     const ops_segment_options* options, size_t* bytes);

ops_segment_function ops_unsorted_segment_sum_forward, ops_unsorted_segment_mean_forward,
    ops_unsorted_segment_prod_forward, ops_unsorted_segment_max_forward,
    ops_unsorted_segment_min_forward, ops_unsorted_segment_logsumexp_forward;
ops_segment_query ops_unsorted_segment_sum_forward_workspace_size,
    ops_unsorted_segment_mean_forward_workspace_size,
    ops_unsorted_segment_prod_forward_workspace_size,
    ops_unsorted_segment_max_forward_workspace_size,
    ops_unsorted_segment_min_forward_workspace_size,
    ops_unsorted_segment_logsumexp_forward_workspace_size;

/** Sets `dx[i]` to `dy[ids[i]]`, or to 0 if that id is padding. It uses neither `sorted` nor
 * `plan`. It counts no `dropped`, but takes one to mean `drop_out_of_range`, as the forward call
 * does. */
typedef ops_status ops_segment_sum_gradient(ops_handle handle, const ops_tensor* dy,
                                            const ops_tensor* ids, const ops_tensor* dx,
                                            const ops_segment_options* options);
typedef ops_status ops_segment_sum_gradient_query(ops_handle handle, const ops_tensor* dy,
                                                  const ops_tensor* ids, const ops_tensor* dx,
                                                  const ops_segment_options* options,
                                                  size_t* bytes);
ops_segment_sum_gradient ops_unsorted_segment_sum_backward;
ops_segment_sum_gradient_query ops_unsorted_segment_sum_backward_workspace_size;

/** The same over the number of rows with that id. It takes the options as the forward call does. */
ops_segment_sum_gradient ops_unsorted_segment_mean_backward;
ops_segment_sum_gradient_query ops_unsorted_segment_mean_backward_workspace_size;

/** The other gradients of floats, which also take the options so. Padding gets 0. */
typedef ops_status ops_segment_gradient(ops_handle handle, const ops_tensor* data,
                                        const ops_tensor* dy, const ops_tensor* ids,
                                        const ops_tensor* dx, const ops_segment_options* options);
typedef ops_status ops_segment_gradient_query(ops_handle handle, const ops_tensor* data,
                                              const ops_tensor* dy, const ops_tensor* ids,
                                              const ops_tensor* dx,
                                              const ops_segment_options* options, size_t* bytes);
ops_segment_gradient ops_unsorted_segment_prod_backward, ops_unsorted_segment_max_backward,
    ops_unsorted_segment_min_backward, ops_unsorted_segment_logsumexp_backward;
ops_segment_gradient_query ops_unsorted_segment_prod_backward_workspace_size,
    ops_unsorted_segment_max_backward_workspace_size,
    ops_unsorted_segment_min_backward_workspace_size,
    ops_unsorted_segment_logsumexp_backward_workspace_size;

/** For each segment and column, `output` gets the i64 number of the row that has the first NaN, or
 * else the first extreme. Rows count through the ids in row-major order, and an empty segment gets
 * the number of rows. They take no `fill`. */
ops_segment_function ops_segment_argmax_forward, ops_segment_argmin_forward;
ops_segment_query ops_segment_argmax_forward_workspace_size,
    ops_segment_argmin_forward_workspace_size;

/** The variance is the sum of squared deviations over max(n - correction, 0), for the n rows of a
 * segment. A null `correction` means 1. The other members are as in `ops_segment_options`. */
typedef struct ops_segment_variance_options {
    const char* instance;
    const double* correction;
    int sorted;
    const ops_tensor* plan;
    const ops_tensor* dropped;
    int drop_out_of_range;
    const double* fill;
    int offsets;
    ops_reserved reserved;
} ops_segment_variance_options;

/** The variance or the standard deviation of each segment of floats. That of an empty one is 0. */
typedef ops_status ops_segment_variance_function(ops_handle handle, const ops_tensor* data,
                                                 const ops_tensor* ids, const ops_tensor* output,
                                                 const ops_segment_variance_options* options);
typedef ops_status ops_segment_variance_query(ops_handle handle, const ops_tensor* data,
                                              const ops_tensor* ids, const ops_tensor* output,
                                              const ops_segment_variance_options* options,
                                              size_t* bytes);
ops_segment_variance_function ops_segment_var_forward, ops_segment_std_forward;
ops_segment_variance_query ops_segment_var_forward_workspace_size,
    ops_segment_std_forward_workspace_size;

/** Their gradients, which ignore `fill`. Padding gets 0. */
typedef ops_status ops_segment_variance_gradient(ops_handle handle, const ops_tensor* data,
                                                 const ops_tensor* dy, const ops_tensor* ids,
                                                 const ops_tensor* dx,
                                                 const ops_segment_variance_options* options);
typedef ops_status ops_segment_variance_gradient_query(ops_handle handle, const ops_tensor* data,
                                                       const ops_tensor* dy, const ops_tensor* ids,
                                                       const ops_tensor* dx,
                                                       const ops_segment_variance_options* options,
                                                       size_t* bytes);
ops_segment_variance_gradient ops_segment_var_backward, ops_segment_std_backward;
ops_segment_variance_gradient_query ops_segment_var_backward_workspace_size,
    ops_segment_std_backward_workspace_size;

/** The softmax of each column over the rows that share an id. `output` has the shape and the
 * floating-point dtype of `data`. It is 0 where an id is padding and where `data` is -inf. */
ops_status ops_segment_softmax_forward(ops_handle handle, const ops_tensor* data,
                                       const ops_tensor* ids, int64_t segments,
                                       const ops_tensor* output,
                                       const ops_segment_options* options);
ops_status ops_segment_softmax_forward_workspace_size(ops_handle handle, const ops_tensor* data,
                                                      const ops_tensor* ids, int64_t segments,
                                                      const ops_tensor* output,
                                                      const ops_segment_options* options,
                                                      size_t* bytes);

/** Its gradient, from its result `y`: dx = y · (dy - the segment's sum of y · dy). */
ops_status ops_segment_softmax_backward(ops_handle handle, const ops_tensor* y,
                                        const ops_tensor* dy, const ops_tensor* ids,
                                        int64_t segments, const ops_tensor* dx,
                                        const ops_segment_options* options);
ops_status ops_segment_softmax_backward_workspace_size(ops_handle handle, const ops_tensor* y,
                                                       const ops_tensor* dy, const ops_tensor* ids,
                                                       int64_t segments, const ops_tensor* dx,
                                                       const ops_segment_options* options,
                                                       size_t* bytes);

/** `weight` has the dtype of x. Its shape is the number of edges and then none, some or all of the
 * dims of a row of x, from the first: [edges], or [edges, heads] for x of [nodes, heads, features].
 * Any more dims have length 1. Null means 1. `sorted`, `plan`, `offsets` and `fill` are as in
 * `ops_segment_options`, and speak of `ids`. `drop_out_of_range` speaks of both `ids` and
 * `sources`. The sum takes no `fill`. */
typedef struct ops_gather_options {
    const char* instance;
    const ops_tensor* weight;
    int sorted;
    const ops_tensor* plan;
    int drop_out_of_range;
    const double* fill;
    int offsets;
    uint64_t reserved[5];
} ops_gather_options;

/** Sums into `output[s]` the row weight[e] · x[sources[e]] of every edge e whose `ids[e]` is s.
 * `sources` and `ids` are i32 or i64 vectors of one length. An edge with padding at either end is
 * dropped. The gradient by x is this call on dy, with `sources` and `ids` exchanged. */
ops_status ops_gather_segment_sum_forward(ops_handle handle, const ops_tensor* x,
                                          const ops_tensor* sources, const ops_tensor* ids,
                                          const ops_tensor* output,
                                          const ops_gather_options* options);
ops_status ops_gather_segment_sum_forward_workspace_size(
    ops_handle handle, const ops_tensor* x, const ops_tensor* sources, const ops_tensor* ids,
    const ops_tensor* output, const ops_gather_options* options, size_t* bytes);

/** The gradient by the weight: `dweight[e]` is x[sources[e]] · dy[ids[e]], summed over the dims
 * that `dweight` lacks, or 0 for a dropped edge. Of the options it uses only `instance`,
 * `drop_out_of_range` and `offsets`. */
ops_status ops_gather_segment_sum_backward(ops_handle handle, const ops_tensor* x,
                                           const ops_tensor* dy, const ops_tensor* sources,
                                           const ops_tensor* ids, const ops_tensor* dweight,
                                           const ops_gather_options* options);
ops_status ops_gather_segment_sum_backward_workspace_size(
    ops_handle handle, const ops_tensor* x, const ops_tensor* dy, const ops_tensor* sources,
    const ops_tensor* ids, const ops_tensor* dweight, const ops_gather_options* options,
    size_t* bytes);

/** The mean, the largest or the smallest of those rows. A dropped edge does not count, and a
 * segment that is left with none gets `fill`, or else 0, -inf or +inf. */
typedef ops_status ops_gather_function(ops_handle handle, const ops_tensor* x,
                                       const ops_tensor* sources, const ops_tensor* ids,
                                       const ops_tensor* output, const ops_gather_options* options);
typedef ops_status ops_gather_query(ops_handle handle, const ops_tensor* x,
                                    const ops_tensor* sources, const ops_tensor* ids,
                                    const ops_tensor* output, const ops_gather_options* options,
                                    size_t* bytes);
ops_gather_function ops_gather_segment_mean_forward, ops_gather_segment_max_forward,
    ops_gather_segment_min_forward;
ops_gather_query ops_gather_segment_mean_forward_workspace_size,
    ops_gather_segment_max_forward_workspace_size, ops_gather_segment_min_forward_workspace_size;

/** Up to `offsets`, the members are those of the forward call. `source_plan` is what
 * `ops_plan_segments` wrote for the sources and the number of rows of x. `dweight` receives the
 * gradient by the `weight`, which it needs, and has its shape. Each tensor may be null. */
typedef struct ops_gather_gradient_options {
    const char* instance;
    const ops_tensor* weight;
    int sorted;
    const ops_tensor* plan;
    int drop_out_of_range;
    int offsets;
    const ops_tensor* source_plan;
    const ops_tensor* dweight;
    ops_reserved reserved;
} ops_gather_gradient_options;

/** Their gradients by x and by the weight. In each segment and column, dy is split evenly among all
 * the edges that are kept, or among those that tie for the extreme. */
typedef ops_status ops_gather_gradient(ops_handle handle, const ops_tensor* x, const ops_tensor* dy,
                                       const ops_tensor* sources, const ops_tensor* ids,
                                       const ops_tensor* dx,
                                       const ops_gather_gradient_options* options);
typedef ops_status ops_gather_gradient_query(ops_handle handle, const ops_tensor* x,
                                             const ops_tensor* dy, const ops_tensor* sources,
                                             const ops_tensor* ids, const ops_tensor* dx,
                                             const ops_gather_gradient_options* options,
                                             size_t* bytes);
ops_gather_gradient ops_gather_segment_mean_backward, ops_gather_segment_max_backward,
    ops_gather_segment_min_backward;
ops_gather_gradient_query ops_gather_segment_mean_backward_workspace_size,
    ops_gather_segment_max_backward_workspace_size, ops_gather_segment_min_backward_workspace_size;

/** The length of the dense i64 vector that holds a plan, or -1 if a count is not 0 to 2^37. */
int64_t ops_segment_plan_length(int64_t ids, int64_t segments);

/** Sorts the ids once, for any number of calls. A plan may differ between releases, so it is not
 * for storing. An id out of range is an error only in those calls. */
ops_status ops_plan_segments(ops_handle handle, const ops_tensor* ids, int64_t segments,
                             const ops_tensor* plan);
ops_status ops_plan_segments_workspace_size(ops_handle handle, const ops_tensor* ids,
                                            int64_t segments, const ops_tensor* plan,
                                            size_t* bytes);

/* ---- The multilabel soft margin loss ---- */

/** `weight` multiplies each term, and broadcasts to the shape of x. It has the dtype of y. */
typedef struct ops_loss_options {
    const char* instance;
    const ops_tensor* weight;
    ops_loss_reduction reduction;
    ops_reserved reserved;
} ops_loss_options;

/** The classes are the last dim. `y` is a scalar, or under `OPS_LOSS_NONE` has the other dims. It
 * has the dtype of `x` or of its accumulator, and `target` may have any. */
ops_status ops_multilabel_soft_margin_loss_forward(ops_handle handle, const ops_tensor* x,
                                                   const ops_tensor* target, const ops_tensor* y,
                                                   const ops_loss_options* options);
ops_status ops_multilabel_soft_margin_loss_forward_workspace_size(
    ops_handle handle, const ops_tensor* x, const ops_tensor* target, const ops_tensor* y,
    const ops_loss_options* options, size_t* bytes);

/** Its gradient by x. `dy` has the shape of y. */
ops_status ops_multilabel_soft_margin_loss_backward(ops_handle handle, const ops_tensor* x,
                                                    const ops_tensor* target, const ops_tensor* dy,
                                                    const ops_tensor* dx,
                                                    const ops_loss_options* options);
ops_status ops_multilabel_soft_margin_loss_backward_workspace_size(
    ops_handle handle, const ops_tensor* x, const ops_tensor* target, const ops_tensor* dy,
    const ops_tensor* dx, const ops_loss_options* options, size_t* bytes);

/* ---- The binary cross-entropy ---- */

/** `weight` multiplies each element's loss, and `pos_weight` its positive term. Both broadcast to
 * the shape of x, and have the dtype of y. */
typedef struct ops_binary_cross_entropy_options {
    const char* instance;
    const ops_tensor* weight;
    const ops_tensor* pos_weight;
    ops_loss_reduction reduction;
    ops_reserved reserved;
} ops_binary_cross_entropy_options;

/** `y` is a scalar, or under `OPS_LOSS_NONE` has the shape of `x`. It has the dtype of `x` or of
 * its accumulator, and `target` may have any. */
ops_status ops_binary_cross_entropy_with_logits_forward(
    ops_handle handle, const ops_tensor* x, const ops_tensor* target, const ops_tensor* y,
    const ops_binary_cross_entropy_options* options);
ops_status ops_binary_cross_entropy_with_logits_forward_workspace_size(
    ops_handle handle, const ops_tensor* x, const ops_tensor* target, const ops_tensor* y,
    const ops_binary_cross_entropy_options* options, size_t* bytes);

/** Its gradient by x. `dy` has the shape of y. */
ops_status ops_binary_cross_entropy_with_logits_backward(
    ops_handle handle, const ops_tensor* x, const ops_tensor* target, const ops_tensor* dy,
    const ops_tensor* dx, const ops_binary_cross_entropy_options* options);
ops_status ops_binary_cross_entropy_with_logits_backward_workspace_size(
    ops_handle handle, const ops_tensor* x, const ops_tensor* target, const ops_tensor* dy,
    const ops_tensor* dx, const ops_binary_cross_entropy_options* options, size_t* bytes);

/* ---- Diagonals ---- */

/** The diagonal `offset` above the main one, in the matrices with rows along `dim1` and columns
 * along `dim2`. If both dims are 0 they are 0 and 1 for `diagonal`, and -2 and -1 for `diag_embed`.
 * `diag` and `diagflat` take no dims. */
typedef struct ops_diagonal_options {
    const char* instance;
    int64_t offset;
    int dim1;
    int dim2;
    ops_reserved reserved;
} ops_diagonal_options;

/** Forward these read x and write y, with the shapes that PyTorch gives them. Backward they read
 * dy and write dx. */
typedef ops_status ops_diagonal_function(ops_handle handle, const ops_tensor* input,
                                         const ops_tensor* output,
                                         const ops_diagonal_options* options);
typedef ops_status ops_diagonal_query(ops_handle handle, const ops_tensor* input,
                                      const ops_tensor* output, const ops_diagonal_options* options,
                                      size_t* bytes);

ops_diagonal_function ops_diag_forward, ops_diag_backward;
ops_diagonal_function ops_diagonal_forward, ops_diagonal_backward;
ops_diagonal_function ops_diag_embed_forward, ops_diag_embed_backward;
ops_diagonal_function ops_diagflat_forward, ops_diagflat_backward;
ops_diagonal_query ops_diag_forward_workspace_size, ops_diag_backward_workspace_size;
ops_diagonal_query ops_diagonal_forward_workspace_size, ops_diagonal_backward_workspace_size;
ops_diagonal_query ops_diag_embed_forward_workspace_size, ops_diag_embed_backward_workspace_size;
ops_diagonal_query ops_diagflat_forward_workspace_size, ops_diagflat_backward_workspace_size;

#ifdef __GNUC__
#pragma GCC visibility pop
#endif

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*, performance-enum-size) */

#endif
