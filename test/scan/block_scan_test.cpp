// Wave and block scans, called from a user's kernel.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <gtest/gtest.h>

#include "ops/ops.hpp"
#include "test/support/compose.hpp"

namespace ops::test {
namespace {

template <class Functor, class T, int Threads, Direction D>
struct UserKernel {
    static constexpr int threads = Threads;
    const T* input;
    T* outputs;  // wave inclusive, wave exclusive, block inclusive, block exclusive
    int* lanes;

    OPS_DEVICE void operator()() const {
        using Wave = WaveScan<Functor, T, D>;
        using Block = BlockScan<Functor, T, Threads, D>;
        auto& storage = shared<typename Block::Storage>();
        const int i = thread_index();
        outputs[i] = Wave::inclusive(input[i]);
        outputs[threads + i] = Wave::exclusive(input[i]);
        outputs[2 * threads + i] = Block::inclusive(input[i], storage);
        sync_block();
        outputs[3 * threads + i] = Block::exclusive(input[i], storage);
        if (i == 0) *lanes = wave_size();
    }
};

template <int Threads, Direction D>
void expect_serial_order() {
    const std::vector<std::int64_t> maps = random_maps(Threads);
    const DeviceBuffer<std::int64_t> input(maps);
    const DeviceBuffer<std::int64_t> outputs(std::size_t{4} * Threads);
    const DeviceBuffer<int> lanes(1);
    throw_on_error(launch(
        UserKernel<Compose, std::int64_t, Threads, D>{input.data(), outputs.data(), lanes.data()},
        1));

    std::vector<std::int64_t> want;
    for (const int length : {lanes.to_host()[0], Threads}) {
        for (const bool exclusive : {false, true}) {
            const auto part = compose_serially(maps, static_cast<std::size_t>(length), 1, exclusive,
                                               D == Direction::backward);
            want.insert(want.end(), part.begin(), part.end());
        }
    }
    EXPECT_EQ(outputs.to_host(), want) << Threads << " threads";
}

TEST(BlockScan, KeepsOperandOrderForward) {
    expect_serial_order<64, Direction::forward>();
    expect_serial_order<192, Direction::forward>();
    expect_serial_order<1024, Direction::forward>();
}

TEST(BlockScan, KeepsOperandOrderBackward) {
    expect_serial_order<64, Direction::backward>();
    expect_serial_order<192, Direction::backward>();
}

TEST(BlockScan, TakesAFunctorWithAState) {
    const DeviceBuffer<float> input(std::vector(128, 500.0F));
    const DeviceBuffer<float> outputs(512);
    const DeviceBuffer<int> lanes(1);
    using Kernel = UserKernel<reduce::LogAddExp, float, 128, Direction::forward>;
    throw_on_error(launch(Kernel{input.data(), outputs.data(), lanes.data()}, 1));
    const std::vector<float> got = outputs.to_host();
    for (std::size_t i = 0; i < 128; ++i) {
        EXPECT_FLOAT_EQ(got[256 + i], 500 + std::log(static_cast<float>(i + 1)));
        EXPECT_FLOAT_EQ(got[384 + i], 500 + std::log(static_cast<float>(i)));
    }
}

}  // namespace
}  // namespace ops::test
