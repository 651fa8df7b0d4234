#include "profiler/timing.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <exception>
#include <vector>

#include <benchmark/benchmark.h>

#include "profiler/device_tensor.hpp"
#include "profiler/dtypes.hpp"

namespace ops::profiler {
namespace {

constexpr bool on_gpu = backend != Backend::host;
constexpr int replays = on_gpu ? 9 : 3;

class OwnedStream {
  public:
    OwnedStream() { throw_on_error(create_stream(&stream_)); }
    OwnedStream(const OwnedStream&) = delete;
    OwnedStream& operator=(const OwnedStream&) = delete;
    ~OwnedStream() { static_cast<void>(destroy_stream(stream_)); }
    operator Stream() const { return stream_; }

  private:
    Stream stream_{};
};

struct MedianReporter final : benchmark::BenchmarkReporter {
    double seconds = 0;

    bool ReportContext(const Context& /*context*/) override { return true; }

    void ReportRuns(const std::vector<Run>& runs) override {
        for (const Run& run : runs) {
            if (run.aggregate_name == "median") seconds = run.GetAdjustedRealTime();
        }
    }
};

/// The median of what `sample` returns.
double median_seconds(const std::function<double()>& sample) {
    const auto body = [&](benchmark::State& state) {
        for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(sample());
    };
    benchmark::ClearRegisteredBenchmarks();
    benchmark::RegisterBenchmark("call", body)
        ->UseManualTime()
        ->Unit(benchmark::kSecond)
        ->Iterations(1)
        ->Repetitions(replays);
    MedianReporter reporter;
    benchmark::RunSpecifiedBenchmarks(&reporter, "call");
    return reporter.seconds;
}

}  // namespace

bool is_memory_bound(double bytes) { return on_gpu && bytes >= 50e6; }

int buffer_sets(double bytes) {
    return is_memory_bound(bytes) ? static_cast<int>(std::ceil(400e6 / bytes)) : 1;
}

double time_call(double bytes, const std::function<void(int, Stream)>& enqueue) {
    // A graph holds enough calls that starting it does not count.
    const int sets = buffer_sets(bytes);
    const double rounds = on_gpu ? std::clamp(std::ceil(3e9 / (bytes * sets)), 1.0, 50.0) : 1.0;
    const int calls = sets * static_cast<int>(rounds);

    const OwnedStream stream;
    std::exception_ptr failure;
    detail::Graph graph;
    const Status captured = graph.capture(stream, [&] {
        try {
            for (int call = 0; call < calls; ++call) enqueue(call % sets, stream);
        } catch (...) {
            failure = std::current_exception();
        }
    });
    const auto replay = [&] {
        double seconds = 0;
        const auto start = [&] { throw_on_error(graph.replay(stream)); };
        if (!failure) {
            throw_on_error(captured);
            throw_on_error(detail::time_on_device(seconds, stream, start));
        }
        if (failure) std::rethrow_exception(failure);
        return seconds / calls;
    };
    replay();
    return median_seconds(replay);
}

double copy_speed() {
    static const double fastest = [] {
        constexpr std::size_t largest = std::size_t{1} << 30;
        const ops_dtype dtype = built_dtypes[0];
        const DeviceTensor from(dtype, {largest / static_cast<std::size_t>(dtype_size(dtype))},
                                {1});
        const DeviceBuffer<std::byte> to(largest);
        from.randomize(1);
        double best = 0;
        for (std::size_t size = largest / 4; size <= largest; size *= 2) {
            const double moved = 2.0 * static_cast<double>(size);
            best = std::max(
                best, moved / time_call(moved, [&](int /*set*/, Stream stream) {
                          throw_on_error(copy_vectors(to.data(), from.view().data, size, stream));
                      }));
        }
        return best;
    }();
    return fastest;
}

}  // namespace ops::profiler
