// The stand-in's device, errors, streams, graphs and events.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "test/emulator/fault.hpp"
#include "test/emulator/runtime.hpp"

struct hipGraphExec : ihipGraph {};

struct ihipEvent_t {
    std::chrono::steady_clock::time_point time;
};

namespace ops::emulator {
namespace {

thread_local hipError_t last_error = hipSuccess;
thread_local hipStreamCaptureMode capture_mode = hipStreamCaptureModeGlobal;
thread_local int captures = 0;

/// As HIP reports them: of RDNA its pairs of compute units, and of several dies the L2 of one.
struct Card {
    int multiprocessors, cache_mib;
};

Card card_of(std::string_view target) {
    if (target == "gfx90a") return {104, 8};  // MI210
    if (target == "gfx942") return {304, 4};  // MI300X
    if (target == "gfx950") return {256, 4};  // MI355X
    if (target == "gfx1100") return {48, 6};  // Radeon RX 7900 XTX
    return {32, 8};                           // Radeon RX 9070 XT
}

}  // namespace

Device& device() {
    static Device* const only = [] {
        const char* target = std::getenv("OPS_EMULATED_TARGET");
        return new Device({target != nullptr ? target : OPS_FIRST_TARGET});
    }();
    return *only;
}

std::unique_lock<std::recursive_mutex> lock() {
    static std::recursive_mutex mutex;
    return std::unique_lock(mutex);
}

hipError_t noted(hipError_t error) { return last_error = error; }

bool is_capturing(hipStream_t stream) { return stream != nullptr && stream->capture; }

bool forbids_unsafe_calls() { return captures > 0 && capture_mode != hipStreamCaptureModeRelaxed; }

void submit(hipStream_t stream, const std::function<void()>& work) {
    if (stream != nullptr && stream->capture) return stream->capture->nodes.push_back(work);
    const auto held = lock();
    try {
        work();
    } catch (const Fault& fault) {
        fmt::print(stderr, "emulated {}: {}\n", device().target.name, fault.what());
        std::abort();
    }
}

}  // namespace ops::emulator

using namespace ops::emulator;

hipError_t hipGetLastError() { return std::exchange(last_error, hipSuccess); }

const char* hipGetErrorString(hipError_t error) {
    switch (error) {
        case hipErrorOutOfMemory:
            return "out of memory";
        case hipErrorInvalidValue:
            return "invalid argument";
        case hipErrorInvalidConfiguration:
            return "invalid configuration argument";
        case hipErrorInvalidDeviceFunction:
            return "invalid device function";
        case hipErrorNoBinaryForGpu:
            return "no kernel image is available for the emulated target";
        case hipErrorStreamCaptureUnsupported:
            return "not permitted when a stream is capturing";
        default:
            return "unknown error";
    }
}

hipError_t hipGetDevice(int* deviceId) {
    *deviceId = 0;
    return hipSuccess;
}

int hipGetStreamDeviceId(hipStream_t /*stream*/) { return 0; }

hipError_t hipGetDeviceProperties(hipDeviceProp_t* prop, int /*deviceId*/) {
    const Target& target = device().target;
    *prop = {};
    fmt::format_to_n(prop->name, sizeof prop->name - 1, "{}, emulated", target.name);
    target.name.copy(prop->gcnArchName, sizeof prop->gcnArchName - 1);
    prop->warpSize = target.wave_size();
    const Card card = card_of(target.name);
    prop->multiProcessorCount = card.multiprocessors;
    prop->l2CacheSize = card.cache_mib << 20;
    return hipSuccess;
}

hipError_t hipStreamCreate(hipStream_t* stream) {
    *stream = new ihipStream_t;
    return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream) {
    delete stream;
    return hipSuccess;
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
    return is_capturing(stream) ? noted(hipErrorStreamCaptureUnsupported) : hipSuccess;
}

hipError_t hipThreadExchangeStreamCaptureMode(hipStreamCaptureMode* mode) {
    std::swap(*mode, capture_mode);
    return hipSuccess;
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode /*mode*/) {
    if (stream == nullptr || stream->capture) return noted(hipErrorStreamCaptureUnsupported);
    stream->capture.emplace();
    ++captures;
    return hipSuccess;
}

hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* pCaptureStatus) {
    *pCaptureStatus =
        is_capturing(stream) ? hipStreamCaptureStatusActive : hipStreamCaptureStatusNone;
    return hipSuccess;
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* pGraph) {
    if (stream == nullptr || !stream->capture) return noted(hipErrorInvalidValue);
    *pGraph = new ihipGraph(std::move(*stream->capture));
    stream->capture.reset();
    --captures;
    return hipSuccess;
}

hipError_t hipGraphInstantiate(hipGraphExec_t* pGraphExec, hipGraph_t graph,
                               hipGraphNode_t* /*pErrorNode*/, char* /*pLogBuffer*/,
                               size_t /*bufferSize*/) {
    *pGraphExec = new hipGraphExec{*graph};
    return hipSuccess;
}

hipError_t hipGraphLaunch(hipGraphExec_t graphExec, hipStream_t stream) {
    for (const auto& node : graphExec->nodes) submit(stream, node);
    return hipSuccess;
}

hipError_t hipGraphExecDestroy(hipGraphExec_t graphExec) {
    delete graphExec;
    return hipSuccess;
}

hipError_t hipGraphDestroy(hipGraph_t graph) {
    delete graph;
    return hipSuccess;
}

hipError_t hipEventCreate(hipEvent_t* event) {
    *event = new ihipEvent_t;
    return hipSuccess;
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
    submit(stream, [event] { event->time = std::chrono::steady_clock::now(); });
    return hipSuccess;
}

hipError_t hipEventSynchronize(hipEvent_t /*event*/) { return hipSuccess; }

hipError_t hipEventElapsedTime(float* ms, hipEvent_t start, hipEvent_t stop) {
    *ms = std::chrono::duration<float, std::milli>(stop->time - start->time).count();
    return hipSuccess;
}

hipError_t hipEventDestroy(hipEvent_t event) {
    delete event;
    return hipSuccess;
}
