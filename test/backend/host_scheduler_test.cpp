// The host backend must catch the mistakes that a GPU forgives most of the time.
#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

#include <gtest/gtest.h>

#include "ops/backend/device.hpp"
#include "ops/core/deferred_error.hpp"
#include "ops/core/status.hpp"

namespace ops::test {
namespace {

template <class Body>
struct Kernel {
    static constexpr int threads = 128;
    Body body;
    void operator()() const { body(); }
};

template <class Body>
Status run(Body body, std::uint32_t blocks = 1) {
    return launch(Kernel<Body>{body}, blocks);
}

class HostBackend : public testing::Test {
  protected:
    void TearDown() override { host_schedule() = saved_; }

    /// Each thread reads what the thread `distance` away wrote. Returns whether all of them did.
    static bool exchange(int distance, bool with_barrier) {
        bool right = true;
        throw_on_error(run([&] {
            auto& slots = shared<std::array<int, 128>>();
            const auto partner = static_cast<std::size_t>(thread_index() ^ distance);
            slots[static_cast<std::size_t>(thread_index())] = thread_index();
            if (with_barrier) sync_block();
            right &= slots[partner] == static_cast<int>(partner);
        }));
        return right;
    }

    static void expect_error(const Status& status, const char* words) {
        EXPECT_EQ(status.code(), OPS_RUNTIME_ERROR);
        EXPECT_PRED_FORMAT2(testing::IsSubstring, words, status.message());
    }

  private:
    HostSchedule saved_ = host_schedule();
};

TEST_F(HostBackend, BallotHoldsTheVotesOfOneWave) {
    for (const int lanes : {32, 64}) {
        host_schedule().wave_size = lanes;
        throw_on_error(run([&] {
            EXPECT_EQ(detail::ballot(true), ~std::uint64_t{0} >> (64 - lanes));
            EXPECT_EQ(detail::ballot(lane_index() == 30 + wave_index() % 2),
                      std::uint64_t{1} << (30 + wave_index() % 2));
        }));
    }
}

TEST_F(HostBackend, CatchesAMissingBarrier) {
    for (const int distance : {1, 64}) {
        EXPECT_TRUE(exchange(distance, true));
        EXPECT_FALSE(exchange(distance, false));
    }
}

TEST_F(HostBackend, CatchesAnAssumedWaveSize) {
    const auto sum_of_ones = [](bool assume_32) {
        int total = 0;
        throw_on_error(run([&] {
            int sum = 1;
            for (int distance = (assume_32 ? 32 : wave_size()) / 2; distance > 0; distance /= 2) {
                sum += shuffle_down(sum, distance);
            }
            if (lane_index() == 0) total += sum;
        }));
        return total;
    };
    host_schedule().wave_size = 32;
    EXPECT_EQ(sum_of_ones(true), 128);
    host_schedule().wave_size = 64;
    EXPECT_EQ(sum_of_ones(true), 64);
    EXPECT_EQ(sum_of_ones(false), 128);
}

TEST_F(HostBackend, ReportsADivergentBarrier) {
    expect_error(run([] {
                     if (thread_index() < 64) sync_block();
                 }),
                 "divergent barrier");
    expect_error(run([] {
                     if (thread_index() < 64) {
                         sync_block();
                         return;
                     }
                     sync_block();
                 }),
                 "divergent barrier");
}

TEST_F(HostBackend, ReportsADivergentShuffle) {
    expect_error(run([] {
                     if (lane_index() > 0) shuffle_up(0, 1);
                 }),
                 "divergent shuffle");
}

TEST_F(HostBackend, ReportsTooMuchSharedMemory) {
    using Most = std::array<char, 48 << 10>;
    EXPECT_TRUE(run([] { shared<Most>(); }).ok());
    expect_error(run([] { shared<Most>()[0] = shared<char>(); }), "over 48 KiB");
}

TEST_F(HostBackend, ReportsAGridTooWideForHip) {
    const Kernel<void (*)()> kernel{[] {}};
    expect_error(detail::launch_grid(kernel, {1U << 25, 1U << 25, 1, 128}, {}), "2^32");
}

TEST_F(HostBackend, ReportsBlocksThatRelyOnStartingInOrder) {
    std::vector<std::uint64_t> done(64);
    const auto chain = [&] {
        if (thread_index() > 0) return;
        while (block_index() > 0 && detail::load_atomic(&done[block_index() - 1]) == 0) {
            detail::back_off();
        }
        detail::store_atomic(&done[block_index()], 1);
    };
    expect_error(run(chain, 64), "deadlock");
}

TEST_F(HostBackend, AGraphRunsItsLaunchesOnlyWhenReplayed) {
    int threads = 0;
    detail::Graph graph;
    throw_on_error(graph.capture({}, [&] { EXPECT_TRUE(run([&] { ++threads; }).ok()); }));
    EXPECT_EQ(threads, 0);
    throw_on_error(graph.replay({}));
    EXPECT_EQ(threads, 128);
}

TEST_F(HostBackend, ACallThatSynchronisesSpoilsACapture) {
    void* memory = nullptr;
    const std::function<Status()> calls[] = {
        [] { return synchronize({}); },
        [&] { return copy_memory(memory, memory, 0); },
        [&] { return allocate(&memory, 1); },
        [&] { return release(memory); },
    };
    for (const auto& call : calls) {
        const auto refused = [&] { expect_error(call(), "during a capture"); };
        expect_error(detail::Graph{}.capture({}, refused), "during a capture");
    }
}

TEST_F(HostBackend, PoisonsSharedMemory) {
    int seen = 0;
    throw_on_error(run([&] { seen = shared<int>(); }));
    EXPECT_EQ(seen, -1);
}

TEST_F(HostBackend, TheSeedDecidesTheOrder) {
    const auto order = [](std::uint32_t seed) {
        host_schedule().seed = seed;
        std::vector<int> threads;
        throw_on_error(run(
            [&] { threads.push_back(128 * static_cast<int>(block_index()) + thread_index()); }, 6));
        return threads;
    };
    EXPECT_EQ(order(7), order(7));
    EXPECT_NE(order(7), order(8));
    std::vector<int> everyone(768);
    std::iota(everyone.begin(), everyone.end(), 0);
    EXPECT_TRUE(std::ranges::is_permutation(order(7), everyone));
}

}  // namespace
}  // namespace ops::test
