// Calls inside graphs, and from several threads.
#include <cstddef>
#include <cstdint>
#include <thread>
#include <vector>

#include "test/support/scan_trial.hpp"

namespace ops::test {
namespace {

/// The tensors of one problem, and a stream to run it on.
struct Job {
    Job(Kernel chosen, const Dims& shape) : kernel(std::move(chosen)), lengths(shape) {
        throw_on_error(create_stream(&stream));
    }
    Job(const Job&) = delete;
    Job& operator=(const Job&) = delete;
    ~Job() { static_cast<void>(destroy_stream(stream)); }

    void draw_inputs(std::uint32_t seed) {
        x.write(random_values(x.size(), seed));
        dy.write(random_values(dy.size(), seed + 100));
    }

    void enqueue(Workspace workspace = {}) const {
        const Status status = call(kernel, x, dy, output, options, {stream, workspace});
        EXPECT_TRUE(status.ok()) << status.message();
    }

    void expect_finished() const {
        throw_on_error(synchronize(stream));
        expect_right(kernel, lengths, options, x.read(), dy.read(), output.read());
    }

    Kernel kernel;
    Dims lengths;
    ScanOptions options{.dim = 1};
    GuardedTensor x{kernel.dtype, lengths}, dy{kernel.dtype, lengths},
        output{kernel.dtype, lengths};
    Stream stream{};
};

class CapturedGraph : public testing::TestWithParam<Kernel> {};

TEST_P(CapturedGraph, ReplaysWithNewInputsAndADirtyWorkspace) {
    Dims lengths{2, 20'000};
    const auto query = [&] {
        const Dims dense = contiguous_strides(lengths);
        return workspace_size(GetParam(), lengths, dense, dense, dense, {.dim = 1});
    };
    if (!query().status.ok()) lengths = {50, 100};
    Job job(GetParam(), lengths);
    const DeviceBuffer<std::byte> workspace(query().bytes + 1);

    detail::Graph given;
    detail::Graph allocating;
    throw_on_error(
        given.capture(job.stream, [&] { job.enqueue({workspace.data(), workspace.size()}); }));
    throw_on_error(allocating.capture(job.stream, [&] { job.enqueue(); }));
    for (std::uint32_t replay = 1; replay <= 4; ++replay) {
        job.draw_inputs(replay);
        // The second replay finds what the first left; the first finds garbage.
        const std::vector garbage(workspace.size(), std::byte{0x5b});
        if (replay == 1) {
            throw_on_error(copy_memory(workspace.data(), garbage.data(), garbage.size()));
        }
        throw_on_error((replay <= 2 ? given : allocating).replay(job.stream));
        job.expect_finished();
    }
}

INSTANTIATE_TEST_SUITE_P(Scan, CapturedGraph, testing::ValuesIn(all_kernels()),
                         testing::PrintToStringParamName());

TEST(Threads, EachWithItsOwnStream) {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (std::uint32_t thread = 0; thread < 4; ++thread) {
        threads.emplace_back([thread] {
            Job job({all_kernels().front().dtype, thread % 2 == 1, "split_rows"},
                    {2, 50'000 + thread});
            job.draw_inputs(thread + 1);
            for (int repeat = 0; repeat < 5; ++repeat) job.enqueue();
            job.expect_finished();
        });
    }
}

}  // namespace
}  // namespace ops::test
