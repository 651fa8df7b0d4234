// What the C++ blocks of the manual and their preambles are compiled after.
#pragma once

#include <algorithm>
#include <cmath>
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

/// A tensor of an example. Without `values` it is an output, and starts as no example's result.
template <class T>
ops::TensorView<T> example(const ops::Dims& lengths, const std::vector<T>& values = {}) {
    const auto view = tensor<T>(lengths);
    std::int64_t size = 1;
    for (const std::int64_t length : lengths) size *= length;
    std::fill_n(view.data, size, T{-77});
    std::ranges::copy(values, view.data);
    return view;
}

/// Ends the program unless a dense tensor holds these values, to the three digits that pages give.
template <class T>
void expect(const ops::TensorView<T>& view, const std::vector<double>& values,
            std::source_location where = std::source_location::current()) {
    for (std::size_t i = 0; i < values.size(); ++i) {
        const auto found = static_cast<double>(view.data[i]);
        const double stated = values[i];
        if (found == stated || (std::isnan(found) && std::isnan(stated))) continue;
        if (std::abs(found / stated - 1) < 5e-3) continue;
        std::fprintf(stderr, "%s:%u: element %zu is %g, not %g\n", where.file_name(), where.line(),
                     i, found, stated);
        std::exit(1);
    }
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
