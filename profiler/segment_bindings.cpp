#include <optional>
#include <type_traits>

#include "ops/segment.hpp"
#include "profiler/binding.hpp"
#include "profiler/dtypes.hpp"

namespace ops::profiler {
namespace {

/// A tensor after the output is a plan.
struct Reducing {
    static auto to(const auto& callee, Tensors tensors, const Case& which) {
        SegmentOptions options{.sorted = which.segment.assume_sorted};
        if (tensors.size() > 3) options.plan = tensors[3];
        return callee(tensors[0], tensors[1], tensors[2], options);
    }
};

struct Gathering {
    static auto to(const auto& callee, Tensors tensors, const Case& /*which*/) {
        return callee(tensors[0], tensors[1], tensors[2]);
    }
};

template <class Functor, class T>
Binding reducing(std::string_view name) {
    return make_binding<DeviceSegmentReduce<T, Functor>, Reducing, T>(name);
}

}  // namespace

std::vector<Binding> segment_bindings() {
    std::vector<Binding> all;
    for_each_built_element([&]<class T>(T /*element*/) {
        if constexpr (sizeof(T) > 1) {
            all.push_back(reducing<reduce::Add, T>("unsorted_segment_sum"));
            all.push_back(reducing<reduce::Mul, T>("unsorted_segment_prod"));
            all.push_back(reducing<reduce::Max, T>("unsorted_segment_max"));
            all.push_back(reducing<reduce::Min, T>("unsorted_segment_min"));
            all.push_back(make_binding<DeviceSegmentSumBackward<T>, Gathering, T>(
                "unsorted_segment_sum_backward"));
        }
        if constexpr (!std::is_integral_v<T>) {
            all.push_back(make_binding<DeviceSegmentMean<T>, Reducing, T>("unsorted_segment_mean"));
            all.push_back(reducing<reduce::LogAddExp, T>("unsorted_segment_logsumexp"));
        }
    });
    return all;
}

}  // namespace ops::profiler
