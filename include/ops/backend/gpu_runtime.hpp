// The runtime calls of HIP and CUDA, which differ by their prefix.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#include "ops/backend/platform.hpp"

#if defined(OPS_BACKEND_HIP)
#if !defined(__HIP_PLATFORM_AMD__)
#define __HIP_PLATFORM_AMD__ 1  // NOLINT(bugprone-reserved-identifier)
#endif
#include <hip/hip_runtime_api.h>
#define OPS_GPU(name) ::hip##name
#else
#include <cuda_runtime_api.h>
#define OPS_GPU(name) ::cuda##name
#endif

namespace ops {

/// The platform's own stream type. `Stream{}` is the default stream.
using Stream = OPS_GPU(Stream_t);

namespace detail {

inline RuntimeError checked(OPS_GPU(Error_t) code) {
    return {code == OPS_GPU(Success) ? nullptr : OPS_GPU(GetErrorString)(code)};
}

}  // namespace detail

/// Allocates device memory, aligned for any use.
inline RuntimeError allocate(void** pointer, std::size_t bytes) {
    return detail::checked(OPS_GPU(Malloc)(pointer, bytes));
}

/// Frees what `allocate` returned. A null pointer is ignored.
inline RuntimeError release(void* pointer) { return detail::checked(OPS_GPU(Free)(pointer)); }

/// Copies between any two of host and device memory, and returns when the copy is done.
inline RuntimeError copy_memory(void* to, const void* from, std::size_t bytes) {
    if (auto error = detail::checked(OPS_GPU(Memcpy)(to, from, bytes, OPS_GPU(MemcpyDefault)))) {
        return error;
    }
    return detail::checked(OPS_GPU(StreamSynchronize)(Stream{}));
}

/// Creates a stream.
inline RuntimeError create_stream(Stream* stream) {
    return detail::checked(OPS_GPU(StreamCreate)(stream));
}

/// Destroys a stream once its work is done.
inline RuntimeError destroy_stream(Stream stream) {
    return detail::checked(OPS_GPU(StreamDestroy)(stream));
}

namespace detail {

/// Waits for the work on a stream.
inline RuntimeError wait_for(Stream stream) { return checked(OPS_GPU(StreamSynchronize)(stream)); }

/// False if work on the stream runs, rather than going into a graph.
inline bool may_be_capturing(Stream stream) {
    auto status = OPS_GPU(StreamCaptureStatusNone);
    return OPS_GPU(StreamIsCapturing)(stream, &status) != OPS_GPU(Success) ||
           status != OPS_GPU(StreamCaptureStatusNone);
}

inline RuntimeError current_device(int& device) { return checked(OPS_GPU(GetDevice)(&device)); }

/// Calls `action` in relaxed mode, in which setting something up does not end a capture.
template <class Action>
RuntimeError beside_capture(const Action& action) {
    auto mode = OPS_GPU(StreamCaptureModeRelaxed);
    if (auto error = checked(OPS_GPU(ThreadExchangeStreamCaptureMode)(&mode))) return error;
    const RuntimeError error = action();
    static_cast<void>(OPS_GPU(ThreadExchangeStreamCaptureMode)(&mode));
    return error;
}

/// Lets every device reach some host memory.
inline RuntimeError register_host_memory(void* memory, std::size_t bytes, void** on_device) {
#if defined(OPS_BACKEND_HIP)
    constexpr unsigned flags = hipHostRegisterPortable | hipHostRegisterMapped;
#else
    constexpr unsigned flags = cudaHostRegisterPortable | cudaHostRegisterMapped;
#endif
    return beside_capture([&] {
        if (auto error = checked(OPS_GPU(HostRegister)(memory, bytes, flags))) return error;
        const RuntimeError error = checked(OPS_GPU(HostGetDevicePointer)(on_device, memory, 0));
        if (error) static_cast<void>(OPS_GPU(HostUnregister)(memory));
        return error;
    });
}

#if defined(OPS_BACKEND_HIP)

/// A pool that keeps its memory. The default pool unmaps its own at each synchronisation, and on
/// some GPUs ROCm 7 then serves wrong data from the next allocation.
inline RuntimeError create_pool(::hipMemPool_t& pool, int device) {
    ::hipMemPoolProps properties{};
    properties.allocType = ::hipMemAllocationTypePinned;
    properties.location = {::hipMemLocationTypeDevice, device};
    if (auto error = checked(::hipMemPoolCreate(&pool, &properties))) return error;
    std::uint64_t kept = UINT64_MAX;
    const RuntimeError error =
        checked(::hipMemPoolSetAttribute(pool, ::hipMemPoolAttrReleaseThreshold, &kept));
    if (error) static_cast<void>(::hipMemPoolDestroy(pool));
    return error;
}

inline RuntimeError allocate_async(void** pointer, std::size_t bytes, Stream stream) {
    static constinit std::array<std::atomic<::hipMemPool_t>, 256> pools{};
    int device = 0;
    if (auto error = current_device(device)) return error;
    if (device >= std::ssize(pools)) return {"a call on a device past 255 needs a workspace"};
    std::atomic<::hipMemPool_t>& pool = pools[static_cast<std::size_t>(device)];
    if (pool == nullptr) {
        const RuntimeError failed = beside_capture([&] {
            ::hipMemPool_t made{}, none{};
            if (auto error = create_pool(made, device)) return error;
            const bool is_first = pool.compare_exchange_strong(none, made);
            return is_first ? RuntimeError{} : checked(::hipMemPoolDestroy(made));
        });
        if (failed) return failed;
    }
    return checked(::hipMallocFromPoolAsync(pointer, bytes, pool, stream));
}

#else

inline RuntimeError allocate_async(void** pointer, std::size_t bytes, Stream stream) {
    return checked(::cudaMallocAsync(pointer, bytes, stream));
}

#endif

inline RuntimeError release_async(void* pointer, Stream stream) {
    return checked(OPS_GPU(FreeAsync)(pointer, stream));
}

/// The platform's memset. Operations use `zero_async`, which is safe in a capture.
inline RuntimeError memset_zero(void* pointer, std::size_t bytes, Stream stream) {
    return checked(OPS_GPU(MemsetAsync)(pointer, 0, bytes, stream));
}

inline RuntimeError describe_device(DeviceProperties& described, int device) {
#if defined(OPS_BACKEND_HIP)
    ::hipDeviceProp_t properties{};
    if (auto error = checked(::hipGetDeviceProperties(&properties, device))) return error;
    const std::string target = properties.gcnArchName;  // such as "gfx942:sramecc+:xnack-"
    const std::string architecture = target.substr(0, target.find(':'));
#else
    ::cudaDeviceProp properties{};
    if (auto error = checked(::cudaGetDeviceProperties(&properties, device))) return error;
    const std::string architecture =
        "sm_" + std::to_string(properties.major) + std::to_string(properties.minor);
#endif
    described = {properties.name, architecture, properties.multiProcessorCount,
                 properties.l2CacheSize, properties.warpSize};
    return {};
}

/// Clears the thread's record of a failed call, which the platform's sort would take for its own.
inline void forget_last_error() { static_cast<void>(OPS_GPU(GetLastError)()); }

/// Measures the work that `enqueue` puts on the stream, and waits for it.
inline RuntimeError time_on_device(double& seconds, Stream stream,
                                   const std::function<void()>& enqueue) {
    struct Event {
        OPS_GPU(Event_t) handle {};
        ~Event() {
            if (handle != nullptr) static_cast<void>(OPS_GPU(EventDestroy)(handle));
        }
    } start, stop;
    if (auto error = checked(OPS_GPU(EventCreate)(&start.handle))) return error;
    if (auto error = checked(OPS_GPU(EventCreate)(&stop.handle))) return error;
    if (auto error = checked(OPS_GPU(EventRecord)(start.handle, stream))) return error;
    enqueue();
    if (auto error = checked(OPS_GPU(EventRecord)(stop.handle, stream))) return error;
    if (auto error = checked(OPS_GPU(EventSynchronize)(stop.handle))) return error;
    float milliseconds = 0;
    const auto error = checked(OPS_GPU(EventElapsedTime)(&milliseconds, start.handle, stop.handle));
    seconds = 1e-3 * milliseconds;
    return error;
}

/// Work captured once from a stream, to be replayed.
class Graph {
  public:
    Graph() = default;
    Graph(const Graph&) = delete;
    Graph& operator=(const Graph&) = delete;
    ~Graph() {
        if (executable_ != nullptr) static_cast<void>(OPS_GPU(GraphExecDestroy)(executable_));
        if (graph_ != nullptr) static_cast<void>(OPS_GPU(GraphDestroy)(graph_));
    }

    /// `enqueue` must not throw, and what it refers to must outlive the graph.
    RuntimeError capture(Stream stream, const std::function<void()>& enqueue) {
        const auto mode = OPS_GPU(StreamCaptureModeThreadLocal);
        if (auto error = checked(OPS_GPU(StreamBeginCapture)(stream, mode))) return error;
        enqueue();
        if (auto error = checked(OPS_GPU(StreamEndCapture)(stream, &graph_))) return error;
#if defined(OPS_BACKEND_HIP)
        return checked(::hipGraphInstantiate(&executable_, graph_, nullptr, nullptr, 0));
#else
        return checked(::cudaGraphInstantiateWithFlags(&executable_, graph_, 0));
#endif
    }

    RuntimeError replay(Stream stream) const {
        return checked(OPS_GPU(GraphLaunch)(executable_, stream));
    }

  private:
    OPS_GPU(Graph_t) graph_ {};
    OPS_GPU(GraphExec_t) executable_ {};
};

}  // namespace detail
}  // namespace ops
