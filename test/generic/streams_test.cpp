// Every deterministic instance gives the bits of a lone call: beside other work, from a graph, and
// from several threads.
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <future>
#include <latch>
#include <vector>

#include "src/hardware.hpp"
#include "test/generic/job.hpp"
#include "test/generic/kernels.hpp"

namespace ops::test {
namespace {

// Fibers and the interpreter do all work at once, but shuffle each launch anew.
constexpr std::int64_t scale = on_gpu ? 16 : 1;

/// Keeps a stream of its own busy for as long as it lives.
class Neighbour {
  public:
    explicit Neighbour(const DeviceBuffer<std::uint64_t>& words) {
        churn(words, stream_.handle);
        feeder_ = std::async(std::launch::async, [this, &words] {
            do {
                for (int queued = 0; queued < 2; ++queued) churn(words, stream_.handle);
                throw_on_error(synchronize(stream_.handle));
            } while (on_gpu && !stops_);
        });
    }

    ~Neighbour() {
        stops_ = true;
        EXPECT_NO_THROW(feeder_.get());
    }

  private:
    OwnStream stream_;
    std::atomic<bool> stops_ = false;
    std::future<void> feeder_;
};

void keep_lone_call(const Job& job, const BaseOperator& instance) {
    job.enqueue(instance, Scratch::given);
    job.keep();
}

/// Returns when the runs are done.
void repeat(int runs, const Job& job, const BaseOperator& instance, Scratch scratch) {
    for (int run = 0; run < runs; ++run) {
        job.enqueue(instance, scratch);
        job.compare();
    }
    throw_on_error(synchronize(job.stream()));
}

class ReliabilityUnderLoad : public testing::TestWithParam<Variant> {};

TEST_P(ReliabilityUnderLoad, RepeatsHaveEqualBits) {
    const DeviceBuffer<std::uint64_t> words(on_gpu ? 1 << 25 : 64);  // far more than the L2 cache
    throw_on_error(detail::memset_zero(words.data(), words.size() * sizeof(std::uint64_t), {}));
    for_each_instance(scaled_cases(GetParam(), scale), [&](const Job& job, const auto& instance) {
        job.enqueue(instance, Scratch::given);
        job.expect_right(1 << 16);
        job.keep();
        {
            const Neighbour busy(words);
            repeat(on_gpu ? 100 : 2, job, instance, Scratch::given);
        }
        EXPECT_TRUE(job.bits_were_equal());
    });
}

INSTANTIATE_TEST_SUITE_P(, ReliabilityUnderLoad,
                         testing::ValuesIn(variants_in({OPS_F32, on_gpu ? OPS_BF16 : OPS_F32})),
                         testing::PrintToStringParamName());

// How work reaches a stream does not depend on the dtype.
class Reliability : public testing::TestWithParam<Variant> {};

TEST_P(Reliability, GraphsReplayWithNewInputs) {
    std::uint32_t seed = 1;
    for_each_instance(scaled_cases(GetParam(), scale), [&](const Job& job, const auto& instance) {
        const auto capture = [&](detail::Graph& graph, Scratch scratch) {
            throw_on_error(graph.capture(job.stream(), [&job, &instance, scratch] {
                EXPECT_NO_THROW(job.enqueue(instance, scratch));
            }));
        };
        detail::Graph given;
        detail::Graph allocating;
        capture(given, Scratch::given);
        capture(allocating, Scratch::allocated);
        for (int inputs = 0; inputs < (on_gpu ? 2 : 1); ++inputs) {
            job.draw(++seed);
            keep_lone_call(job, instance);
            // The first replay finds NaN in its workspace, and the second what the first left.
            for (int replay = 0; replay < (on_gpu ? 2 : 1); ++replay) {
                for (const detail::Graph* graph : {&given, &allocating}) {
                    throw_on_error(graph->replay(job.stream()));
                    job.compare();
                }
            }
            EXPECT_TRUE(job.bits_were_equal());
        }
    });
}

// Each thread has inputs of its own. Two run each instance at once, and one of them allocates.
TEST_P(Reliability, EightThreadsOnTheirOwnStreams) {
    constexpr std::uint32_t threads = 8;
    std::vector<Case> calls = scaled_cases(GetParam(), scale);
    if (!on_gpu) calls.erase(calls.begin() + 1, calls.end());
    for (const Case& call : calls) {
        std::deque<Job> jobs;
        for (std::uint32_t thread = 0; thread < threads; ++thread) jobs.emplace_back(call, thread);
        const std::size_t count = jobs.front().instances().size();
        for (std::size_t first = 0; first < count; first += threads / 2) {
            const auto instance = [&](std::size_t thread) -> const BaseOperator& {
                return *jobs[thread].instances()[(first + thread / 2) % count];
            };
            for (std::size_t thread = 0; thread < threads; ++thread) {
                keep_lone_call(jobs[thread], instance(thread));
            }
            std::latch ready(threads);
            std::vector<std::future<void>> running(threads);
            for (std::size_t thread = 0; thread < threads; ++thread) {
                running[thread] = std::async(std::launch::async, [&, thread] {
                    ready.arrive_and_wait();
                    repeat(on_gpu ? 10 : 1, jobs[thread], instance(thread),
                           thread % 2 == 0 ? Scratch::given : Scratch::allocated);
                });
            }
            for (std::future<void>& each : running) each.get();
            for (std::size_t thread = 0; thread < threads; ++thread) {
                EXPECT_TRUE(jobs[thread].bits_were_equal())
                    << command_line(call) << " " << instance(thread).GetTypeString()
                    << " on thread " << thread;
            }
        }
    }
}

INSTANTIATE_TEST_SUITE_P(, Reliability, testing::ValuesIn(variants_in({OPS_F32})),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace ops::test
