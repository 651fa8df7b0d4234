// Wave and block reductions, called from a user's kernel.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <gtest/gtest.h>

#include "test/support/compose.hpp"

namespace ops::test {
namespace {

template <class Functor, class T, int Threads>
struct ReducingKernel {
    static constexpr int threads = Threads;
    const T* input;
    T* outputs;  // of the wave, then of the block
    int* lanes;

    OPS_DEVICE void operator()() const {
        using Block = BlockReduce<Functor, T, Threads>;
        const int i = thread_index();
        outputs[i] = WaveReduce<Functor, T>::reduce(input[i]);
        outputs[threads + i] = Block::reduce(input[i], shared<typename Block::Storage>());
        if (i == 0) *lanes = wave_size();
    }
};

template <int Threads>
void expect_thread_order() {
    const std::vector<std::int64_t> maps = random_maps(Threads);
    const DeviceBuffer<std::int64_t> input(maps);
    const DeviceBuffer<std::int64_t> outputs(std::size_t{2} * Threads);
    const DeviceBuffer<int> lanes(1);
    using Kernel = ReducingKernel<Compose, std::int64_t, Threads>;
    throw_on_error(launch(Kernel{input.data(), outputs.data(), lanes.data()}, 1));

    std::vector<std::int64_t> want;
    for (const int threads : {lanes.to_host()[0], Threads}) {
        const auto length = static_cast<std::size_t>(threads);
        const auto scanned = compose_serially(maps, length, 1, false, false);
        for (std::size_t last = length - 1; last < maps.size(); last += length) {
            want.insert(want.end(), length, scanned[last]);
        }
    }
    EXPECT_EQ(outputs.to_host(), want) << Threads << " threads";
}

TEST(BlockReduce, KeepsOperandOrderAndTellsEveryThread) {
    expect_thread_order<64>();
    expect_thread_order<192>();
    expect_thread_order<1024>();
}

TEST(BlockReduce, TakesAFunctorWithAState) {
    const DeviceBuffer<float> input(std::vector(128, 1e30F));
    const DeviceBuffer<float> outputs(256);
    const DeviceBuffer<int> lanes(1);
    using Kernel = ReducingKernel<reduce::Hypot, float, 128>;
    throw_on_error(launch(Kernel{input.data(), outputs.data(), lanes.data()}, 1));
    EXPECT_FLOAT_EQ(outputs.to_host()[200], 1e30F * std::sqrt(128.0F));
}

/// Both reductions are under way at once, so each needs its own storage.
struct TwoNormsKernel {
    static constexpr int threads = 128;
    float* outputs;

    OPS_DEVICE void operator()() const {
        using Block = BlockReduce<reduce::SquaredAdd, float, threads>;
        auto& one = shared<Block::Storage>();
        auto& other = shared<Block::Storage>();
        const float of_values = Block::reduce(3, one);
        const float of_sums = Block::reduce_states(3, other);
        const float of_wave = WaveReduce<reduce::SquaredAdd, float>::reduce_states(3);
        if (thread_index() != 0) return;
        outputs[0] = of_values;
        outputs[1] = of_sums;
        outputs[2] = of_wave / static_cast<float>(wave_size());
        outputs[3] = &one == &other ? 1 : 2;
    }
};

TEST(BlockReduce, TakesPartialSumsAndTwoStorages) {
    const DeviceBuffer<float> outputs(4);
    throw_on_error(launch(TwoNormsKernel{outputs.data()}, 1));
    EXPECT_EQ(outputs.to_host(), (std::vector<float>{128 * 9, 128 * 3, 3, 2}));
}

}  // namespace
}  // namespace ops::test
