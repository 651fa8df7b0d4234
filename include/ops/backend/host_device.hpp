// Kernel intrinsics and launches on the host backend. gpu_device.hpp documents each name.
#pragma once

#include <cstdint>
#include <functional>
#include <source_location>
#include <type_traits>
#include <utility>

#include "ops/backend/host_runtime.hpp"
#include "ops/backend/host_scheduler.hpp"

namespace ops {

inline int thread_index() { return detail::Scheduler::current().thread_index(); }
inline std::uint32_t block_index() { return detail::Scheduler::current().block_index(); }
inline int wave_size() { return host_schedule().wave_size; }

inline void sync_block(std::source_location site = std::source_location::current()) {
    detail::Scheduler::current().wait(detail::Wait::barrier, site.line());
}

// A lambda as the default tag would differ between two files that inline one kernel.
template <class T, class Tag = void>
T& shared(std::source_location site = std::source_location::current()) {
    static_assert(std::is_trivially_default_constructible_v<T>);
    static char type;
    if (!std::is_void_v<Tag>) site = {};
    const detail::SharedKey key{&type, site.line(), site.column(), site.function_name()};
    return *static_cast<T*>(detail::Scheduler::current().shared(key, sizeof(T)));
}

template <class T>
T shuffle_up(T value, int distance, std::source_location site = std::source_location::current()) {
    return detail::Scheduler::current().shuffle(value, -distance, site.line());
}

template <class T>
T shuffle_down(T value, int distance, std::source_location site = std::source_location::current()) {
    return detail::Scheduler::current().shuffle(value, distance, site.line());
}

template <class T>
T shuffle_from(T value, int source, std::source_location site = std::source_location::current()) {
    const int offset = source - thread_index() % wave_size();
    return detail::Scheduler::current().shuffle(value, offset, site.line());
}

namespace detail {

inline std::uint64_t ballot(bool vote,
                            std::source_location site = std::source_location::current()) {
    return Scheduler::current().ballot(vote, site.line());
}

inline void sync_wave(std::source_location site = std::source_location::current()) {
    Scheduler::current().wait(Wait::shuffle, site.line());
}

template <class T>
T opaque(T value) {
    return value;
}

inline std::uint32_t renewed(std::uint32_t word) { return word; }

template <class T>
T used_here(T loaded) {
    return loaded;
}

// The fibers of a launch share one CPU thread, so plain accesses are atomic. Each one first gives
// way, which lets blocks overtake each other wherever they communicate.
inline std::uint32_t take_ticket(std::uint32_t* counter) {
    Scheduler::current().wait(Wait::turn);
    return (*counter)++;
}

template <class T>
T add_atomic(T* address, T value) {
    Scheduler::current().wait(Wait::turn);
    const T old = *address;
    if constexpr (std::is_integral_v<T>) {
        __builtin_add_overflow(*address, value, address);
    } else {
        *address += value;
    }
    return old;
}

inline void store_atomic(std::uint64_t* address, std::uint64_t word) {
    Scheduler::current().wait(Wait::turn);
    *address = word;
}

inline std::uint64_t load_atomic(const std::uint64_t* address) { return *address; }
inline void prefetch(const void* address) {
    static_cast<void>(*static_cast<const volatile char*>(address));
}
template <class V>
V load_streaming(const V* address) {
    return *address;
}
template <class V>
void store_streaming(V* address, const V& value) {
    *address = value;
}
inline void let_next_kernel_start() {}
inline void wait_for_previous_kernel() {}
inline void back_off() { Scheduler::current().wait(Wait::other_block); }

inline RuntimeError launch_grid(std::function<void()> kernel, Grid grid, Stream /*stream*/) {
    if (std::uint64_t{grid.columns} * grid.threads > UINT32_MAX) {
        return {"grid × block reaches 2^32 in one dimension"};
    }
    return submit([kernel = std::move(kernel), grid] {
        return Scheduler(grid.threads, [&] { kernel(); }).run(grid.blocks);
    });
}

}  // namespace detail
}  // namespace ops
