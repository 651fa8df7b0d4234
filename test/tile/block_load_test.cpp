// Block loads and stores, called from a user's kernel.
#include <cstddef>
#include <cstdint>
#include <vector>

#include <gtest/gtest.h>

#include "ops/ops.hpp"

namespace ops::test {
namespace {

constexpr int padding = -7;

/// Shows what each thread holds, and stores it again with 1 added.
template <class T, int Threads, int Items>
struct CopyingKernel {
    static constexpr int threads = Threads;
    const T* from;
    T* to;
    int count;
    int* seen;

    OPS_DEVICE void operator()() const {
        auto values = BlockLoad<T, Threads, Items>::load(from, count, padding);
        OPS_UNROLL
        for (int i = 0; i < Items; ++i) {
            seen[thread_index() * Items + i] = static_cast<int>(values[i]);
            values[i] += 1;
        }
        BlockStore<T, Threads, Items>::store(to, count, values);
    }
};

template <class T>
T element(int value) {
    return convert<T>(static_cast<accumulator_t<T>>(value));
}

template <class T, int Threads, int Items>
void expect_blocked(int count, int from, int to) {
    constexpr int size = Threads * Items;
    constexpr int untouched = -1;
    std::vector<T> input(static_cast<std::size_t>(from), element<T>(untouched));
    std::vector<int> want_seen(size, padding);
    std::vector<int> want_stored(size + 16, untouched);
    for (int i = 0; i < count; ++i) {
        input.push_back(element<T>(i % 251));
        if (i >= size) continue;
        want_seen.begin()[i] = i % 251;
        want_stored.begin()[to + i] = i % 251 + 1;
    }

    const DeviceBuffer<T> source(input);
    const DeviceBuffer<T> target(std::vector<T>(want_stored.size(), element<T>(untouched)));
    const DeviceBuffer<int> seen(size);
    throw_on_error(launch(CopyingKernel<T, Threads, Items>{source.data() + from, target.data() + to,
                                                           count, seen.data()},
                          1));
    std::vector<int> stored;
    for (const T each : target.to_host()) {
        stored.push_back(static_cast<int>(convert<accumulator_t<T>>(each)));
    }
    SCOPED_TRACE(testing::Message() << count << " elements from " << from << " to " << to);
    EXPECT_EQ(seen.to_host(), want_seen);
    EXPECT_EQ(stored, want_stored);
}

template <class T, int Threads, int Items>
void expect_every_count_and_alignment() {
    constexpr int size = Threads * Items;
    for (const int count : {0, 1, Items + 1, size - 1, size, size + 3}) {
        expect_blocked<T, Threads, Items>(count, 8, 1);
        expect_blocked<T, Threads, Items>(count, 3, 8);
    }
}

TEST(BlockLoad, GivesEachThreadConsecutiveItemsAndPadsTheRest) {
    expect_every_count_and_alignment<float, 128, 4>();
    expect_every_count_and_alignment<bfloat16, 192, 24>();
    expect_every_count_and_alignment<std::int64_t, 64, 2>();
}

TEST(BlockLoad, ExchangesWideFragments) { expect_every_count_and_alignment<float, 64, 32>(); }

}  // namespace
}  // namespace ops::test
