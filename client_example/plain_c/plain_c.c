/* Adds up the rows that share an id. A C compiler is all that it needs, on any backend:
 *
 *     cc plain_c.c $(pkg-config --cflags --libs ops) -Wl,-rpath,$(pkg-config --variable=libdir ops)
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include <ops/ops.h>

static void check(ops_status status) {
    if (status == OPS_SUCCESS) return;
    fprintf(stderr, "%s\n", ops_last_error());
    exit(EXIT_FAILURE);
}

static void* upload(const void* values, size_t bytes) {
    void* memory = NULL;
    check(ops_allocate(&memory, bytes));
    check(ops_copy_memory(memory, values, bytes));
    return memory;
}

int main(void) {
    const float rows[4][2] = {{1, 10}, {2, 20}, {3, 30}, {4, 40}};
    const int32_t groups[4] = {1, 0, 1, 1};
    float totals[2][2] = {{0}};

    const ops_tensor data = {upload(rows, sizeof rows), OPS_F32, 2, (int64_t[]){4, 2}, NULL};
    const ops_tensor ids = {upload(groups, sizeof groups), OPS_I32, 1, (int64_t[]){4}, NULL};
    const ops_tensor sums = {upload(totals, sizeof totals), OPS_F32, 2, (int64_t[]){2, 2}, NULL};

    ops_handle handle = NULL;
    ops_stream stream = NULL;
    check(ops_create(&handle));
    check(ops_create_stream(&stream));
    check(ops_set_stream(handle, stream));

    check(ops_unsorted_segment_sum_forward(handle, &data, &ids, &sums, NULL));
    check(ops_copy_memory(totals, sums.data, sizeof totals));
    printf("ops %s on %s, instance %s\n", ops_version(), ops_backend(), ops_last_instance(handle));
    printf("%g %g, %g %g\n", totals[0][0], totals[0][1], totals[1][0], totals[1][1]);

    ops_destroy(handle);
    check(ops_destroy_stream(stream));
    check(ops_release(data.data));
    check(ops_release(ids.data));
    check(ops_release(sums.data));
    if (fflush(stdout) == 0) return 0;
    perror("cannot write the output");
    return EXIT_FAILURE;
}
