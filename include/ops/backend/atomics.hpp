// The atomics that few kernels need: a maximum, an or, a lock on the device, and words that the
// host reads while the kernel runs. Host memory gets only loads and stores, because not every PCIe
// link carries a read-modify-write.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "ops/backend/device.hpp"

namespace ops::detail {

/// `add_atomic` in device memory, without the old value. Left to itself, ptxas has that sent back
/// in any kernel that holds a fence.
template <class T>
OPS_DEVICE void scatter_add(T* address, T value) {
#if defined(__CUDA_ARCH__)
    if constexpr (std::is_same_v<T, float>) {
        asm volatile("red.global.add.f32 [%0], %1;" ::"l"(address), "f"(value) : "memory");
    } else if constexpr (std::is_same_v<T, double>) {
        asm volatile("red.global.add.f64 [%0], %1;" ::"l"(address), "d"(value) : "memory");
    } else {
        add_atomic(address, value);
    }
#else
    add_atomic(address, value);
#endif
}

/// Raises a word in device memory to `value`, if it is lower.
OPS_DEVICE void max_atomic(std::uint64_t* address, std::uint64_t value) {
#if defined(OPS_BACKEND_HOST)
    *address = std::max(*address, value);
#else
    atomicMax(reinterpret_cast<unsigned long long*>(address), value);
#endif
}

/// The same for 32 bits, in device or shared memory.
OPS_DEVICE void max_atomic(std::uint32_t* address, std::uint32_t value) {
#if defined(OPS_BACKEND_HOST)
    *address = std::max(*address, value);
#else
    atomicMax(address, value);
#endif
}

/// Sets bits of a word in device memory.
OPS_DEVICE void or_atomic(std::uint32_t* address, std::uint32_t bits) {
#if defined(OPS_BACKEND_HOST)
    *address |= bits;
#else
    atomicOr(address, bits);
#endif
}

/// A relaxed, system-scope load from mapped host memory.
OPS_DEVICE std::int64_t load_from_host(const std::int64_t* address) {
#if defined(OPS_BACKEND_CUDA)
    return *static_cast<const volatile std::int64_t*>(address);
#else
    return __atomic_load_n(address, __ATOMIC_RELAXED);
#endif
}

/// A relaxed, system-scope store to mapped host memory.
OPS_DEVICE void store_to_host(std::int64_t* address, std::int64_t word) {
#if defined(OPS_BACKEND_CUDA)
    *static_cast<volatile std::int64_t*>(address) = word;
#else
    __atomic_store_n(address, word, __ATOMIC_RELAXED);
#endif
}

/// Orders the thread's accesses, as the host and every device see them.
OPS_DEVICE void fence_system() {
#if defined(OPS_BACKEND_HIP)
    __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "");
#elif defined(OPS_BACKEND_CUDA)
    __threadfence_system();
#else
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

/// Calls `action` under a try-lock, and skips it if another thread holds that. Each device has one
/// lock for each `Tag` and loaded module. `action` must not wait for other threads.
template <class Tag, class Action>
OPS_DEVICE void unless_busy(const Action& action) {
#if defined(OPS_BACKEND_HOST)
    action();  // a fiber runs until it waits
#else
    static std::uint64_t lock;
    if (load_atomic(&lock) != 0) return;
    if (atomicExch(reinterpret_cast<unsigned long long*>(&lock), 1ULL) != 0) return;
    action();
    fence_system();
    store_atomic(&lock, 0);
#endif
}

}  // namespace ops::detail
