#pragma once

#include "ops/backend/platform.hpp"

namespace ops::detail {

/// `std::array` for device code.
template <class T, int N>
struct Array {
    static constexpr int size = N;

    T items[N];

    OPS_HOST_DEVICE T& operator[](int i) { return items[i]; }
    OPS_HOST_DEVICE const T& operator[](int i) const { return items[i]; }
};

}  // namespace ops::detail
