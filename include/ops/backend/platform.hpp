// Chooses the backend and defines the function qualifiers that differ between compilers.
#pragma once

#include <cstdint>
#include <string>

#if __cplusplus <= 201703L
#error "ops needs C++20: compile with -std=c++20"
#endif

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "ops needs infinities and NaN: remove -ffinite-math-only (-ffast-math and -Ofast imply it)"
#endif

// The CMake target names the backend, so that plain C++ files agree with the GPU files beside
// them. Without it the compiler decides.
#if !defined(OPS_BACKEND_HIP) && !defined(OPS_BACKEND_CUDA) && !defined(OPS_BACKEND_HOST)
#if defined(__HIP__)
#define OPS_BACKEND_HIP 1
#elif defined(__CUDACC__)
#define OPS_BACKEND_CUDA 1
#else
#define OPS_BACKEND_HOST 1
#endif
#endif

// OPS_COMPILES_KERNELS is 0 where a plain C++ compiler reads the headers of a GPU backend. Such a
// file sees the types and the runtime, but cannot call an operation. The project's own build
// defines OPS_PRECOMPILED, with which plain C++ on any backend links against instances compiled
// elsewhere.
#if !defined(OPS_BACKEND_HOST) && (defined(__HIP__) || defined(__CUDACC__))
#define OPS_COMPILES_KERNELS 1
#define OPS_DEVICE __attribute__((device, always_inline)) inline
#define OPS_HOST_DEVICE __attribute__((host, device, always_inline)) inline
#else
#if defined(OPS_BACKEND_HOST) && (!defined(OPS_PRECOMPILED) || defined(OPS_KERNEL_SOURCE))
#define OPS_COMPILES_KERNELS 1
#else
#define OPS_COMPILES_KERNELS 0
#endif
#define OPS_DEVICE inline
#define OPS_HOST_DEVICE inline
#endif

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define OPS_UNROLL _Pragma("unroll")
#define OPS_NO_UNROLL _Pragma("unroll 1")
#else
#define OPS_UNROLL
#define OPS_NO_UNROLL
#endif

namespace ops {

/// The platforms that run the kernels. `host` runs them on CPU fibers.
enum class Backend { hip, cuda, host };

/// The backend that this file is compiled for.
#if defined(OPS_BACKEND_HIP)
inline constexpr Backend backend = Backend::hip;
#elif defined(OPS_BACKEND_CUDA)
inline constexpr Backend backend = Backend::cuda;
#else
inline constexpr Backend backend = Backend::host;
#endif

/// The fewest lanes in a wave on any backend. It sizes shared arrays that hold a value per wave.
inline constexpr int min_wave_size = 32;

/// The most lanes in a wave on any backend. Block sizes are multiples of it.
inline constexpr int max_wave_size = 64;

/// The most on this backend. A block that is sized at run time need only be a multiple of it.
inline constexpr int widest_wave_size = backend == Backend::cuda ? min_wave_size : max_wave_size;

/// The widest load or store on any backend, in bytes.
inline constexpr int vector_bytes = 16;

/// What a runtime call returns: true, with the platform's message, if it failed. It converts to
/// a `Status`.
struct [[nodiscard]] RuntimeError {
    const char* message = nullptr;
    explicit operator bool() const { return message != nullptr; }
};

namespace detail {

#if defined(__NVCC__)
struct ThreeOptions {
    int first = 0, second = 0, third = 0;
};
static_assert(ThreeOptions{.first = 1, .third = 1}.third == 1,
              "this nvcc silently drops options from a designated initialiser: use 12.1 or later");
#endif

/// Whether an array that is only ever copied whole stays in registers. Clang puts it in AMD's
/// scratch memory, and the host backend tests the way around that.
inline constexpr bool copies_stay_in_registers = backend == Backend::cuda;

/// A size is 0 if the platform does not give it.
struct DeviceProperties {
    std::string name;          // of the product
    std::string architecture;  // such as "gfx942" or "sm_90"
    int multiprocessors = 0;
    int cache_bytes = 0;
    int wave_size = 0;
};

/// A launch of `blocks` blocks, laid out as `columns` × `rows`, which may be a few more.
struct Grid {
    std::uint32_t blocks, columns, rows, threads;
};

}  // namespace detail
}  // namespace ops
