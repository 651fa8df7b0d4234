// Shared memory on HIP and CUDA.
#pragma once

#include <type_traits>

#include "ops/backend/platform.hpp"

#if defined(OPS_BACKEND_HIP)
#include <hip/hip_runtime.h>
#endif

namespace ops {

namespace detail {

template <class T, class Tag>
OPS_DEVICE T& shared_object() {
    static_assert(std::is_trivially_default_constructible_v<T>);
    __shared__ T object;
    return object;
}

}  // namespace detail

#if defined(OPS_BACKEND_HIP)

/// `shared<T>()` is an uninitialised object in the block's shared memory. As with a `__shared__`
/// variable, each place in the source has its own, unless they name the same `T` and `Tag`.
template <class T, class Tag = decltype([] {})>
OPS_DEVICE T& shared() {
    return detail::shared_object<T, Tag>();
}

#elif !defined(__CUDA_ARCH__)

// nvcc's host pass only checks the call, and in 12.1 the form below crashes it.
template <class T, class Tag = void>
OPS_DEVICE T& shared() {
    return detail::shared_object<T, Tag>();
}

#else

// nvcc takes a lambda as the default argument of a variable template only, and cannot name a device
// function after it. So each lambda draws a number: a site is taken once its friend is defined.
namespace detail {

#pragma nv_diagnostic push
#pragma nv_diag_suppress 1301
template <class T, int Number>
struct Site {
    friend auto is_taken(Site);
};
#pragma nv_diagnostic pop

template <class T, int Number>
struct TakenSite {
    friend auto is_taken(Site<T, Number>) {}
};

template <class T, class Unique, int Number = 0>
constexpr int draw_site() {
    if constexpr (requires(Site<T, Number> site) { is_taken(site); }) {
        return draw_site<T, Unique, Number + 1>();
    } else {
        static_assert(sizeof(TakenSite<T, Number>) > 0);
        return Number;
    }
}

template <class T, class Tag, class Unique>
using SharedTag = std::conditional_t<std::is_void_v<Tag>, Site<T, draw_site<T, Unique>()>, Tag>;

}  // namespace detail

template <class T, class Tag = void, class Unique = decltype([] {})>
inline constexpr auto shared = &detail::shared_object<T, detail::SharedTag<T, Tag, Unique>>;

#endif

}  // namespace ops
