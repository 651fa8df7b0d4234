// The runtime of the host backend: device memory is the heap, and all work is done at once.
// gpu_runtime.hpp documents each name.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstring>
#include <functional>
#include <new>
#include <string>

#include "ops/backend/platform.hpp"

namespace ops {

namespace detail {

struct HostStream;
inline constexpr std::align_val_t host_alignment{256};

}  // namespace detail

using Stream = detail::HostStream*;

inline RuntimeError allocate(void** pointer, std::size_t bytes) {
    *pointer = ::operator new(bytes, detail::host_alignment, std::nothrow);
    return {*pointer == nullptr ? "out of memory" : nullptr};
}

inline RuntimeError release(void* pointer) {
    ::operator delete(pointer, detail::host_alignment);
    return {};
}

inline RuntimeError copy_memory(void* to, const void* from, std::size_t bytes) {
    if (bytes > 0) std::memcpy(to, from, bytes);
    return {};
}

inline RuntimeError create_stream(Stream* stream) {
    *stream = nullptr;
    return {};
}

inline RuntimeError destroy_stream(Stream /*stream*/) { return {}; }

namespace detail {

inline RuntimeError wait_for(Stream /*stream*/) { return {}; }
inline bool may_be_capturing(Stream /*stream*/) { return false; }

inline RuntimeError allocate_async(void** pointer, std::size_t bytes, Stream /*stream*/) {
    return allocate(pointer, bytes);
}

inline RuntimeError release_async(void* pointer, Stream /*stream*/) { return release(pointer); }

inline RuntimeError zero_async(void* pointer, std::size_t bytes, Stream /*stream*/) {
    std::memset(pointer, 0, bytes);
    return {};
}

inline RuntimeError device_name(std::string& name) {
    name = "host backend (CPU fibers)";
    return {};
}

inline RuntimeError current_device(int& device) {
    device = 0;
    return {};
}

inline RuntimeError device_architecture(std::string& name, int /*device*/) {
    name = "host";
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
    RuntimeError capture(Stream /*stream*/, const std::function<void()>& enqueue) {
        work_ = enqueue;
        return {};
    }

    RuntimeError replay(Stream /*stream*/) const {
        work_();
        return {};
    }

  private:
    std::function<void()> work_;
};

}  // namespace detail
}  // namespace ops
