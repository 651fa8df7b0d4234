// Builds the matrix that shifts a signal by one step, and reads the bands of another matrix.
#include <cstddef>
#include <cstdio>
#include <exception>
#include <numeric>
#include <stdexcept>
#include <vector>

#include <ops/core/device_buffer.hpp>
#include <ops/diagonal.hpp>

namespace {

constexpr std::size_t side = 4;

void print(const std::vector<int>& values, std::size_t columns) {
    for (std::size_t i = 0; i < values.size(); ++i) {
        std::printf("%3d%s", values[i], (i + 1) % columns == 0 ? "\n" : "");
    }
}

}  // namespace

int main() try {
    // A stride of 0 repeats the one 1 along the diagonal.
    const ops::DeviceBuffer<int> one(std::vector{1}), shift(side * side);
    ops::throw_on_error(ops::diag(ops::TensorView{one.data(), {side - 1}, {0}},
                                  ops::TensorView{shift.data(), {side, side}}, {.offset = -1}));
    std::printf("the shift:\n");
    print(shift.to_host(), side);

    std::vector<int> counts(side * side);
    std::iota(counts.begin(), counts.end(), 0);
    const ops::DeviceBuffer<int> matrix(counts), bands(2 * (side - 1));
    int* band = bands.data();
    for (const int offset : {-1, 1}) {
        ops::throw_on_error(ops::diagonal(ops::TensorView{matrix.data(), {side, side}},
                                          ops::TensorView{band, {side - 1}}, {.offset = offset}));
        band += side - 1;
    }
    std::printf("below and above the diagonal of 0 to 15:\n");
    print(bands.to_host(), side - 1);
    if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write the output");
    return shift.to_host()[side] == 1 && bands.to_host() == std::vector{4, 9, 14, 1, 6, 11} ? 0 : 1;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
