// The platform's own stable radix sort.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/backend/device.hpp"

#if defined(OPS_BACKEND_HIP)
#include <rocprim/device/device_radix_sort.hpp>
#elif defined(OPS_BACKEND_CUDA)
#include <cub/device/device_radix_sort.cuh>
#else
#include <algorithm>
#endif

namespace ops::detail {

/// Sorts `count` words that are in the order of their bits below `first_bit`, and have none from
/// `last_bit` on. If `scratch` is null, it only sets `bytes` to the size that that needs.
/// `last_bit` is below the width of a word, or rocPRIM's mask would overflow and lose words.
template <class Word>
RuntimeError sort_words(void* scratch, std::size_t& bytes, const Word* from, Word* to,
                        std::int64_t count, [[maybe_unused]] int first_bit,
                        [[maybe_unused]] int last_bit, [[maybe_unused]] Stream stream) {
#if defined(OPS_BACKEND_HIP)
    // rocPRIM checks its launches with hipGetLastError, which since HIP 7 keeps an error until it
    // is read: an earlier failure that the caller has dealt with would fail the sort.
    if (scratch != nullptr) static_cast<void>(::hipGetLastError());
    return checked(::rocprim::radix_sort_keys(
        scratch, bytes, from, to, static_cast<std::size_t>(count), static_cast<unsigned>(first_bit),
        static_cast<unsigned>(last_bit), stream));
#elif defined(OPS_BACKEND_CUDA)
    return checked(::cub::DeviceRadixSort::SortKeys(scratch, bytes, from, to, count, first_bit,
                                                    last_bit, stream));
#else
    if (scratch == nullptr) {
        bytes = 0;
    } else {
        std::sort(to, std::copy_n(from, count, to));
    }
    return {};
#endif
}

}  // namespace ops::detail
