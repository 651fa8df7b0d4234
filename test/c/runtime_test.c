/* Handles, streams, workspaces, instances and errors across threads. */
#include <pthread.h>
#include <string.h>

#include "support.h"

static void test_each_listed_instance_runs_or_says_why_not(ops_handle handle) {
    const ops_tensor* x = TENSOR(OPS_F32, SHAPE(50, 4), 1);
    const char* const* names = NULL;
    int count = 0, ran = 0;
    EXPECT_OK(ops_list_instances("ops_cumsum_forward", OPS_F32, &names, &count));
    for (int i = 0; i < count; ++i) {
        const ops_tensor* y = OUTPUT(OPS_F32, SHAPE(50, 4));
        const ops_scan_options options = {.instance = names[i], .dim = 1};
        size_t bytes = 0;
        const ops_status taken = ops_cumsum_forward_workspace_size(handle, x, y, &options, &bytes);
        EXPECT(ops_cumsum_forward(handle, x, y, &options) == taken);
        if (taken == OPS_SUCCESS) {
            EXPECT(HOLDS(y, 1, 2, 3, 4) && strcmp(ops_last_instance(handle), names[i]) == 0);
            ++ran;
        } else {
            EXPECT(i > 0 && taken == OPS_UNSUPPORTED && HOLDS(y, UNTOUCHED));
        }
    }
    EXPECT(ran > 1);
}

static void test_workspace(ops_handle handle) {
    const ops_tensor* data = TENSOR(OPS_F32, SHAPE(5000), 1);
    const ops_tensor* ids = TENSOR(OPS_I32, SHAPE(5000), 1, 0, 1, 1);
    const ops_tensor* y = OUTPUT(OPS_F32, SHAPE(2));
    const ops_segment_options sorting = {.instance = "sorted"};
    ops_tensor shape_only = *data;
    shape_only.data = NULL;
    size_t bytes = 0;
    EXPECT_OK(ops_unsorted_segment_sum_forward_workspace_size(handle, &shape_only, ids, y, &sorting,
                                                              &bytes));
    void* workspace = OUTPUT(OPS_I8, SHAPE((int64_t)bytes))->data;

    EXPECT_OK(ops_set_workspace(handle, workspace, bytes - 1));
    EXPECT(ops_unsorted_segment_sum_forward(handle, data, ids, y, &sorting) ==
           OPS_INVALID_ARGUMENT);
    EXPECT(strstr(ops_last_error(), "workspace") != NULL && HOLDS(y, UNTOUCHED));
    EXPECT_OK(ops_set_workspace(handle, workspace, bytes));
    EXPECT_WRITES(ops_unsorted_segment_sum_forward(handle, data, ids, y, &sorting), y, 1250, 3750);
    EXPECT_OK(ops_set_workspace(handle, NULL, 0));
    EXPECT_WRITES(ops_unsorted_segment_mean_forward(handle, data, ids, y, &sorting), y, 1, 1);
}

static void test_atomics_need_consent(ops_handle handle) {
    const ops_tensor* x = TENSOR(OPS_F32, SHAPE(5000), 1);
    const ops_tensor* y = OUTPUT(OPS_F32, SCALAR);
    const ops_reduce_options atomic = {.instance = "atomic"};
    EXPECT_OK(ops_allow_nondeterministic(handle, 1));
    EXPECT_WRITES(ops_sum_forward(handle, x, y, &atomic), y, 5000);
    EXPECT_OK(ops_allow_nondeterministic(handle, 0));
    EXPECT(ops_sum_forward(handle, x, y, &atomic) == OPS_UNSUPPORTED);
}

static void test_batch_invariance(ops_handle handle) {
    const ops_tensor* x = TENSOR(OPS_F32, SHAPE(5000), 1);
    const ops_tensor* y = OUTPUT(OPS_F32, SCALAR);
    const ops_reduce_options strided = {.instance = "strided"};
    EXPECT_OK(ops_set_batch_invariant(handle, 1));
    EXPECT_WRITES(ops_sum_forward(handle, x, y, NULL), y, 5000);
    EXPECT(strcmp(ops_last_instance(handle), "invariant") == 0);
    EXPECT(ops_sum_forward(handle, x, y, &strided) == OPS_UNSUPPORTED);
    EXPECT_OK(ops_set_batch_invariant(handle, 0));
    EXPECT_OK(ops_sum_forward(handle, x, y, NULL));
    EXPECT(strcmp(ops_last_instance(handle), "invariant") != 0);
    EXPECT(ops_set_batch_invariant(NULL, 1) == OPS_INVALID_ARGUMENT);
}

static void* fail(void* had_no_error) {
    *(int*)had_no_error = ops_last_error()[0] == '\0';
    ops_create_stream(NULL);
    return NULL;
}

static void test_each_thread_has_its_own_error(void) {
    EXPECT(ops_create(NULL) == OPS_INVALID_ARGUMENT);
    pthread_t thread;
    int had_no_error = 0;
    EXPECT(pthread_create(&thread, NULL, fail, &had_no_error) == 0);
    EXPECT(pthread_join(thread, NULL) == 0);
    EXPECT(had_no_error && strcmp(ops_last_error(), "handle is null") == 0);
}

int main(void) {
    ops_handle handle = NULL;
    ops_stream stream = NULL;
    EXPECT_OK(ops_create(&handle));
    EXPECT_OK(ops_create_stream(&stream));
    EXPECT_OK(ops_set_stream(handle, stream));
    EXPECT(ops_last_instance(handle)[0] == '\0');

    test_each_listed_instance_runs_or_says_why_not(handle);
    test_workspace(handle);
    test_atomics_need_consent(handle);
    test_batch_invariance(handle);
    test_each_thread_has_its_own_error();

    EXPECT_OK(ops_synchronize(stream));
    EXPECT_OK(ops_destroy_stream(stream));
    ops_destroy(handle);
    EXPECT_OK(ops_destroy_stream(NULL));
    EXPECT_OK(ops_release(NULL));
    ops_destroy(NULL);
    return finish();
}
