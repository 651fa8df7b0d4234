// What plans and picks know of the current device. The runtime is asked once for each.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <iterator>
#include <memory>
#include <string>

#include "ops/backend/runtime.hpp"

namespace ops::detail {

inline constexpr int most_devices = 256;

/// The defaults are an H100's. They stand in on the host backend, and where there is no device.
struct GpuSize {
    int multiprocessors = 132;
    int cache_bytes = 50 << 20;  // of L2
    int wave_size = min_wave_size;
};

struct Gpu {
    std::string architecture;
    GpuSize size;
};

/// Where a device's description is kept. -1 stands for none.
inline std::atomic<const Gpu*>& known_gpu(int device) {
    static constinit std::array<std::atomic<const Gpu*>, 1 + most_devices> known{};
    return *std::next(known.begin(), device + 1);
}

inline int current_device_or_none() {
    int device = 0;
    return current_device(device) || device >= most_devices ? -1 : device;
}

/// It takes no lock and frees nothing, so a call may come after a fork or during an exit.
inline const Gpu& current_gpu() {
    const int device = current_device_or_none();
    std::atomic<const Gpu*>& slot = known_gpu(device);
    if (const Gpu* gpu = slot) return *gpu;

    auto gpu = std::make_unique<Gpu>();
    DeviceProperties properties;
    if (device >= 0 && !describe_device(properties, device)) {
        gpu->architecture = properties.architecture;
        if (properties.multiprocessors > 0) gpu->size.multiprocessors = properties.multiprocessors;
        if (properties.cache_bytes > 0) gpu->size.cache_bytes = properties.cache_bytes;
        if (properties.wave_size > 0) gpu->size.wave_size = properties.wave_size;
    }
    const Gpu* first = nullptr;
    return slot.compare_exchange_strong(first, gpu.get()) ? *gpu.release() : *first;
}

/// For counts of work. Neither a grid nor a workspace may depend on it.
inline int current_wave_size() {
    return backend == Backend::cuda ? min_wave_size : current_gpu().size.wave_size;
}

/// What fills the current device as well as `count` blocks, lines or loads fill an H100.
inline int scaled_to_gpu(int count) {
    const std::int64_t all = std::int64_t{count} * current_gpu().size.multiprocessors;
    return static_cast<int>(all / GpuSize{}.multiprocessors);
}

/// The same share of the current device's L2 as so many `bytes` are of an H100's.
inline std::int64_t scaled_to_cache(int bytes) {
    return std::int64_t{bytes} * current_gpu().size.cache_bytes / GpuSize{}.cache_bytes;
}

/// Plans and picks as for another GPU from now on. `gpu` must outlive every call.
inline void assume_gpu(const Gpu& gpu) { known_gpu(current_device_or_none()) = &gpu; }

}  // namespace ops::detail
