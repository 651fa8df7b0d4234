#include <type_traits>

#include "ops/loss.hpp"
#include "profiler/binding.hpp"
#include "profiler/dtypes.hpp"

namespace ops::profiler {
namespace {

LossOptions options_of(Tensors tensors, const Case& which) {
    LossOptions options{.reduction = which.loss.reduction};
    if (which.loss.is_weighted()) options.weight = tensors[2];
    return options;
}

struct Forward {
    static auto to(const auto& callee, Tensors tensors, const Case& which) {
        return callee(tensors[0], tensors[1], tensors.back(), SoftMargin{},
                      options_of(tensors, which));
    }
};

struct Backward {
    static auto to(const auto& callee, Tensors tensors, const Case& which) {
        return callee(tensors[0], tensors[1], tensors.last(2)[0], tensors.back(), SoftMargin{},
                      options_of(tensors, which));
    }
};

}  // namespace

std::vector<Binding> loss_bindings() {
    std::vector<Binding> all;
    for_each_built_element([&]<class T>(T /*element*/) {
        if constexpr (!std::is_integral_v<T>) {
            all.push_back(
                make_binding<DeviceLoss<T>, Forward, T, T>("multilabel_soft_margin_loss"));
            all.push_back(make_binding<DeviceLossBackward<T>, Backward, T, T>(
                "multilabel_soft_margin_loss_backward"));
        }
    });
    return all;
}

}  // namespace ops::profiler
