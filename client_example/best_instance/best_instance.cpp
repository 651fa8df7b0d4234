// Composable Kernel's loop: times each instance that takes a problem, and keeps the fastest.
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>
#include <vector>

#include <ops/ops.hpp>

int main() try {
    constexpr int rows = 64;
    constexpr int columns = 100;
    const ops::DeviceBuffer<float> input(std::vector(rows * columns, 1.0F));
    const ops::DeviceBuffer<float> output(input.size());
    const ops::TensorView x{input.data(), {rows, columns}};
    const ops::TensorView y{output.data(), {rows, columns}};

    using Op = ops::DeviceScan<float, ops::reduce::Add>;
    std::string best;
    float best_ms = INFINITY;
    for (const auto& op : ops::DeviceOperationInstanceFactory<Op>::GetInstances()) {
        const auto argument = op->MakeArgumentPointer(x, y, {.dim = 1});
        if (!op->IsSupportedArgument(argument.get())) continue;

        const ops::DeviceBuffer<std::byte> workspace(op->GetWorkSpaceSize(argument.get()));
        op->SetWorkSpacePointer(argument.get(), workspace.data());
        const float ms = op->MakeInvokerPointer()->Run(argument.get(), {.time_kernel = true});
        std::printf("%-16s %.4f ms\n", op->GetTypeString().c_str(), ms);
        if (ms < best_ms) {
            best = op->GetTypeString();
            best_ms = ms;
        }
    }

    // Its name is all there is to keep.
    ops::throw_on_error(ops::cumsum(x, y, {.dim = 1}, {.instance = best}));
    std::printf("With %s, a row sums to %g\n", best.c_str(), output.to_host().back());
    if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write the output");
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
