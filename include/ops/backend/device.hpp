// What a kernel can ask of the platform. gpu_device.hpp documents each name, and host_device.hpp
// defines the same ones on CPU fibers.
#pragma once

#include <cstdint>

#include "ops/backend/runtime.hpp"

#if defined(OPS_BACKEND_HOST)
#include "ops/backend/host_device.hpp"
#elif OPS_COMPILES_KERNELS
#include "ops/backend/gpu_device.hpp"
#else
#error "this header holds kernel code: compile the file as HIP or CUDA"
#endif

namespace ops {

/// The calling thread's position in its wave.
OPS_DEVICE int lane_index() {
    return static_cast<int>(static_cast<unsigned>(thread_index()) %
                            static_cast<unsigned>(wave_size()));
}

/// The position of the calling thread's wave in its block.
OPS_DEVICE int wave_index() {
    return static_cast<int>(static_cast<unsigned>(thread_index()) /
                            static_cast<unsigned>(wave_size()));
}

namespace detail {

/// `shared<T, Tag>()` for a buffer of which a launch may use only the start, or nothing. A CU of
/// AMD's has little shared memory for its threads, so there the launch takes only the kernel's
/// `dynamic_shared_bytes()`, and all such buffers of a kernel share those.
template <class T, class Tag>
OPS_DEVICE T& dynamic_shared() {
#if defined(OPS_BACKEND_HIP)
    extern __shared__ __attribute__((aligned(vector_bytes))) char dynamic_bytes[];
    return *reinterpret_cast<T*>(dynamic_bytes);
#else
    return shared<T, Tag>();
#endif
}

}  // namespace detail

/// Runs `kernel()` on every thread of `blocks` blocks. The kernel is a trivially copyable object
/// with an `OPS_DEVICE void operator()() const`; inside it `block_index()` counts from 0 to
/// `blocks` - 1, which may be up to 2^31 - 1. A block has `Kernel::threads` threads, or fewer if
/// `threads` says so; the first is a multiple of 64, and the second of `widest_wave_size`.
template <class Kernel>
RuntimeError launch(const Kernel& kernel, std::uint32_t blocks, Stream stream = {},
                    int threads = Kernel::threads) {
    static_assert(Kernel::threads % max_wave_size == 0, "a block holds whole waves of any size");
    if (threads <= 0 || threads > Kernel::threads || threads % widest_wave_size != 0) {
        return {"threads must be whole waves, up to Kernel::threads"};
    }
    if (blocks == 0) return {};
    // HIP wants grid × block below 2^32 in each dimension, so a long grid is folded into rows.
    constexpr std::uint32_t widest = UINT32_MAX / Kernel::threads;
    const std::uint32_t rows = (blocks - 1) / widest + 1;
    const detail::Grid grid{blocks, (blocks - 1) / rows + 1, rows,
                            static_cast<std::uint32_t>(threads)};
    return detail::launch_grid(kernel, grid, stream);
}

}  // namespace ops
