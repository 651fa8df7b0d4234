#include "profiler/binding.hpp"

#include <algorithm>
#include <iterator>
#include <stdexcept>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace ops::profiler {

const std::vector<Binding>& bindings() {
    static const std::vector<Binding> all = [] {
        std::vector<Binding> found;
#if defined(OPS_WITH_REDUCE)
        std::ranges::copy(reduce_bindings(), std::back_inserter(found));
#endif
#if defined(OPS_WITH_SCAN)
        std::ranges::copy(scan_bindings(), std::back_inserter(found));
#endif
#if defined(OPS_WITH_SEGMENT)
        std::ranges::copy(segment_bindings(), std::back_inserter(found));
#endif
#if defined(OPS_WITH_LOSS)
        std::ranges::copy(loss_bindings(), std::back_inserter(found));
#endif
#if defined(OPS_WITH_DIAGONAL)
        std::ranges::copy(diagonal_bindings(), std::back_inserter(found));
#endif
        return found;
    }();
    return all;
}

const Binding& binding_of(const Case& which) {
    const ops_dtype output = which.output_dtype.value_or(which.dtype);
    std::vector<std::string_view> inputs;
    std::vector<std::string_view> outputs{dtype_name(which.dtype)};
    const auto note = [](std::vector<std::string_view>& names, ops_dtype dtype) {
        if (std::ranges::count(names, dtype_name(dtype)) == 0) names.push_back(dtype_name(dtype));
    };
    for (const Binding& each : bindings()) {
        if (each.name != which.name) continue;
        note(inputs, each.dtype);
        if (each.dtype != which.dtype) continue;
        if (output == each.dtype || output == each.accumulator) return each;
        note(outputs, each.accumulator);
    }
    if (inputs.empty()) throw std::invalid_argument("this build has no instances of " + which.name);
    if (std::ranges::count(inputs, outputs.front()) == 0) {
        throw std::invalid_argument(
            fmt::format("{} has no instances for dtype {}; this build has: {}", which.name,
                        outputs.front(), fmt::join(inputs, " ")));
    }
    throw std::invalid_argument(
        fmt::format("{} of {} has no instances for output dtype {}; this build has: {}", which.name,
                    outputs.front(), dtype_name(output), fmt::join(outputs, " ")));
}

}  // namespace ops::profiler
