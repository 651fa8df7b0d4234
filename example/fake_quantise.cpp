// Defines a row-wise operation: it rounds each row to the 255 levels of int8, as training that is
// aware of quantisation does. It runs on the kernels of softmax, so each row is read once.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <vector>

#include <ops/rowwise.hpp>

namespace {

struct FakeQuantise {
    using Functor = ops::reduce::AMax;  // which reduces each row

    float levels;  // on either side of 0

    /// What a row's total means for its elements: here, the distance between levels.
    OPS_HOST_DEVICE float finish(float largest, std::int64_t /*length*/) const {
        return largest > 0 ? largest / levels : 1;
    }

    OPS_HOST_DEVICE float operator()(float x, float step) const {
        return std::rint(x / step) * step;
    }
};

constexpr std::size_t rows = 4;
constexpr std::size_t length = 10'001;

}  // namespace

int main() try {
    // Each row is ten times the one before, and gets a step of its own.
    std::vector<float> values(rows * length);
    for (std::size_t i = 0; i < values.size(); ++i) {
        const std::size_t row = i / length;
        values[i] = static_cast<float>(std::sin(i) * std::pow(10, row));
    }

    const ops::DeviceBuffer<float> d_x(values), d_y(values.size());
    ops::throw_on_error(ops::rowwise(ops::TensorView{d_x.data(), {rows, length}},
                                     ops::TensorView{d_y.data(), {rows, length}},
                                     FakeQuantise{.levels = 127}));

    const std::vector<float> rounded = d_y.to_host();
    for (std::size_t row = 0; row < rows; ++row) {
        double worst = 0;
        for (std::size_t i = row * length; i < (row + 1) * length; ++i) {
            worst = std::fmax(worst, std::fabs(rounded[i] - values[i]));
        }
        const double half_step = std::pow(10, row) / 254;
        std::printf("row %zu: the largest change is %.4g, and half a step %.4g\n", row, worst,
                    half_step);
        if (!(std::fabs(worst / half_step - 1) < 0.01)) return 1;
    }
    if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write the output");
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
