/* Prints, as JSON, the microseconds for which a small call of the C API holds the calling thread.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "ops/ops.h"

/* A batch is too short to fill the stream's queue, so no call waits for the device. */
enum { rows = 64, columns = 256, calls_in_batch = 200, batches = 31 };

static ops_handle handle;
static ops_tensor matrix, other_matrix, vector, ids;

static void check(ops_status status) {
    if (status == OPS_SUCCESS) return;
    fprintf(stderr, "ops_host_cost: %s\n", ops_last_error());
    exit(EXIT_FAILURE);
}

/* Makes the call, or only its workspace query if there is somewhere to put the answer. */
typedef ops_status call(size_t* bytes);

#define CALL(function, ...)                                                \
    (bytes != NULL ? function##_workspace_size(handle, __VA_ARGS__, bytes) \
                   : function(handle, __VA_ARGS__))

static ops_status sum(size_t* bytes) {
    const ops_reduce_options options = {.dim_count = 1, .dims = {1}};
    return CALL(ops_sum_forward, &matrix, &vector, &options);
}

static ops_status logcumsumexp(size_t* bytes) {
    const ops_scan_options options = {.dim = 1};
    return CALL(ops_logcumsumexp_forward, &matrix, &other_matrix, &options);
}

static ops_status segment_sum(size_t* bytes) {
    return CALL(ops_unsorted_segment_sum_forward, &matrix, &ids, &other_matrix, NULL);
}

static ops_status loss(size_t* bytes) {
    const ops_loss_options options = {.reduction = OPS_LOSS_NONE};
    return CALL(ops_multilabel_soft_margin_loss_forward, &matrix, &other_matrix, &vector, &options);
}

static ops_status diag(size_t* bytes) { return CALL(ops_diag_forward, &matrix, &vector, NULL); }

static double microseconds(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)(now.tv_sec % 1000000) * 1e6 + (double)now.tv_nsec / 1e3;
}

static int compare(const void* a, const void* b) {
    return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static double median_cost(call* make, size_t* bytes) {
    double costs[batches];
    for (int batch = 0; batch < batches; ++batch) {
        const double start = microseconds();
        for (int i = 0; i < calls_in_batch; ++i) check(make(bytes));
        costs[batch] = (microseconds() - start) / (double)calls_in_batch;
        check(ops_synchronize(NULL));
    }
    qsort(costs, batches, sizeof costs[0], compare);
    return costs[batches / 2];
}

static ops_tensor zeros(ops_dtype dtype, int rank) {
    static const int64_t lengths[] = {rows, columns};
    static const float contents[rows * columns];
    ops_tensor tensor = {NULL, dtype, rank, lengths, NULL};
    check(ops_allocate(&tensor.data, sizeof contents));
    check(ops_copy_memory(tensor.data, contents, sizeof contents));
    return tensor;
}

int main(void) {
    static const struct {
        const char* name;
        call* make;
    } calls[] = {{"sum", sum},
                 {"logcumsumexp", logcumsumexp},
                 {"unsorted_segment_sum", segment_sum},
                 {"multilabel_soft_margin_loss", loss},
                 {"diag", diag}};
    check(ops_create(&handle));
    matrix = zeros(OPS_F32, 2);
    other_matrix = zeros(OPS_F32, 2);
    vector = zeros(OPS_F32, 1);
    ids = zeros(OPS_I32, 1);
    for (size_t i = 0; i < sizeof calls / sizeof calls[0]; ++i) {
        size_t bytes = 0;
        const double query = median_cost(calls[i].make, &bytes);
        printf("%s\"%s\": {\"c_query\": %.2f, \"c_call\": %.2f}", i == 0 ? "{" : ",\n ",
               calls[i].name, query, median_cost(calls[i].make, NULL));
    }
    puts("}");
    if (fflush(stdout) == 0) return 0;
    perror("ops_host_cost: cannot write the standard output");
    return EXIT_FAILURE;
}
