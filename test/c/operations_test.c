/* Every operation and option of the C API, on values that can be checked by hand. */
#include <math.h>

#include "support.h"

static void test_reductions(void) {
    const ops_tensor* x = TENSOR(OPS_F32, SHAPE(2, 2), 3, -4, 0, 2);
    const ops_tensor* y = OUTPUT(OPS_F32, SHAPE(2));
    const ops_tensor* at = OUTPUT(OPS_I64, SHAPE(2));
    const ops_reduce_options rows = {.dim_count = 1, .dims = {-1}};
    EXPECT_WRITES(ops_sum_forward(NULL, x, y, &rows), y, -1, 2);
    EXPECT_WRITES(ops_prod_forward(NULL, x, y, &rows), y, -12, 0);
    EXPECT_WRITES(ops_mean_forward(NULL, x, y, &rows), y, -0.5, 1);
    EXPECT_WRITES(ops_amax_forward(NULL, x, y, &rows), y, 3, 2);
    EXPECT_WRITES(ops_amin_forward(NULL, x, y, &rows), y, -4, 0);
    EXPECT_WRITES(ops_abs_max_forward(NULL, x, y, &rows), y, 4, 2);
    EXPECT_WRITES(ops_norm1_forward(NULL, x, y, &rows), y, 7, 2);
    EXPECT_WRITES(ops_norm2_forward(NULL, x, y, &rows), y, 5, 2);
    EXPECT_WRITES(ops_logsumexp_forward(NULL, x, y, &rows), y, log(exp(3) + exp(-4)),
                  log1p(exp(2)));
    EXPECT_WRITES(ops_argmax_forward(NULL, x, at, &rows), at, 0, 1);
    EXPECT_WRITES(ops_argmin_forward(NULL, x, at, &rows), at, 1, 0);
    EXPECT_WRITES(ops_max_with_index_forward(NULL, x, y, at, &rows), y, 3, 2);
    EXPECT(HOLDS(at, 0, 1));
    EXPECT_WRITES(ops_min_with_index_forward(NULL, x, y, at, &rows), y, -4, 0);
    EXPECT(HOLDS(at, 1, 0));

    const ops_tensor* total = OUTPUT(OPS_F32, SCALAR);
    const ops_reduce_options blend = {.alpha = &(double){2}, .beta = 10};
    const ops_reduce_options nothing = {.dim_count = 2, .dims = {1, 0}, .alpha = &(double){0}};
    EXPECT_WRITES(ops_sum_forward(NULL, x, total, NULL), total, 1);
    EXPECT_WRITES(ops_sum_forward(NULL, x, total, &blend), total, 12);
    EXPECT_WRITES(ops_sum_forward(NULL, x, total, &nothing), total, 0);
}

static void test_dtypes(void) {
    static const ops_dtype pairs[][2] = {
        {OPS_F32, OPS_F64}, {OPS_BF16, OPS_BF16}, {OPS_BF16, OPS_F32}, {OPS_F64, OPS_F64},
        {OPS_I8, OPS_I32},  {OPS_I8, OPS_I64},    {OPS_I32, OPS_I64},  {OPS_I64, OPS_I64}};
    for (size_t i = 0; i < sizeof pairs / sizeof pairs[0]; ++i) {
        if (!is_built(pairs[i][0])) continue;
        const ops_tensor* total = OUTPUT(pairs[i][1], SCALAR);
        EXPECT_WRITES(ops_sum_forward(NULL, TENSOR(pairs[i][0], SHAPE(600), 2), total, NULL), total,
                      1200);
    }
}

static void test_strides(void) {
    const ops_tensor* x = TENSOR(OPS_F32, SHAPE(3), 1, 2, 3);
    const ops_tensor mirrored = {(float*)x->data + 2, OPS_F32, 2, (int64_t[]){2, 3},
                                 (int64_t[]){0, -1}};
    const ops_tensor* y = OUTPUT(OPS_F32, SHAPE(2, 3));
    EXPECT_WRITES(ops_cumsum_forward(NULL, &mirrored, y, &(ops_scan_options){.dim = 1}), y, 3, 5,
                  6);

    const ops_tensor empty = {NULL, OPS_F32, 2, (int64_t[]){0, 3}, NULL};
    EXPECT_OK(ops_cumsum_forward(NULL, &empty, &empty, NULL));
    EXPECT_WRITES(ops_sum_forward(NULL, &empty, x, &(ops_reduce_options){.dim_count = 1}), x, 0);
}

