// Fills the gaps in a series with the latest reading, by scanning with a functor of its own.
#include <cmath>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <vector>

#include <ops/ops.hpp>

struct LatestReading {
    template <class T>
    OPS_HOST_DEVICE static constexpr T GetIdentityValue() {
        return NAN;
    }

    OPS_HOST_DEVICE static constexpr bool IsCompatibleInMemoryDataOperation(
        ops::InMemoryDataOperationEnum operation) {
        return operation == ops::InMemoryDataOperationEnum::Set;
    }

    template <class T>
    OPS_HOST_DEVICE void operator()(T& earlier, T later) const {
        if (!std::isnan(later)) earlier = later;
    }
};

int main() try {
    const ops::DeviceBuffer<float> readings(std::vector<float>{3, NAN, NAN, 5, NAN, 2});
    const ops::TensorView series{readings.data(), {readings.size()}};
    ops::throw_on_error(ops::scan<LatestReading>(series, series));

    for (const float reading : readings.to_host()) std::printf("%g ", reading);
    std::printf("\n");
    if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write the output");
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
