#include <type_traits>

#include "ops/scan.hpp"
#include "profiler/binding.hpp"
#include "profiler/dtypes.hpp"

namespace ops::profiler {
namespace {

struct Two {
    static auto to(const auto& callee, Tensors tensors, const Case& which) {
        return callee(tensors[0], tensors[1], which.scan);
    }
};

struct Three {
    static auto to(const auto& callee, Tensors tensors, const Case& which) {
        return callee(tensors[0], tensors[1], tensors[2], which.scan);
    }
};

}  // namespace

std::vector<Binding> scan_bindings() {
    std::vector<Binding> all;
    for_each_built_element([&]<class T>(T /*element*/) {
        if constexpr (sizeof(T) > 1) {
            all.push_back(make_binding<DeviceScan<T, reduce::Add>, Two, T>("cumsum"));
            all.push_back(make_binding<DeviceScan<T, reduce::Mul>, Two, T>("cumprod"));
            all.push_back(make_binding<DeviceScanWithIndex<T, reduce::Max>, Three, T>("cummax"));
            all.push_back(make_binding<DeviceScanWithIndex<T, reduce::Min>, Three, T>("cummin"));
        }
        if constexpr (!std::is_integral_v<T>) {
            all.push_back(make_binding<DeviceLogCumSumExp<T>, Two, T>("logcumsumexp"));
            all.push_back(
                make_binding<DeviceLogCumSumExpBackward<T>, Three, T>("logcumsumexp_backward"));
        }
    });
    return all;
}

}  // namespace ops::profiler