static void test_scans(void) {
    const ops_tensor* x = TENSOR(OPS_F32, SHAPE(3), 2, 1, 3);
    const ops_tensor* y = OUTPUT(OPS_F32, SHAPE(3));
    const ops_tensor* at = OUTPUT(OPS_I64, SHAPE(3));
    EXPECT_WRITES(ops_cumsum_forward(NULL, x, y, NULL), y, 2, 3, 6);
    EXPECT_WRITES(ops_cumsum_forward(NULL, x, y, &(ops_scan_options){.exclusive = 1}), y, 0, 2, 3);
    EXPECT_WRITES(ops_cumprod_forward(NULL, x, y, &(ops_scan_options){.reverse = 1}), y, 6, 3, 3);
    EXPECT_WRITES(ops_cummax_forward(NULL, x, y, at, NULL), y, 2, 2, 3);
    EXPECT(HOLDS(at, 0, 0, 2));
    EXPECT_WRITES(ops_cummin_forward(NULL, x, y, at, NULL), y, 2, 1, 1);
    EXPECT(HOLDS(at, 0, 1, 1));

    const ops_tensor* logs = TENSOR(OPS_F32, SHAPE(3), -INFINITY, 0, 0);
    EXPECT_WRITES(ops_logcumsumexp_backward(NULL, logs, x, y, NULL), y, 0, 2.5, 1.5);
    EXPECT_WRITES(ops_logcumsumexp_forward(NULL, logs, logs, NULL), logs, -INFINITY, 0, log(2));

    const ops_tensor* line = TENSOR(OPS_F32, SHAPE(300), 5, -INFINITY);
    const ops_tensor* zeros = TENSOR(OPS_F32, SHAPE(300), 0);
    const ops_tensor* out = OUTPUT(OPS_F32, SHAPE(300));
    const ops_scan_options saving = {.saved = OUTPUT(OPS_F32, SHAPE(ops_scan_saved_length(300)))};
    EXPECT_WRITES(ops_logcumsumexp_forward(NULL, line, out, &saving), saving.saved, 5, 63, 5, 127);
    EXPECT_WRITES(ops_logcumsumexp_backward(NULL, line, zeros, out, &saving), out, 0);
}

static void test_segments(void) {
    const ops_tensor* data = TENSOR(OPS_F32, SHAPE(4), 9, 2, 3, 4);
    const ops_tensor* ids = TENSOR(OPS_I64, SHAPE(4), -1, 0, 0, 1);
    const ops_tensor* y = OUTPUT(OPS_F32, SHAPE(3));
    EXPECT_WRITES(ops_unsorted_segment_mean_forward(NULL, data, ids, y, NULL), y, 2.5, 4, 0);
    EXPECT_WRITES(ops_unsorted_segment_prod_forward(NULL, data, ids, y, NULL), y, 6, 4, 1);
    EXPECT_WRITES(ops_unsorted_segment_max_forward(NULL, data, ids, y, NULL), y, 3, 4, -INFINITY);
    EXPECT_WRITES(ops_unsorted_segment_min_forward(NULL, data, ids, y, NULL), y, 2, 4, INFINITY);
    EXPECT_WRITES(ops_unsorted_segment_logsumexp_forward(NULL, data, ids, y, NULL), y,
                  log(exp(2) + exp(3)), 4, -INFINITY);

    const ops_tensor* dropped = OUTPUT(OPS_I64, SCALAR);
    const ops_segment_options counting = {.sorted = 1, .dropped = dropped};
    EXPECT_WRITES(ops_unsorted_segment_sum_forward(NULL, data, ids, y, &counting), y, 5, 4, 0);
    EXPECT(HOLDS(dropped, 1));

    const ops_tensor* shuffled = TENSOR(OPS_I32, SHAPE(4), 2, 0, 2, 1);
    const ops_tensor* plan = OUTPUT(OPS_I64, SHAPE(ops_segment_plan_length(4, 3)));
    const ops_segment_options planned = {.instance = "sorted", .plan = plan};
    EXPECT_OK(ops_plan_segments(NULL, shuffled, 3, plan));
    EXPECT_WRITES(ops_unsorted_segment_sum_forward(NULL, data, shuffled, y, &planned), y, 2, 4, 12);
    EXPECT_WRITES(ops_unsorted_segment_sum_backward(NULL, y, ids, data, NULL), data, 0, 2, 2, 4);
}

static void test_states(void) {
    const ops_tensor* a = TENSOR(OPS_F32, SHAPE(2), 2, -1);
    const ops_tensor* b = TENSOR(OPS_F32, SHAPE(2), 1, 2);
    const ops_tensor* h = OUTPUT(OPS_F32, SHAPE(2));
    const ops_tensor* initial = TENSOR(OPS_F32, SCALAR, 10);
    const ops_tensor* state = OUTPUT(OPS_F64, SCALAR);
    const ops_scan_options carried = {.initial = initial, .final = state};
    EXPECT_WRITES(ops_cumsum_forward(NULL, b, h, &carried), h, 11, 13);
    EXPECT(HOLDS(state, 13));
    EXPECT_WRITES(ops_linear_recurrence_forward(NULL, a, b, h, NULL), h, 1, 1);
    EXPECT_WRITES(ops_linear_recurrence_forward(NULL, a, b, h, &carried), h, 21, -19);
    EXPECT(HOLDS(state, -19));

    const ops_tensor* da = OUTPUT(OPS_F32, SHAPE(2));
    const ops_tensor* db = OUTPUT(OPS_F32, SHAPE(2));
    const ops_recurrence_gradient_options ends = {
        .initial = initial, .d_final = initial, .d_initial = state};
    EXPECT_WRITES(ops_linear_recurrence_backward(NULL, a, h, b, da, db, &ends), db, -11, 12);
    EXPECT(HOLDS(da, -110, 252) && HOLDS(state, -22));
}

