// The runtime of the host backend: device memory is the heap, and all work is done at once,
// unless a graph is capturing it.
// gpu_runtime.hpp documents each name.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstring>
#include <functional>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include "ops/backend/platform.hpp"

namespace ops {

namespace detail {

struct HostStream;
inline constexpr std::align_val_t host_alignment{256};

/// What a graph holds. As on a GPU, a call that would wait for the device spoils the capture.
struct Capture {
    std::vector<std::function<RuntimeError()>> work;
    std::vector<void*> memory;
    RuntimeError error;
};

inline Capture*& this_threads_capture() {
    thread_local Capture* capture = nullptr;
    return capture;
}

/// Does a stream's work now, or adds it to the graph that is being captured.
inline RuntimeError submit(std::function<RuntimeError()> work) {
    Capture* capture = this_threads_capture();
    if (capture == nullptr) return work();
    capture->work.push_back(std::move(work));
    return {};
}

inline RuntimeError refuse_during_capture() {
    Capture* capture = this_threads_capture();
    if (capture == nullptr) return {};
    return capture->error = {"a call that synchronises is not allowed during a capture"};
}

inline RuntimeError allocate_on_heap(void** pointer, std::size_t bytes) {
    *pointer = ::operator new(bytes, host_alignment, std::nothrow);
    return {*pointer == nullptr ? "out of memory" : nullptr};
}

}  // namespace detail

using Stream = detail::HostStream*;

inline RuntimeError allocate(void** pointer, std::size_t bytes) {
    if (auto error = detail::refuse_during_capture()) return error;
    return detail::allocate_on_heap(pointer, bytes);
}

inline RuntimeError release(void* pointer) {
    ::operator delete(pointer, detail::host_alignment);
    return detail::refuse_during_capture();
}

inline RuntimeError copy_memory(void* to, const void* from, std::size_t bytes) {
    if (auto error = detail::refuse_during_capture()) return error;
    if (bytes > 0) std::memcpy(to, from, bytes);
    return {};
}

inline RuntimeError create_stream(Stream* stream) {
    *stream = nullptr;
    return {};
}

inline RuntimeError destroy_stream(Stream /*stream*/) { return {}; }

namespace detail {

inline RuntimeError wait_for(Stream /*stream*/) { return refuse_during_capture(); }
inline bool may_be_capturing(Stream /*stream*/) { return this_threads_capture() != nullptr; }

inline RuntimeError allocate_async(void** pointer, std::size_t bytes, Stream /*stream*/) {
    return allocate_on_heap(pointer, bytes);
}

inline RuntimeError release_async(void* pointer, Stream stream) {
    if (!may_be_capturing(stream)) return release(pointer);
    this_threads_capture()->memory.push_back(pointer);
    return {};
}

inline RuntimeError memset_zero(void* pointer, std::size_t bytes, Stream /*stream*/) {
    return submit([=] {
        std::memset(pointer, 0, bytes);
        return RuntimeError{};
    });
}

inline RuntimeError current_device(int& device) {
    device = 0;
    return {};
}

inline RuntimeError describe_device(DeviceProperties& described, int /*device*/) {
    described = {"host backend (CPU fibers)", "host"};
    return {};
}

inline void forget_last_error() {}

inline RuntimeError time_on_device(double& seconds, Stream /*stream*/,
                                   const std::function<void()>& enqueue) {
    const auto start = std::chrono::steady_clock::now();
    enqueue();
    seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return {};
}

class Graph {
  public:
    Graph() = default;
    Graph(const Graph&) = delete;
    Graph& operator=(const Graph&) = delete;
    ~Graph() {
        for (void* pointer : captured_.memory) ::operator delete(pointer, host_alignment);
    }

    RuntimeError capture(Stream /*stream*/, const std::function<void()>& enqueue) {
        this_threads_capture() = &captured_;
        enqueue();
        this_threads_capture() = nullptr;
        return captured_.error;
    }

    RuntimeError replay(Stream /*stream*/) const {
        for (const auto& work : captured_.work) {
            if (auto error = work()) return error;
        }
        return {};
    }

  private:
    Capture captured_;
};

}  // namespace detail
}  // namespace ops
