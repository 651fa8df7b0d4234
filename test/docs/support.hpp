// What the C++ blocks of the manual and their preambles are compiled after.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <list>
#include <source_location>
#include <type_traits>
#include <vector>

#include "ops/ops.hpp"

// Enough of HIP and CUDA for a host compiler to read a kernel that is never run.
#define __global__
#define __shared__ static
inline constexpr struct {
    unsigned x;
} threadIdx{}, blockIdx{};

namespace manual {

/// Device memory of zeros, which lasts as long as the program.
template <class T = float>
T* memory(std::size_t size) {
    static std::list<ops::DeviceBuffer<T>> buffers;
    return buffers.emplace_back(std::vector<T>(size)).data();
}

/// A dense tensor of zeros.
template <class T = float>
ops::TensorView<T> tensor(const ops::Dims& lengths) {
    std::size_t size = 1;
    for (const std::int64_t length : lengths) size *= static_cast<std::size_t>(length);
    return {memory<T>(size), lengths};
}

/// check.py writes `Succeeds{} <<` before each call, so a failure shows even if a block ignores it.
struct Succeeds {
    Succeeds(std::source_location where = std::source_location::current()) : where_(where) {}

    template <class Result>
    Result operator<<(Result result) const {
        if constexpr (std::is_same_v<Result, ops::WorkspaceSize>) {
            *this << result.status;
        } else if constexpr (std::is_convertible_v<Result, ops::Status>) {
            if (const ops::Status status = result; !status.ok()) {
                std::fprintf(stderr, "%s:%u: %s\n", where_.file_name(), where_.line(),
                             status.message().c_str());
                std::exit(1);
            }
        }
        return result;
    }

  private:
    std::source_location where_;
};

}  // namespace manual