static void test_graphs(void) {
    const ops_tensor* ids = TENSOR(OPS_I32, SHAPE(3), 1, 0, 1);
    const ops_tensor* scores = TENSOR(OPS_F32, SHAPE(3), 0, 9, log(3));
    const ops_tensor* weight = OUTPUT(OPS_F32, SHAPE(3));
    const ops_tensor* slope = OUTPUT(OPS_F32, SHAPE(3));
    EXPECT_WRITES(ops_segment_softmax_forward(NULL, scores, ids, 2, weight, NULL), weight, 0.25, 1,
                  0.75);
    EXPECT_WRITES(ops_segment_softmax_backward(NULL, weight, TENSOR(OPS_F32, SHAPE(3), 16, 5, 0),
                                               ids, 2, slope, NULL),
                  slope, 3, 0, -3);

    const ops_tensor* x = TENSOR(OPS_F32, SHAPE(2), 4, 8);
    const ops_tensor* sources = TENSOR(OPS_I64, SHAPE(3), 0, 1, 1);
    const ops_tensor* y = OUTPUT(OPS_F32, SHAPE(2));
    const ops_gather_options weighted = {.weight = weight};
    EXPECT_WRITES(ops_gather_segment_sum_forward(NULL, x, sources, ids, y, &weighted), y, 8, 7);
    EXPECT_WRITES(ops_gather_segment_sum_forward(NULL, x, sources, ids, y, NULL), y, 8, 12);
    EXPECT_WRITES(ops_gather_segment_sum_backward(NULL, x, y, sources, ids, slope, NULL), slope, 48,
                  64, 96);
}

static void test_loss(void) {
    const ops_tensor* x = TENSOR(OPS_F32, SHAPE(2, 2), 0);
    const ops_tensor* target = TENSOR(OPS_F32, SHAPE(2, 2), 1, 0);
    const ops_tensor* y = OUTPUT(OPS_F32, SCALAR);
    const ops_loss_options summed = {.reduction = OPS_LOSS_SUM};
    EXPECT_WRITES(ops_multilabel_soft_margin_loss_forward(NULL, x, target, y, NULL), y, log(2));
    EXPECT_WRITES(ops_multilabel_soft_margin_loss_forward(NULL, x, target, y, &summed), y, log(4));

    const ops_loss_options by_row = {.weight = TENSOR(OPS_F32, SHAPE(2), 4, 8),
                                     .reduction = OPS_LOSS_NONE};
    const ops_tensor* rows = OUTPUT(OPS_F32, SHAPE(2));
    const ops_tensor* dy = TENSOR(OPS_F32, SHAPE(2), 1, 10);
    const ops_tensor* dx = OUTPUT(OPS_F32, SHAPE(2, 2));
    EXPECT_WRITES(ops_multilabel_soft_margin_loss_forward(NULL, x, target, rows, &by_row), rows,
                  6 * log(2));
    EXPECT_WRITES(ops_multilabel_soft_margin_loss_backward(NULL, x, target, dy, dx, &by_row), dx,
                  -1, 2, -10, 20);
}

static void test_diagonals(void) {
    const ops_tensor* matrix = TENSOR(OPS_F32, SHAPE(2, 2), 1, 2, 3, 4);
    const ops_tensor* five = TENSOR(OPS_F32, SHAPE(1), 5);
    const ops_tensor* taken = OUTPUT(OPS_F32, SHAPE(1));
    const ops_tensor* built = OUTPUT(OPS_F32, SHAPE(2, 2));
    const ops_diagonal_options above = {.offset = 1};
    const ops_diagonal_options swapped = {.offset = 1, .dim1 = 1, .dim2 = 0};
    EXPECT_WRITES(ops_diag_forward(NULL, matrix, taken, &above), taken, 2);
    EXPECT_WRITES(ops_diagonal_forward(NULL, matrix, taken, &swapped), taken, 3);
    EXPECT_WRITES(ops_diagflat_backward(NULL, matrix, taken, &above), taken, 2);
    EXPECT_WRITES(ops_diag_embed_backward(NULL, matrix, taken, &swapped), taken, 3);
    EXPECT_WRITES(ops_diag_backward(NULL, five, built, &above), built, 0, 5, 0, 0);
    EXPECT_WRITES(ops_diagonal_backward(NULL, five, built, &swapped), built, 0, 0, 5, 0);
    EXPECT_WRITES(ops_diagflat_forward(NULL, five, built, &above), built, 0, 5, 0, 0);

    const ops_tensor* batch = OUTPUT(OPS_F32, SHAPE(2, 2, 2));
    EXPECT_WRITES(ops_diag_embed_forward(NULL, matrix, batch, NULL), batch, 1, 0, 0, 2, 3, 0, 0, 4);
}

int main(void) {
    test_reductions();
    test_dtypes();
    test_strides();
    test_scans();
    test_segments();
    test_states();
    test_graphs();
    test_loss();
    test_diagonals();
    return finish();
}
