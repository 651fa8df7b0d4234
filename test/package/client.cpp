#include <cmath>
#include <cstdio>
#include <exception>
#include <vector>

#include <ops/ops.hpp>

int main() try {
    const ops::DeviceBuffer<float> data(std::vector(3, 0.0F));
    const ops::TensorView x{data.data(), {3}};
    ops::throw_on_error(ops::logcumsumexp(x, x));
    return std::abs(data.to_host()[2] - std::log(3.0)) < 1e-6 ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
