// Kernel intrinsics and launches on HIP and CUDA.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "ops/backend/gpu_runtime.hpp"
#include "ops/backend/gpu_shared.hpp"

#if defined(OPS_BACKEND_HIP)
#include <hip/hip_runtime.h>

#include "ops/backend/gpu_permute.hpp"
#include "ops/backend/gpu_preload.hpp"
#define OPS_KERNEL_ARGUMENT
#define OPS_WHOLE_WAVE(intrinsic, ...) intrinsic(__VA_ARGS__)
#else
#include <cuda_runtime.h>
#define OPS_KERNEL_ARGUMENT __grid_constant__
#define OPS_WHOLE_WAVE(intrinsic, ...) intrinsic##_sync(~0U, __VA_ARGS__)
#endif

namespace ops {

/// The calling thread's position in its block. Blocks are one-dimensional.
OPS_DEVICE int thread_index() { return static_cast<int>(threadIdx.x); }

/// The calling block's position in the launch.
OPS_DEVICE std::uint32_t block_index() { return blockIdx.y * gridDim.x + blockIdx.x; }

/// Lanes in a wave: 32 or 64. One HIP binary can hold both, so this is no constant expression.
OPS_DEVICE int wave_size() {
#if defined(OPS_BACKEND_HIP)
    return static_cast<int>(warpSize);
#else
    return 32;
#endif
}

/// Waits for every thread of the block, and orders their shared-memory accesses.
OPS_DEVICE void sync_block() { __syncthreads(); }

namespace detail {

template <class T, class Shuffle>
OPS_DEVICE T shuffle_words(T value, Shuffle shuffle) {
    int words[(sizeof(T) + 3) / 4] = {};
    __builtin_memcpy(words, &value, sizeof(T));
    OPS_UNROLL
    for (int& word : words) word = shuffle(word);
    __builtin_memcpy(&value, words, sizeof(T));
    return value;
}

}  // namespace detail

/// The value of the lane `distance` below, or the caller's own if there is none. Every lane of the
/// wave must make the call.
template <class T>
OPS_DEVICE T shuffle_up(T value, int distance) {
    return detail::shuffle_words(value, [=](int word) {
        return OPS_WHOLE_WAVE(__shfl_up, word, static_cast<unsigned>(distance));
    });
}

/// The value of the lane `distance` above, or the caller's own if there is none. Every lane of the
/// wave must make the call.
template <class T>
OPS_DEVICE T shuffle_down(T value, int distance) {
    return detail::shuffle_words(value, [=](int word) {
        return OPS_WHOLE_WAVE(__shfl_down, word, static_cast<unsigned>(distance));
    });
}

/// The value of lane `source`. Every lane of the wave must make the call.
template <class T>
OPS_DEVICE T shuffle_from(T value, int source) {
    return detail::shuffle_words(value, [=](int word) {
#if defined(__HIP_DEVICE_COMPILE__)
        return detail::permute::from(word, source);
#else
        return OPS_WHOLE_WAVE(__shfl, word, source);
#endif
    });
}

namespace detail {

/// The lanes whose `vote` is true, as bits. Every lane of the wave must make the call.
OPS_DEVICE std::uint64_t ballot(bool vote) { return OPS_WHOLE_WAVE(__ballot, vote); }

/// Waits for every lane of the wave, and orders their shared-memory accesses.
OPS_DEVICE void sync_wave() {
#if defined(OPS_BACKEND_HIP)
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
#else
    __syncwarp();
#endif
}

/// A pointer that the compiler knows to be to device memory, but whose origin it cannot trace.
template <class T>
OPS_DEVICE T* opaque(T* pointer) {
#if defined(__CUDA_ARCH__)
    asm("" : "+l"(pointer));
    __builtin_assume(__isGlobal(pointer));
#elif defined(__HIP_DEVICE_COMPILE__)
    // Clang would use flat instructions, whose waits also wait for shared memory. A plain cast
    // there and back would be folded away.
    using Global = __attribute__((address_space(1))) T;
    pointer = (T*)(Global*)reinterpret_cast<std::uintptr_t>(pointer);
#endif
    return pointer;
}

/// A word whose origin the compiler cannot trace.
OPS_DEVICE std::uint32_t opaque(std::uint32_t word) {
#if defined(__CUDA_ARCH__)
    asm("" : "+r"(word));
#endif
    return word;
}

/// The same, and each call gives one that the compiler cannot tell is that of another call.
OPS_DEVICE std::uint32_t renewed(std::uint32_t word) {
#if defined(__CUDA_ARCH__)
    asm volatile("" : "+r"(word));
#elif defined(__HIP_DEVICE_COMPILE__)
    asm volatile("" : "+v"(word));
#endif
    return word;
}

/// A loaded word or vector at its first use. Clang would otherwise move that use, or a copy, up to
/// a guarded load, which the wave would then wait for before it issues the next.
template <class T>
OPS_DEVICE T used_here(T loaded) {
#if defined(__HIP_DEVICE_COMPILE__)
    if constexpr (sizeof(T) == vector_bytes) {
        using Words = std::uint32_t __attribute__((ext_vector_type(4)));
        auto words = bit_cast<Words>(loaded);
        asm("" : "+v"(words));
        return bit_cast<T>(words);
    } else if (!__builtin_constant_p(loaded)) {
        asm("" : "+v"(loaded));
    }
#endif
    return loaded;
}

/// Adds one to a counter in device memory and returns its old value.
OPS_DEVICE std::uint32_t take_ticket(std::uint32_t* counter) { return atomicAdd(counter, 1U); }

/// Adds to a 32- or 64-bit number in device or shared memory, and returns its old value. Integers
/// wrap. On CUDA, an f32 addition in device memory flushes subnormals to zero.
template <class T>
OPS_DEVICE T add_atomic(T* address, T value) {
    if constexpr (std::is_integral_v<T>) {
        using Bits = std::conditional_t<sizeof(T) == 4, unsigned, unsigned long long>;
        return static_cast<T>(
            atomicAdd(reinterpret_cast<Bits*>(address), static_cast<Bits>(value)));
    } else {
        return atomicAdd(address, value);
    }
}

/// A device-scope atomic store. It orders nothing else, so the word must be the whole message.
OPS_DEVICE void store_atomic(std::uint64_t* address, std::uint64_t word) {
#if defined(OPS_BACKEND_HIP)
    __scoped_atomic_store_n(address, word, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
#else
    asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(address), "l"(word) : "memory");
#endif
}

/// The load that pairs with `store_atomic`.
OPS_DEVICE std::uint64_t load_atomic(const std::uint64_t* address) {
#if defined(OPS_BACKEND_HIP)
    return __scoped_atomic_load_n(address, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
#else
    std::uint64_t word;
    asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(address) : "memory");
    return word;
#endif
}

/// Starts bringing the line at an address of device memory into the shared cache, if the platform
/// can do that without a register to wait on.
OPS_DEVICE void prefetch([[maybe_unused]] const void* address) {
#if defined(__CUDA_ARCH__)
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

/// Moves 16 aligned bytes that will not be used again, and so should leave the cache first: CUB's
/// LOAD_CS and STORE_CS.
template <class V>
OPS_DEVICE V load_streaming(const V* address) {
#if defined(__CUDA_ARCH__)
    return bit_cast<V>(__ldcs(reinterpret_cast<const uint4*>(address)));
#else
    return *address;
#endif
}

template <class V>
OPS_DEVICE void store_streaming(V* address, const V& value) {
#if defined(__CUDA_ARCH__)
    __stcs(reinterpret_cast<uint4*>(address), bit_cast<uint4>(value));
#else
    *address = value;
#endif
}

/// A programmatic dependent launch: a kernel that `starts_early` may start once each block of the
/// one before it has made the first call, or has ended. It makes the second before it touches
/// memory.
OPS_DEVICE void let_next_kernel_start() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

OPS_DEVICE void wait_for_previous_kernel() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/// Lets other waves run while this one waits for another block.
OPS_DEVICE void back_off() {
#if defined(OPS_BACKEND_HIP)
    __builtin_amdgcn_s_sleep(1);
#else
    __nanosleep(50);
#endif
}

template <class Kernel>
__global__ __launch_bounds__(Kernel::threads) void entry(
    [[maybe_unused]] const OPS_KERNEL_ARGUMENT Kernel kernel, std::uint32_t blocks) {
#if defined(__HIP_DEVICE_COMPILE__)
    const Kernel& in_place = first_argument<Kernel>();
    if constexpr (can_preload<Kernel>)
        blocks = depend_on(in_place.preload(ArgumentLoader{}), blocks);
    if (block_index() < blocks) in_place();
#else
    if (block_index() >= blocks) return;
    kernel();
#endif
}

template <class Kernel>
const void* entry_of() {
    return reinterpret_cast<const void*>(&entry<Kernel>);
}

// A kernel may name a budget of `registers` per thread, which lets more blocks run at once. Only
// CUDA follows it. AMD's compiler meets a budget by spilling to scratch memory, so there the tiles
// are smaller instead.
#if defined(OPS_BACKEND_CUDA)
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
inline constexpr int resident_threads = 2048;
#else
inline constexpr int resident_threads = 1024;  // which a multiprocessor of any kind holds
#endif

template <class Kernel>
inline constexpr int resident_blocks =
    std::min(65536 / Kernel::registers, resident_threads) / Kernel::threads;

template <class Kernel>
__global__ __launch_bounds__(Kernel::threads, resident_blocks<Kernel>) void budgeted_entry(
    const OPS_KERNEL_ARGUMENT Kernel kernel, std::uint32_t blocks) {
    if (block_index() < blocks) kernel();
}

template <class Kernel>
    requires(Kernel::registers > 0)
const void* entry_of() {
    return reinterpret_cast<const void*>(&budgeted_entry<Kernel>);
}

/// Whether the kernel's code for this device has its wait, and a graph can hold such a launch.
template <class Kernel>
bool can_start_early() {
    enum class Answer : std::uint8_t { unknown, yes, no };
    static constinit std::array<std::atomic<Answer>, 64> answers{};
    int device = 0;
    if (current_device(device) || device >= std::ssize(answers)) return false;
    std::atomic<Answer>& answer = answers[static_cast<std::size_t>(device)];
    if (answer == Answer::unknown) {
        int driver = 0;
        ::cudaFuncAttributes code{};
        const bool can = ::cudaDriverGetVersion(&driver) == ::cudaSuccess && driver >= 12030 &&
                         ::cudaFuncGetAttributes(&code, entry_of<Kernel>()) == ::cudaSuccess &&
                         code.ptxVersion >= 90;
        answer = can ? Answer::yes : Answer::no;
    }
    return answer == Answer::yes;
}

inline RuntimeError launch_early(const void* entry, Grid grid, void** arguments, Stream stream) {
    ::cudaLaunchAttribute early{};
    early.id = ::cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    const ::cudaLaunchConfig_t config{
        dim3(grid.columns, grid.rows), dim3(grid.threads), 0, stream, &early, 1};
    return checked(::cudaLaunchKernelExC(&config, entry, arguments));
}
#endif

template <class Kernel>
RuntimeError launch_grid(Kernel kernel, Grid grid, Stream stream) {
    void* arguments[] = {&kernel, &grid.blocks};
#if defined(OPS_BACKEND_CUDA)
    if constexpr (requires { requires Kernel::starts_early; }) {
        if (can_start_early<Kernel>())
            return launch_early(entry_of<Kernel>(), grid, arguments, stream);
    }
#endif
    std::size_t shared_bytes = 0;
    if constexpr (backend == Backend::hip && requires { kernel.dynamic_shared_bytes(); }) {
        shared_bytes = static_cast<std::size_t>(kernel.dynamic_shared_bytes());
    }
    return checked(OPS_GPU(LaunchKernel)(entry_of<Kernel>(), dim3(grid.columns, grid.rows),
                                         dim3(grid.threads), arguments, shared_bytes, stream));
}

}  // namespace detail
}  // namespace ops
