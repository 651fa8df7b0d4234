// Each shuffle against its definition, on every lane for which it has one.
#include "ops/backend/shuffles.hpp"

#include <cstddef>
#include <cstdint>
#include <vector>

#include <gtest/gtest.h>

#include "ops/core/device_buffer.hpp"

namespace ops::test {
namespace {

constexpr int levels = 6;

/// The values that a thread gets at the distance of one level.
struct Received {
    std::int64_t up, down, down_tree, flipped, varying_up, from;
    double widened;  // a word that goes straight into 64-bit arithmetic
};

/// It differs between threads in both of its words.
OPS_HOST_DEVICE std::int64_t value_of(int thread) {
    return std::int64_t{thread + 1000} << 32 | thread;
}

struct ShufflingKernel {
    static constexpr int threads = 128;
    Received* received;  // [level][thread]
    int* lanes;

    OPS_DEVICE void operator()() const {
        const std::int64_t own = value_of(thread_index());
        OPS_UNROLL
        for (int level = 0; level < levels; ++level) {
            const int distance = 1 << level;
            if (distance >= wave_size()) continue;
            received[level * threads + thread_index()] = {
                detail::shuffle_up_unclamped(own, distance),
                detail::shuffle_down_unclamped(own, distance),
                detail::shuffle_down_tree(own, distance),
                distance < min_wave_size ? detail::shuffle_xor(own, distance) : 0,
                detail::shuffle_up_unclamped(own, lane_index() % distance),
                shuffle_from(own, (3 * lane_index() + distance) % wave_size()),
                static_cast<double>(detail::shuffle_xor(thread_index(), 1))};
        }
        if (thread_index() == 0) *lanes = wave_size();
    }
};

void expect_sources(const Received& got, int thread, int distance, int lanes) {
    SCOPED_TRACE(testing::Message() << "thread " << thread << ", distance " << distance);
    const int lane = thread % lanes;
    const auto expect = [&](bool is_defined, std::int64_t value, int source, const char* shuffle) {
        EXPECT_TRUE(!is_defined || value == value_of(thread - lane + source)) << shuffle;
    };
    expect(lane >= distance, got.up, lane - distance, "up");
    expect(lane + distance < lanes, got.down, lane + distance, "down");
    expect(lane % (2 * distance) == 0, got.down_tree, lane + distance, "down the tree");
    expect(distance < min_wave_size, got.flipped, lane ^ distance, "xor");
    expect(true, got.varying_up, lane - lane % distance, "up by a distance of the lane's own");
    expect(true, got.from, (3 * lane + distance) % lanes, "from");
    EXPECT_EQ(got.widened, thread ^ 1);
}

TEST(Shuffles, ReadTheLanesThatTheyName) {
    constexpr int threads = ShufflingKernel::threads;
    const DeviceBuffer<Received> received(std::size_t{levels} * threads);
    const DeviceBuffer<int> wave(1);
    throw_on_error(launch(ShufflingKernel{received.data(), wave.data()}, 1));

    const int lanes = wave.to_host()[0];
    ASSERT_GE(lanes, min_wave_size);
    const std::vector<Received> all = received.to_host();
    auto next = all.begin();
    for (int distance = 1; distance < lanes; distance *= 2) {
        for (int thread = 0; thread < threads; ++thread) {
            expect_sources(*next++, thread, distance, lanes);
        }
    }
}

}  // namespace
}  // namespace ops::test
