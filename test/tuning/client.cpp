// Makes each of the calls twice, and prints the instance that ran. With an argument, it admits
// nondeterministic instances.
#include <cstdio>
#include <exception>
#include <stdexcept>

#include "test/tuning/calls.hpp"

int main(int argc, char** /*argv*/) {
    ops_handle handle = nullptr;
    const auto check = [](ops_status status) {
        if (status != OPS_SUCCESS) throw std::runtime_error(ops_last_error());
    };
    int code = 0;
    try {
        check(ops_create(&handle));
        check(ops_allow_nondeterministic(handle, argc - 1));
        for (const ops::test::CCall& call : ops::test::c_calls()) {
            check(call.run(handle));
            check(call.run(handle));
            std::puts(ops_last_instance(handle));
        }

        // None of these is a problem to log: a query, a refused call and an empty one.
        const ops_tensor* x = ops::test::zeros(OPS_F32, {11});
        const ops_tensor* empty = ops::test::zeros(OPS_F32, {0});
        ops_tensor absent = *x;
        absent.data = nullptr;
        std::size_t bytes = 0;
        check(ops_cumsum_forward_workspace_size(handle, x, x, nullptr, &bytes));
        if (ops_cumsum_forward(handle, x, &absent, nullptr) == OPS_SUCCESS) code = 1;
        check(ops_sum_forward(handle, empty, ops::test::zeros(OPS_F32, {}), nullptr));
        check(ops_synchronize(nullptr));
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        code = 1;
    }
    ops_destroy(handle);
    return code;
}
