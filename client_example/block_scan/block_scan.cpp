// A kernel that packs the positive values to the front. A block scan gives each its place.
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <vector>

#include <ops/ops.hpp>

// As an object for `ops::launch` it runs on every backend. A `__global__` function works as well.
struct KeepPositive {
    static constexpr int threads = 128;
    using Scan = ops::BlockScan<ops::reduce::Add, int, threads>;

    const float* values;
    int count;
    float* kept;

    OPS_DEVICE void operator()() const {
        const int thread = ops::thread_index();
        const bool keep = thread < count && values[thread] > 0;
        const int place = Scan::exclusive(keep ? 1 : 0, ops::shared<Scan::Storage>());
        if (keep) kept[place] = values[thread];
    }
};

int main() try {
    const ops::DeviceBuffer<float> values(std::vector<float>{-1, 4, 0, 7, -2, 1});
    const ops::DeviceBuffer<float> kept(std::vector<float>(values.size()));
    const KeepPositive kernel{values.data(), static_cast<int>(values.size()), kept.data()};
    ops::throw_on_error(ops::launch(kernel, 1));

    for (const float value : kept.to_host()) std::printf("%g ", value);
    std::printf("\n");
    if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write the output");
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
