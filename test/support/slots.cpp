#include "test/support/slots.hpp"

#include <string_view>

#include "profiler/device_tensor.hpp"

namespace ops::test {

std::vector<profiler::Slot> all_slots(const profiler::Case& call) {
    using profiler::Content;
    if (profiler::has_slots(call)) return profiler::slots_of(call);

    const profiler::Function& function = call.function();
    std::vector<profiler::Slot> slots;
    const auto read = [&](std::string_view name, const Dims& shape, const Dims& strides = {}) {
        slots.push_back({name, function.fold == OPS_FOLD_PROD ? Content::factors : Content::values,
                         profiler::layout_of(call.dtype, shape, strides)});
    };
    const auto write = [&](std::string_view name, ops_dtype dtype) {
        slots.push_back({name, Content::output, profiler::layout_of(dtype, call.output_shape())});
    };
    read("x", call.input_shape(), call.input_strides);
    if (function.family == profiler::Family::loss) {
        read("target", call.shape, call.input_strides);
        if (call.loss.is_weighted()) read("weight", call.weight_shape());
        if (function.is_gradient()) read("dy", call.result_shape());
    }
    if (!function.indexed || call.output_dtype) write("y", call.output_dtype.value_or(call.dtype));
    if (function.indexed) write("indices", OPS_I64);
    return slots;
}

}  // namespace ops::test
