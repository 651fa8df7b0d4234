#include "ops/diagonal.hpp"
#include "profiler/binding.hpp"
#include "profiler/dtypes.hpp"

namespace ops::profiler {
namespace {

struct Moving {
    static auto to(const auto& callee, Tensors tensors, const Case& which) {
        return callee(which.diagonal_function(), tensors[0], tensors[1], which.diagonal);
    }
};

}  // namespace

std::vector<Binding> diagonal_bindings() {
    std::vector<Binding> all;
    for_each_built_element([&]<class T>(T /*element*/) {
        for (const Function& function : functions) {
            if (function.family != Family::diagonal) continue;
            all.push_back(function.is_gradient()
                              ? make_binding<DeviceDiagonalBackward<T>, Moving, T, T>(function.name)
                              : make_binding<DeviceDiagonal<T>, Moving, T, T>(function.name));
        }
    });
    return all;
}

}  // namespace ops::profiler
