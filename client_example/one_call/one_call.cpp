// Turns log-probabilities into the logs of their running totals, with one call.
#include <cmath>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <vector>

#include <ops/ops.hpp>

int main() try {
    constexpr int rows = 2;
    constexpr int columns = 4;
    const ops::DeviceBuffer<float> input(std::vector(rows * columns, std::log(0.25F)));
    const ops::DeviceBuffer<float> output(input.size());

    const ops::TensorView x{input.data(), {rows, columns}};
    const ops::TensorView y{output.data(), {rows, columns}};
    ops::throw_on_error(ops::logcumsumexp(x, y, {.dim = 1}));

    for (const float total : output.to_host()) std::printf("%.2f ", std::exp(total));
    std::printf("\n");
    if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write the output");
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
