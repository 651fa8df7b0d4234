#include "ops/profile/timing.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <exception>
#include <vector>

#include "ops/profile/device_tensor.hpp"
#include "src/hardware.hpp"

namespace ops::profiler {
namespace {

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

/// A number of calls, captured as one graph.
class Recording {
  public:
    Recording(int calls, int sets, const Enqueue& enqueue) : calls_(calls) {
        std::exception_ptr failure;
        const Status captured = graph_.capture(stream_, [&] {
            try {
                for (int call = 0; call < calls_; ++call) enqueue(call % sets, stream_);
            } catch (...) {
                failure = std::current_exception();
            }
        });
        if (failure) std::rethrow_exception(failure);
        throw_on_error(captured);
    }

    /// Replays the graph.
    double seconds_per_call() const {
        double seconds = 0;
        const auto start = [&] { throw_on_error(graph_.replay(stream_)); };
        throw_on_error(detail::time_on_device(seconds, stream_, start));
        return seconds / calls_;
    }

  private:
    int calls_;
    OwnedStream stream_;
    detail::Graph graph_;
};

double median_seconds(const Recording& recording, int replays) {
    std::vector<double> seconds(static_cast<std::size_t>(std::max(replays, 1)));
    for (double& each : seconds) each = recording.seconds_per_call();
    std::ranges::sort(seconds);
    return seconds[seconds.size() / 2];
}

constexpr std::size_t largest_yardstick = std::size_t{1} << 30;

/// The most bytes per second of a way to write a buffer, which moves each byte `trips` times.
double best_speed(int trips, const std::function<RuntimeError(void*, std::size_t, Stream)>& write) {
    const DeviceBuffer<std::byte> to(largest_yardstick);
    double best = 0;
    for (std::size_t size = largest_yardstick / 4; size <= largest_yardstick; size *= 2) {
        const double moved = trips * static_cast<double>(size);
        best = std::max(best, moved / time_call(moved, [&](int /*set*/, Stream stream) {
                                  throw_on_error(write(to.data(), size, stream));
                              }));
    }
    return best;
}

}  // namespace

bool is_memory_bound(double bytes) { return on_gpu && bytes >= 50e6; }

int buffer_sets(double bytes) {
    return is_memory_bound(bytes) ? static_cast<int>(std::ceil(400e6 / bytes)) : 1;
}

double time_call(double bytes, const Enqueue& enqueue, const Sampling& sampling) {
    const int sets = buffer_sets(bytes);
    const Recording single(1, sets, enqueue);
    single.seconds_per_call();  // loads the kernels
    if (!on_gpu) return median_seconds(single, std::min(sampling.replays, 3));

    const double rounds = std::ceil(sampling.graph_seconds / (single.seconds_per_call() * sets));
    const Recording timed(sets * std::max(static_cast<int>(rounds), 1), sets, enqueue);
    for (double warm = 0; warm < sampling.warm_up_seconds;) {
        warm += timed.seconds_per_call() * sets * std::max(rounds, 1.0);
    }
    return median_seconds(timed, sampling.replays);
}

double copy_speed() {
    static const double fastest = [] {
        const DeviceTensor from(OPS_F32, {largest_yardstick / sizeof(float)}, {1});
        randomize(from.view(), {.seed = 1});
        return best_speed(2, [&](void* to, std::size_t bytes, Stream stream) {
            return copy_vectors(to, from.view().data, bytes, stream);
        });
    }();
    return fastest;
}

double fill_speed() {
    // On HIP no memset is ever captured.
    static const double fastest =
        std::max(best_speed(1, zero_vectors),
                 backend == Backend::hip ? 0 : best_speed(1, detail::memset_zero));
    return fastest;
}

}  // namespace ops::profiler
