// The timing method: the median, over replays of a captured graph, of device time.
#pragma once

#include <functional>

#include "ops/backend/runtime.hpp"

namespace ops::profiler {

/// Whether a call that moves this many bytes is limited by memory rather than by cache or launch.
/// Only then are its buffers rotated and its share of copy speed quoted.
bool is_memory_bound(double bytes);

/// How many sets of buffers such a call must rotate through to keep them out of the cache.
int buffer_sets(double bytes);

/// Puts one call on a stream, using the buffers of the given set.
using Enqueue = std::function<void(int set, Stream)>;

/// How long a call is timed. The defaults are the benchmark's method.
struct Sampling {
    double graph_seconds = 1e-3;    // the least that a graph holds, to hide the cost of starting it
    double warm_up_seconds = 0.03;  // in which the driver clears any memory that was just freed
    int replays = 9;
};

/// The seconds that a call takes. It moves `bytes` bytes in one of `buffer_sets(bytes)` sets.
double time_call(double bytes, const Enqueue& enqueue, const Sampling& sampling = {});

/// The bytes per second, read plus written, of the fastest plain copy. It is measured once.
double copy_speed();

/// The same for the fastest way to write zeros: a plain kernel, or the platform's own.
double fill_speed();

}  // namespace ops::profiler
