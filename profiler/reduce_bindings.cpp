#include <cstdint>
#include <optional>
#include <type_traits>

#include "ops/reduce.hpp"
#include "profiler/binding.hpp"
#include "profiler/dtypes.hpp"

namespace ops::profiler {
namespace {

struct Values {
    static auto to(const auto& callee, Tensors tensors, const Case& which) {
        return callee(tensors[0], tensors[1], which.reduce);
    }
};

/// A tensor between the input and the indices takes the values.
struct Indices {
    static auto to(const auto& callee, Tensors tensors, const Case& which) {
        const auto values = tensors.size() == 3 ? std::optional(tensors[1]) : std::nullopt;
        return callee(tensors[0], values, tensors.back(), which.reduce);
    }
};

template <class Functor, class X, class Y = X>
Binding reducing(std::string_view name) {
    return make_binding<DeviceReduce<X, Y, Functor>, Values, X, accumulator_t<Y>>(name);
}

}  // namespace

std::vector<Binding> reduce_bindings() {
    std::vector<Binding> all;
    for_each_built_element([&]<class T>(T /*element*/) {
        all.push_back(reducing<reduce::Add, T>("sum"));
        all.push_back(reducing<reduce::Mul, T>("prod"));
        all.push_back(reducing<reduce::Max, T>("amax"));
        all.push_back(reducing<reduce::Min, T>("amin"));
        all.push_back(reducing<reduce::AMax, T>("abs_max"));
        all.push_back(make_binding<DeviceReduceWithIndex<T, reduce::Max>, Indices, T>("argmax"));
        all.push_back(make_binding<DeviceReduceWithIndex<T, reduce::Min>, Indices, T>("argmin"));
        if constexpr (!std::is_integral_v<T>) {
            all.push_back(make_binding<DeviceMean<T>, Values, T>("mean"));
            all.push_back(reducing<reduce::AbsAdd, T>("norm1"));
            all.push_back(reducing<reduce::Hypot, T>("norm2"));
            all.push_back(reducing<reduce::LogAddExp, T>("logsumexp"));
        } else if constexpr (sizeof(T) < 8) {
            all.push_back(reducing<reduce::Add, T, std::int64_t>("sum"));
            all.push_back(reducing<reduce::Mul, T, std::int64_t>("prod"));
        }
        if constexpr (std::is_same_v<T, float>) {
            all.push_back(reducing<reduce::Add, T, double>("sum"));
            all.push_back(make_binding<DeviceMean<T, double>, Values, T, double>("mean"));
        }
    });
    return all;
}

}  // namespace ops::profiler
