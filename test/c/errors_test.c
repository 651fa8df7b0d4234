/* A bad argument gives a status and a message that names the cause, and nothing is written. */
#include <string.h>

#include "support.h"

static const ops_tensor *x, *y, *row, *at;

static int refused(ops_status status, ops_status expected, const char* cause) {
    return status == expected && strstr(ops_last_error(), cause) != NULL && HOLDS(x, 1) &&
           HOLDS(y, UNTOUCHED) && HOLDS(row, UNTOUCHED) && HOLDS(at, UNTOUCHED);
}

#define EXPECT_INVALID(call, cause) EXPECT(refused(call, OPS_INVALID_ARGUMENT, cause))
#define EXPECT_UNSUPPORTED(call, cause) EXPECT(refused(call, OPS_UNSUPPORTED, cause))

static ops_status scan_of(ops_tensor input) { return ops_cumsum_forward(NULL, &input, y, NULL); }
static ops_status scan_to(ops_tensor output) { return ops_cumsum_forward(NULL, x, &output, NULL); }

static void test_tensors(void) {
    const int64_t* const lengths = x->lengths;
    EXPECT_INVALID(ops_cumsum_forward(NULL, NULL, y, NULL), "x is null");
    EXPECT_INVALID(ops_cumsum_forward(NULL, x, NULL, NULL), "y is null");
    EXPECT_INVALID(scan_of((ops_tensor){NULL, OPS_F32, 2, lengths, NULL}), "null");
    EXPECT_INVALID(scan_of((ops_tensor){(char*)x->data + 1, OPS_F32, 2, lengths, NULL}), "align");
    EXPECT_INVALID(scan_of((ops_tensor){x->data, 99, 2, lengths, NULL}), "dtype of x is 99");
    EXPECT_INVALID(scan_of((ops_tensor){x->data, OPS_F32, -1, lengths, NULL}), "rank -1");
    EXPECT_INVALID(scan_of((ops_tensor){x->data, OPS_F32, 9, lengths, NULL}), "rank 9");
    EXPECT_INVALID(scan_of((ops_tensor){x->data, OPS_F32, 2, NULL, NULL}), "null lengths");
    EXPECT_INVALID(scan_of((ops_tensor){x->data, OPS_F32, 1, (int64_t[]){-6}, NULL}), "negative");
    EXPECT_INVALID(scan_of((ops_tensor){x->data, OPS_F32, 3, (int64_t[]){9, INT64_MAX, 9}, NULL}),
                   "overflows");
    EXPECT_INVALID(scan_of((ops_tensor){x->data, OPS_F32, 2, lengths, (int64_t[]){INT64_MIN, 1}}),
                   "overflow");
    EXPECT_UNSUPPORTED(scan_of((ops_tensor){x->data, OPS_I8, 2, lengths, NULL}), "dtype i8");
    EXPECT_INVALID(scan_to((ops_tensor){y->data, OPS_I32, 2, lengths, NULL}), "y has dtype i32");
    EXPECT_INVALID(scan_to(*row), "y has shape [2]");
    EXPECT_INVALID(scan_to((ops_tensor){y->data, OPS_F32, 2, lengths, (int64_t[]){0, 1}}),
                   "overlaps itself");
    EXPECT_INVALID(scan_to((ops_tensor){x->data, OPS_F32, 2, lengths, (int64_t[]){1, 2}}),
                   "overlaps");
}

static ops_status scan_with(ops_scan_options options) {
    return ops_cumsum_forward(NULL, x, y, &options);
}

static ops_status sum_with(ops_reduce_options options) {
    return ops_sum_forward(NULL, x, row, &options);
}

static ops_status loss_with(ops_loss_options options) {
    return ops_multilabel_soft_margin_loss_forward(NULL, x, x, row, &options);
}

static void test_options(void) {
    EXPECT_INVALID(scan_with((ops_scan_options){.dim = 2}), "dim 2 is out of range");
    EXPECT_INVALID(scan_with((ops_scan_options){.instance = "fast"}), "'fast'");
    EXPECT_INVALID(scan_with((ops_scan_options){.reserved = {[1] = 1}}), "reserved");
    EXPECT_INVALID(ops_cummax_forward(NULL, x, y, NULL, NULL), "indices is null");
    EXPECT_INVALID(ops_logcumsumexp_backward(NULL, x, row, y, NULL), "dy has shape [2]");

    EXPECT_INVALID(sum_with((ops_reduce_options){.dim_count = 9}), "dim_count is 9");
    EXPECT_INVALID(sum_with((ops_reduce_options){.dim_count = 2, .dims = {1, -1}}), "twice");
    EXPECT_UNSUPPORTED(sum_with((ops_reduce_options){"atomic", .dim_count = 1, .dims = {1}}),
                       "nondeterministic");
    EXPECT_INVALID(ops_argmax_forward(NULL, x, row, NULL), "indices has dtype f32");

    EXPECT_INVALID(loss_with((ops_loss_options){.reduction = 3}), "reduction is 3");
    EXPECT_INVALID(loss_with((ops_loss_options){.reduction = OPS_LOSS_SUM}), "y has shape [2]");
    EXPECT_INVALID(loss_with((ops_loss_options){.weight = TENSOR(OPS_F32, SHAPE(5), 1),
                                                .reduction = OPS_LOSS_NONE}),
                   "weight has shape [5]");

    EXPECT_INVALID(
        ops_diagonal_forward(NULL, x, row, &(ops_diagonal_options){.dim1 = 1, .dim2 = -1}), "dim");
    EXPECT_INVALID(ops_diagflat_forward(NULL, x, y, &(ops_diagonal_options){.offset = INT64_MIN}),
                   "overflows");
}

