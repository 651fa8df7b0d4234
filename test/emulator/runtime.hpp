// The state behind the stand-in for libamdhip64. Work on a stream is done before its call returns.
#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include <hip/hip_runtime_api.h>

#include "test/emulator/device.hpp"

// HIP's handles point to types that only a runtime defines.
struct ihipGraph {
    std::vector<std::function<void()>> nodes;
};

struct ihipStream_t {
    std::optional<ihipGraph> capture;
};

namespace ops::emulator {

/// The target is $OPS_EMULATED_TARGET, or the build's first. It is never destroyed, because calls
/// may come at exit.
Device& device();

/// Guards the device.
std::unique_lock<std::recursive_mutex> lock();

/// Keeps an error for `hipGetLastError`.
hipError_t noted(hipError_t error);

bool is_capturing(hipStream_t stream);

/// Whether this thread is capturing in a mode that forbids allocations and waits.
bool forbids_unsafe_calls();

/// Does the work, or adds it to the stream's capture. A fault ends the program.
void submit(hipStream_t stream, const std::function<void()>& work);

}  // namespace ops::emulator
