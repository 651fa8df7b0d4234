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

    OPS_DEVICE auto preload(auto load) const { return load(items); }
};

/// The array of `element(0)` to `element(N - 1)`.
template <int N, class Element>
OPS_DEVICE auto generate_array(const Element& element) {
    Array<decltype(element(0)), N> all;
    OPS_UNROLL
    for (int i = 0; i < N; ++i) all[i] = element(i);
    return all;
}

/// Takes values, since a choice between two references becomes one load from a chosen address.
template <class T>
OPS_DEVICE T select_value(bool first, T a, T b) {
    return first ? a : b;
}

/// Moves the items one place down, puts `last` behind them, and returns the one that was first. A
/// loop that is not unrolled visits registers in this way, since it cannot index them.
template <class T, int N>
OPS_DEVICE T shift_down(Array<T, N>& all, T last) {
    const T first = all[0];
    OPS_UNROLL
    for (int i = 1; i < N; ++i) all[i - 1] = all[i];
    all[N - 1] = last;
    return first;
}

/// The same the other way.
template <class T, int N>
OPS_DEVICE T shift_up(Array<T, N>& all, T first) {
    const T last = all[N - 1];
    OPS_UNROLL
    for (int i = N - 1; i > 0; --i) all[i] = all[i - 1];
    all[0] = first;
    return last;
}

/// Item `index`, which is not a constant. It selects, so the items stay in registers.
template <class T, int N>
OPS_DEVICE T select_item(const Array<T, N>& all, int index) {
    T item = all[0];
    OPS_UNROLL
    for (int i = 1; i < N; ++i) item = select_value(i == index, all[i], item);
    return item;
}

/// Changes it in the same way.
template <class T, int N>
OPS_DEVICE void replace_item(Array<T, N>& all, int index, T item) {
    OPS_UNROLL
    for (int i = 0; i < N; ++i) all[i] = select_value(i == index, item, all[i]);
}

/// Predicated loads, all in flight together: `load(i)` where `valid(i)`, and zero elsewhere.
template <int N, class Valid, class Load>
OPS_DEVICE auto load_if(const Valid& valid, const Load& load) {
    Array<decltype(load(0)), N> all{};
    OPS_UNROLL
    for (int i = 0; i < N; ++i) {
        if (valid(i)) all[i] = load(i);
    }
    return all;
}

}  // namespace ops::detail
