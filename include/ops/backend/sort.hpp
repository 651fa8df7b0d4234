// The platform's own stable radix sort.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/backend/device.hpp"

#if defined(OPS_BACKEND_HIP)
#include <rocprim/device/device_radix_sort.hpp>
#include <rocprim/rocprim_version.hpp>
#elif defined(OPS_BACKEND_CUDA)
#include <cub/device/device_radix_sort.cuh>
#else
#include <algorithm>
#include <numeric>
#include <utility>
#endif

namespace ops::detail {

/// The platform's call. If `scratch` is null, it only sets `bytes` to the size that it needs.
template <class Word>
RuntimeError call_platform_sort(void* scratch, std::size_t& bytes, const Word* from, Word* to,
                                std::int64_t count, int first_bit, [[maybe_unused]] int last_bit,
                                [[maybe_unused]] Stream stream) {
#if defined(OPS_BACKEND_HIP)
    const auto sort = [&]<class Config>(Config /*unused*/) {
        return checked(::rocprim::radix_sort_keys<Config>(
            scratch, bytes, from, to, static_cast<std::size_t>(count),
            static_cast<unsigned>(first_bit), static_cast<unsigned>(last_bit), stream));
    };
    // Past 2^20 words rocPRIM turns from merge sort to onesweep. That makes memsets, which must not
    // be captured, and in older releases its blocks wait for each other without tickets.
    using Default = ::rocprim::default_config;
    if (ROCPRIM_VERSION >= 400200 && !may_be_capturing(stream)) return sort(Default{});
    if (count > INT32_MAX) {
        return {"2^31 ids or more are sorted only by ROCm 7.2 or later, and outside a capture"};
    }
    return sort(::rocprim::radix_sort_config<Default, Default, Default, INT32_MAX>{});
#elif defined(OPS_BACKEND_CUDA)
    return checked(::cub::DeviceRadixSort::SortKeys(scratch, bytes, from, to, count, first_bit,
                                                    last_bit, stream));
#else
    // It goes through the scratch as the others do, so that tests on the host see too little of it.
    if (scratch == nullptr) {
        bytes = static_cast<std::size_t>(count) * sizeof(Word);
        return {};
    }
    return submit([=, words = static_cast<Word*>(scratch)] {
        // Of the words' places, to be stable: clang warns of what libstdc++ 12's stable_sort uses.
        std::iota(words, words + count, Word{0});
        std::ranges::sort(words, words + count, {},
                          [&](Word place) { return std::pair(from[place] >> first_bit, place); });
        std::transform(words, words + count, to, [&](Word place) { return from[place]; });
        return RuntimeError{};
    });
#endif
}

/// The scratch to set aside for `sort_words`. The platform's own query can fail, so a size never
/// comes from it. CUB and rocPRIM need a second buffer of words, under a byte for each word in
/// digit counts, and some histograms.
template <class Word>
constexpr std::size_t sort_scratch_bytes(std::int64_t count) {
    return static_cast<std::size_t>(count) * (sizeof(Word) + 2) + (std::size_t{256} << 10);
}

/// Sorts `count` words that are in the order of their bits below `first_bit`, and have none from
/// `last_bit` on. It fails, and writes nothing, unless the platform says that `bytes` are enough.
/// `last_bit` is below the width of a word, or rocPRIM's mask would overflow and lose words.
template <class Word>
RuntimeError sort_words(void* scratch, std::size_t bytes, const Word* from, Word* to,
                        std::int64_t count, int first_bit, int last_bit, Stream stream) {
    // CUB and rocPRIM take an error that the thread has not read for one of their own, although
    // the caller may have dealt with it.
    forget_last_error();
    std::size_t needed = SIZE_MAX;
    if (auto error =
            call_platform_sort(nullptr, needed, from, to, count, first_bit, last_bit, stream)) {
        return error;
    }
    if (needed > bytes) return {"the platform's sort needs more scratch than was set aside"};
    return call_platform_sort(scratch, bytes, from, to, count, first_bit, last_bit, stream);
}

}  // namespace ops::detail
