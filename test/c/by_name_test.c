/* The calls that take an operation by its name. */
#include <string.h>

#include "support.h"

#define TENSORS(...)                              \
    .tensors = (ops_named_tensor[]){__VA_ARGS__}, \
    .tensor_count = COUNT(ops_named_tensor, __VA_ARGS__)
#define OPTIONS(...) \
    .options = (ops_option[]){__VA_ARGS__}, .option_count = COUNT(ops_option, __VA_ARGS__)
#define RUN(name, ...) ops_run(NULL, &(ops_call){.operation = (name), __VA_ARGS__})

static const ops_tensor *x, *y, *row;

static void test_every_name_has_a_schema(void) {
    const char* const* names = NULL;
    int count = 0;
    EXPECT_OK(ops_operations(&names, &count));
    EXPECT(count > 0 && strcmp(names[0], "sum") == 0);
    for (int i = 0; i < count; ++i) {
        const char* json = "";
        EXPECT_OK(ops_schema(names[i], &json));
        EXPECT(strstr(json, names[i]) != NULL && strstr(json, "\"parameters\":[{") != NULL);
    }
}

static int refused(ops_status status, const char* cause) {
    return status == OPS_INVALID_ARGUMENT && strstr(ops_last_error(), cause) != NULL &&
           HOLDS(y, UNTOUCHED) && HOLDS(row, UNTOUCHED);
}

static void test_bad_calls(void) {
    const char* json = NULL;
    const ops_named_tensor in = {"x", x}, out = {"y", y};
    EXPECT(refused(ops_schema("cumsun", &json), "cumsun"));
    EXPECT(refused(ops_run(NULL, NULL), "call is null"));
    EXPECT(refused(RUN(NULL, TENSORS(in, out)), "operation is null"));
    EXPECT(refused(RUN("cumsum", TENSORS(in)), "cumsum needs y"));
    EXPECT(refused(RUN("cumsum", TENSORS(in, {"y", NULL})), "cumsum needs y"));
    EXPECT(refused(RUN("cumsum", TENSORS(in, out, in)), "x is given twice"));
    EXPECT(refused(RUN("cumsum", TENSORS(in, {"z", y})), "no tensor called 'z'"));
    EXPECT(refused(RUN("cumsum", TENSORS(in, {NULL, y})), "name of a tensor is null"));
    EXPECT(refused(RUN("cumsum", .tensor_count = 2), "tensors is null"));
    EXPECT(refused(RUN("cumsum", .tensor_count = -1), "count of tensors is -1"));
    EXPECT(refused(RUN("cumsum", TENSORS(in, out), .reserved = {0, 1}), "reserved"));
    EXPECT(
        refused(RUN("cumsum", TENSORS(in, out), OPTIONS({.name = "x"})), "no option called 'x'"));
    EXPECT(refused(RUN("cumsum", TENSORS(in, out), OPTIONS({.name = "dim", .real = 1})),
                   "dim belongs in integer"));
    EXPECT(refused(RUN("cumsum", TENSORS(in, out), OPTIONS({.name = "dim", .integer = 1LL << 32})),
                   "dim"));
    EXPECT(refused(RUN("sum", TENSORS(in, {"y", row}), OPTIONS({.name = "dims", .count = 1})),
                   "list is null"));
}

static void test_results(void) {
    const ops_option last = {.name = "dims", .list = (int64_t[]){-1}, .count = 1};
    EXPECT_WRITES(RUN("cumsum", TENSORS({"y", y}, {"x", x}, {"initial", NULL})), y, 1, 2, 3, 5, 7,
                  9);
    EXPECT_WRITES(RUN("cumsum", TENSORS({"x", x}, {"y", y}),
                      OPTIONS({.name = "reverse", .integer = 1}, {.name = "dim", .integer = -1})),
                  y, 6, 5, 3, 15, 11, 6);
    EXPECT_WRITES(
        RUN("sum", TENSORS({"x", x}, {"y", row}), OPTIONS(last, {.name = "alpha", .real = 2})), row,
        12, 30);
}

static void test_workspace_is_that_of_the_named_function(void) {
    const ops_tensor line = {NULL, OPS_F32, 1, (int64_t[]){1 << 24}, NULL};
    const ops_call call = {.operation = "cumsum", TENSORS({"x", &line}, {"y", &line})};
    size_t by_name = 0, named = 0;
    EXPECT_OK(ops_workspace_size(NULL, &call, &by_name));
    EXPECT_OK(ops_cumsum_forward_workspace_size(NULL, &line, &line, NULL, &named));
    EXPECT(by_name == named && named > 0);
}

int main(void) {
    x = TENSOR(OPS_F32, SHAPE(2, 3), 1, 2, 3, 4, 5, 6);
    y = OUTPUT(OPS_F32, SHAPE(2, 3));
    row = OUTPUT(OPS_F32, SHAPE(2));
    test_every_name_has_a_schema();
    test_bad_calls();
    test_results();
    test_workspace_is_that_of_the_named_function();
    return finish();
}