static void test_segments(void) {
    const ops_tensor* ids = TENSOR(OPS_I32, SHAPE(2), 0);
    EXPECT_INVALID(ops_unsorted_segment_sum_forward(NULL, x, x, row, NULL), "ids has dtype f32");
    EXPECT_INVALID(ops_unsorted_segment_sum_forward(NULL, x, ids, row, NULL), "output has shape");
    EXPECT_INVALID(
        ops_unsorted_segment_sum_forward(NULL, x, ids, y, &(ops_segment_options){.plan = at}),
        "plan");
    EXPECT_INVALID(ops_unsorted_segment_sum_backward(NULL, x, NULL, y, NULL), "ids is null");
    EXPECT_INVALID(ops_plan_segments(NULL, ids, -1, at), "-1");
    EXPECT_INVALID(ops_plan_segments(NULL, ids, INT64_MAX, at), "segments");
    EXPECT(ops_segment_plan_length(-1, 2) == -1 && ops_segment_plan_length(2, INT64_MAX) == -1);
}

/* On a GPU a kernel finds it after the call has returned. */
static int found(ops_status status, const char* cause) {
    if (status == OPS_SUCCESS) status = ops_synchronize(NULL);
    return status == OPS_INVALID_DATA && strstr(ops_last_error(), cause) != NULL &&
           ops_synchronize(NULL) == OPS_SUCCESS;
}

static void test_ids(void) {
    const ops_tensor* ids = TENSOR(OPS_I32, SHAPE(2), 1, 2);
    const ops_tensor* sums = OUTPUT(OPS_F32, SHAPE(2, 3));
    const ops_segment_options dropping = {.drop_out_of_range = 1};
    EXPECT(found(ops_unsorted_segment_sum_forward(NULL, x, ids, sums, NULL), "the id 2"));
    EXPECT(found(ops_unsorted_segment_sum_backward(NULL, x, ids, sums, NULL), "the id 2"));
    EXPECT_WRITES(ops_unsorted_segment_sum_forward(NULL, x, ids, sums, &dropping), sums, 0, 0, 0, 1,
                  1, 1);
    EXPECT_OK(ops_unsorted_segment_sum_backward(NULL, x, ids, sums, &dropping));
    EXPECT_OK(ops_synchronize(NULL));
}

static void test_helpers(void) {
    const char* const* names = NULL;
    int count = -1;
    void* memory = NULL;
    size_t bytes = 5;
    EXPECT_INVALID(ops_list_instances("ops_cumfoo_forward", OPS_F32, &names, &count), "cumfoo");
    EXPECT_INVALID(ops_list_instances(NULL, OPS_F32, &names, &count), "function is null");
    EXPECT_INVALID(ops_list_instances("ops_sum_forward", OPS_F32, &names, NULL), "count is null");
    EXPECT_UNSUPPORTED(ops_list_instances("ops_mean_forward", OPS_I32, &names, &count),
                       "dtype i32");
    EXPECT_INVALID(ops_cumsum_forward_workspace_size(NULL, x, y, NULL, NULL), "bytes is null");
    EXPECT_INVALID(ops_cumsum_forward_workspace_size(NULL, x, row, NULL, &bytes), "y has shape");
    EXPECT_INVALID(ops_allocate(&memory, SIZE_MAX), "overflows");
    EXPECT(names == NULL && count == -1 && memory == NULL && bytes == 5);

    EXPECT_INVALID(ops_allocate(NULL, 4), "pointer is null");
    EXPECT_INVALID(ops_copy_memory(y->data, NULL, 4), "from is null");
    EXPECT_INVALID(ops_create(NULL), "handle is null");
    EXPECT_INVALID(ops_create_stream(NULL), "stream is null");
    EXPECT_INVALID(ops_set_stream(NULL, NULL), "handle is null");
    EXPECT_INVALID(ops_set_workspace(NULL, NULL, 0), "handle is null");
    EXPECT_INVALID(ops_allow_nondeterministic(NULL, 1), "handle is null");
}

int main(void) {
    x = TENSOR(OPS_F32, SHAPE(2, 3), 1);
    y = OUTPUT(OPS_F32, SHAPE(2, 3));
    row = OUTPUT(OPS_F32, SHAPE(2));
    at = OUTPUT(OPS_I64, SHAPE(2));
    test_tensors();
    test_options();
    test_segments();
    test_ids();
    test_helpers();
    return finish();
}
