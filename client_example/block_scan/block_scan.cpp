// A kernel that numbers the positive values from 1: a block load, a block scan and a block store.
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <vector>

#include <ops/ops.hpp>

// As an object for `ops::launch` it runs on every backend. A `__global__` function works as well.
struct RankPositive {
    static constexpr int threads = 128;
    static constexpr int items = 4;  // consecutive values in each thread
    using Load = ops::BlockLoad<float, threads, items>;
    using Scan = ops::BlockScan<ops::reduce::Add, int, threads>;
    using Store = ops::BlockStore<int, threads, items>;

    const float* values;
    int count;  // up to threads * items
    int* ranks;

    OPS_DEVICE void operator()() const {
        const Load::Values own = Load::load(values, count, /*padding=*/0.0F);
        int positive = 0;
        for (int i = 0; i < items; ++i) positive += own[i] > 0 ? 1 : 0;

        int rank = Scan::exclusive(positive, ops::shared<Scan::Storage>());
        Store::Values numbered{};
        for (int i = 0; i < items; ++i) numbered[i] = own[i] > 0 ? ++rank : 0;
        Store::store(ranks, count, numbered);
    }
};

int main() try {
    const ops::DeviceBuffer<float> values(std::vector<float>{-1, 4, 0, 7, -2, 1});
    const ops::DeviceBuffer<int> ranks(values.size());
    const RankPositive kernel{values.data(), static_cast<int>(values.size()), ranks.data()};
    ops::throw_on_error(ops::launch(kernel, 1));

    for (const int rank : ranks.to_host()) std::printf("%d ", rank);
    std::printf("\n");
    if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write the output");
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
